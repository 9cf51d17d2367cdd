"""Each CUDA path against its CPU twin. STFER through torch is with its other tests."""

import av
import numpy as np
import pytest

from app.gallery import build, live
from app.gallery.index import AppendOnlyStore, new_store
from models.detectors.lazy import DETR
from models.devices import uses_cuda
from models.geometry import iou
from models.sample import Sample
from models.weights import find_snapshot
from tests.gallery.world import World, who
from tests.shared import shared_data
from tests.workers.builders import encode, photo
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder


def needs(runtime):
    return pytest.mark.skipif(not uses_cuda("auto", runtime), reason="needs a GPU")


def crowd():
    with av.open(str(shared_data("pets/s2l1.avi"))) as container:
        return next(container.decode(video=0)).to_image()


@needs("onnxruntime")
def test_the_onnx_networks_agree_with_the_cpu(tmp_path):
    pool = tmp_path / "pool.toml"
    pool.write_text(
        shared_data("models/pool.toml").read_text()
        + '[channels.stfer]\nbackbone = "stfer"\noptions = { precision = "float32" }\n'
    )
    gpu, cpu = (Embedder(IngestConfig(pool, shared_data("models"), d)) for d in ("cuda", "cpu"))
    providers = gpu.framer.people.get()._network._session.get_providers()
    assert providers[0] == "CUDAExecutionProvider" and gpu.pool.channels == cpu.pool.channels
    compared = set()
    for sample in (Sample((encode(crowd()),)), Sample((encode(photo(zoom=2)),))):
        for one, other in zip(gpu.embed(sample), cpu.embed(sample), strict=True):
            assert iou(one.box, other.box) > 0.95 and one.vectors.keys() == other.vectors.keys()
            assert all(one.vectors[name] @ other.vectors[name] > 0.99 for name in one.vectors)
            compared |= set(one.vectors)
    assert compared == {"face", "body", "stfer"}


@needs("torch")
def test_detr_agrees_with_the_cpu():
    from models.detectors.detr import Detr

    folder, image = find_snapshot(DETR, None), np.asarray(crowd())
    gpu, cpu = (Detr(folder, device).detect(image) for device in ("cuda", "cpu"))
    assert len(gpu) == len(cpu) >= 3
    assert all(max(iou(box, other) for other in cpu) > 0.9 for box in gpu)


@needs("faiss")
@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_gallery_on_the_gpu_decides_as_exhaustive_scoring_does(method, monkeypatch):
    assert isinstance(new_store(np.zeros((1, 64), np.float32), gpu=True), AppendOnlyStore)
    monkeypatch.setattr(live, "EXHAUSTIVE_ROWS", 100)
    monkeypatch.setattr(build, "MAX_COHORT", 600)
    world = World(noise=0.7)
    stored = world.exemplars(1500)
    gallery = world.gallery(stored, method=method, index_device="cuda")
    gallery.apply([world.exemplar(5000) for _ in range(8)], [e.id for e in stored[:3]])
    queries = [world.see(person) for person in (5000, *range(100), *range(2000, 2050))]
    quick, full = gallery.identify(queries), gallery.identify(queries, exhaustive=True)
    assert [who(d) for d in quick] == [who(d) for d in full]
    assert who(quick[0]) == 5000 and who(quick[1]) != 0
    assert len(gallery.identify(queries[:1], top_k=100)[0].candidates) == 100
