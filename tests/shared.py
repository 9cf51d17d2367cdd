"""Data that is not part of the repository. Tests that need it skip when it is absent."""

import os
from pathlib import Path

import pytest

DEFAULT = Path(__file__).resolve().parents[2] / "shared" / "data"
FOLDER = Path(os.environ.get("DPRIME_TEST_DATA", DEFAULT)).absolute()


def shared_data(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"needs {name} under DPRIME_TEST_DATA", allow_module_level=True)
    return path
