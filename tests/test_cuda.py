"""Each CUDA path against its CPU twin. STFER through torch is with its other tests."""

from dataclasses import replace
from itertools import islice

import av
import numpy as np
import pytest
import torch

from app.evaluation.datasets import read_dataset
from app.gallery import build, live
from app.gallery.index import AppendOnlyStore, new_store
from app.training.gait import GaitTrainer, load_walks
from app.training.gait_recipe import GaitRecipe
from app.training.stfer import StferTrainer
from app.training.stfer_data import hold_out
from models.detectors.lazy import DETR
from models.devices import uses_cuda
from models.geometry import iou
from models.sample import Sample
from models.stfer.weights import read_pretrained
from models.weights import find_snapshot
from tests.gallery.world import World, who
from tests.models.gait.walkers import write_walks
from tests.models.stfer.builders import QUICK, SIZE, people_folder, tiny_vit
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


@needs("torch")
def test_stfer_learns_in_mixed_precision_and_resumes(tmp_path):
    training, held_out = hold_out(read_dataset(people_folder(tmp_path / "people", 40)), 0.3, seed=0)
    start = read_pretrained(tiny_vit(tmp_path / "vit"), SIZE)
    recipe = replace(QUICK, steps=80, people=8, learning_rate=3e-4, triplet=1)
    first, second = (StferTrainer(start, training, recipe, torch.device("cuda")) for _ in range(2))
    before = first.validate(held_out, {})
    list(islice(first.train({}), 70))
    first.save(tmp_path)
    second.resume(tmp_path)
    assert len(list(second.train({}))) == 10
    assert second.validate(held_out, {}).mean_ap > before.mean_ap + 0.2


@needs("torch")
def test_the_gait_network_learns(tmp_path):
    walks = load_walks(read_dataset(write_walks(tmp_path, range(4), walks=3)))
    losses = list(GaitTrainer(walks, GaitRecipe(steps=40, walks=3), "cuda").train())
    assert sum(losses[-5:]) < 0.6 * sum(losses[:5])
