import ast
import sys
import tomllib
from importlib import metadata
from itertools import chain

from packaging.requirements import Requirement

from tests.servers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def top(name):
    return name.partition(".")[0]


def packages_in(wheel):
    return {file.parent.name for file in wheel.glob("*/__init__.py")}


def test_each_package_says_that_it_is_typed(wheel):
    assert {file.parent.name for file in wheel.glob("*/py.typed")} == packages_in(wheel) >= {"app"}


def test_what_the_source_imports_is_declared(wheel):
    extras = [lines for name, lines in PROJECT["optional-dependencies"].items() if name != "dev"]
    declared = {Requirement(line).name for line in chain(PROJECT["dependencies"], *extras)}
    provided = {top(file.parts[0]) for name in declared for file in metadata.files(name)}
    imported = {top(name) for file in wheel.rglob("*.py") for name in imported_by(file)}
    assert imported - sys.stdlib_module_names - packages_in(wheel) - provided == set()
