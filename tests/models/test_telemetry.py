import re
from pathlib import Path

import pytest

from tests.models.mock_hub import MockHub
from tests.models.stfer.builders import tiny_vit

POOL = """
[channels.face]
backbone = "dlib"
[channels.stfer]
backbone = "stfer"
weights = "owner/vit"
"""
DETECTORS = '[detectors]\nfaces = "dlib"\npeople = []\n'
IN_A_CHILD = """
import asyncio, pathlib, sys
from workers.ingest import IngestConfig
from workers.transport.process import ChildProcess
async def main():
    child, pool = await ChildProcess.launch(IngestConfig(pathlib.Path(sys.argv[1])), {})
    print(*(channel.backbone for channel in pool.channels))
    await child.stop()
asyncio.run(main())
"""


@pytest.fixture
def hub(tmp_path):
    files = {path.name: path.read_bytes() for path in tiny_vit(tmp_path / "vit").iterdir()}
    with MockHub(tmp_path, files) as running:
        yield running


def test_nothing_is_reported_and_with_the_weights_at_hand_nobody_is_called(hub, tmp_path):
    pool = tmp_path / "pool.toml"
    pool.write_text(POOL + DETECTORS)
    cache = {"HF_HUB_CACHE": str(tmp_path / "cache")}
    hub.run("-m", "app.cli", "models", "pull", "--pool", pool, **cache)
    downloads, hub.requests = hub.requests, []
    assert hub.run("-c", IN_A_CHILD, pool, **cache).split() == ["dlib", "stfer"]

    assert [path.name for path in hub.home.rglob("*") if path.is_file()] == []
    assert downloads and all("/owner/vit" in each or "resolve-cache" in each for each in downloads)
    assert not any("torch/" in each for each in downloads)
    assert hub.requests == []


def test_only_the_package_that_silences_them_imports_the_libraries_that_report():
    root = Path(__file__).parents[2]
    imports = re.compile(r"^\s*(from|import) (onnxruntime|huggingface_hub|transformers)", re.M)
    files = [file for name in ("app", "workers", "models") for file in (root / name).rglob("*.py")]
    importers = [file for file in files if imports.search(file.read_text(encoding="utf-8"))]
    assert {file.relative_to(root).parts[0] for file in importers} == {"models"}
