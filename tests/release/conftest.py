import subprocess
import sys
import zipfile

import pytest

from tests.servers import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The folder into which a newly built wheel was unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"
