import tomllib

from tests.servers import ROOT


def test_the_version_is_the_projects(dprime):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert dprime("--version").out == f"dprime {project['version']}\n"
