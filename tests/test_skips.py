import os
import subprocess
import sys

import pytest

from tests.servers import ROOT

IN_TEST = "def test(): pytest.skip('needs chromium')"
IN_MODULE = "pytest.importorskip('no_such_package')"
GPU = "@pytest.mark.skip(reason='needs a GPU')\ndef test(): pass"
DATA = "def test(): shared_data('models')"


@pytest.mark.parametrize(
    ("code", "ci", "has_data", "outcome"),
    [
        (IN_TEST, "", True, "1 skipped"),
        (IN_TEST, "true", True, "1 failed"),
        (IN_TEST, "true", False, "1 failed"),
        (IN_MODULE, "true", True, "1 error"),
        (GPU, "true", True, "1 skipped"),
        (DATA, "true", True, "1 failed"),
        (DATA, "true", False, "1 skipped"),
    ],
)
def test_what_ci_may_skip(tmp_path, code, ci, has_data, outcome):
    (tmp_path / "test_it.py").write_text(
        f"import pytest\nfrom tests.shared import shared_data\n{code}"
    )
    data = tmp_path if has_data else tmp_path / "absent"
    variables = {"CI": ci, "DPRIME_TEST_DATA": str(data), "PYTHONPATH": str(ROOT)}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.skips", "--quiet"],
        cwd=tmp_path,
        env=os.environ | variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert run.stdout.splitlines()[-1].startswith(outcome), run.stdout
    assert (run.returncode == 0) == ("skipped" in outcome)


def test_this_run_is_held_to_it(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("tests.skips")
