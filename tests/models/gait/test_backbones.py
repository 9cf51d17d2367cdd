import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from models.errors import SetupError
from models.gait.network import CHECKPOINT, FORMAT, GaitNetwork
from models.person import Person
from models.pool_file import ChannelSpec
from tests.models.gait.walkers import walker
from workers.pipeline.loading import load_backbone


def load(backbone, weights=None, model_dir=None, device="cpu"):
    spec = ChannelSpec(name="gait", backbone=backbone, weights=weights and str(weights))
    return load_backbone(spec, model_dir, device)


def write_network(folder, seed=0):
    torch.manual_seed(seed)
    weights = {name: value.contiguous() for name, value in GaitNetwork().state_dict().items()}
    save_file(weights, folder / CHECKPOINT, {"format": FORMAT})
    return folder


def test_the_energy_image_knows_a_walker_at_another_size_and_phase():
    gei = load("gei")
    enrolled = gei.embed([Person(silhouettes=walker(person)) for person in range(6)])
    seen = gei.embed([Person(silhouettes=walker(p, phase=1, scale=0.7)) for p in range(6)])
    cosines = np.array([[a.vector @ b.vector for b in enrolled] for a in seen])
    assert cosines.argmax(axis=1).tolist() == list(range(6))
    assert gei.channel.supporting


@pytest.mark.parametrize("backbone", ["gei", "gaitset"])
def test_each_person_gets_their_own_result_whoever_shares_the_batch(backbone, tmp_path):
    loaded = load(backbone, model_dir=write_network(tmp_path))
    short, long = Person(silhouettes=walker(1, 15)), Person(silhouettes=walker(2, 40))
    results = loaded.embed([Person(), short, Person(silhouettes=walker(3, 5)), long])

    assert results[::2] == ["no_silhouettes", "track_too_short"]
    assert [result.quality for result in results[1::2]] == [0.5, 1]
    assert results[3].vector.shape == (loaded.channel.dim,)
    assert np.linalg.norm(results[3].vector) == pytest.approx(1, abs=1e-5)
    assert results[3].vector == pytest.approx(loaded.embed([long])[0].vector, abs=1e-5)
    assert loaded.embed([Person()]) == ["no_silhouettes"]


def test_the_network_ignores_the_order_of_frames():
    network, frames = GaitNetwork().eval(), torch.rand(2, 5, 64, 44)
    energy = frames.mean(dim=1)
    assert torch.allclose(network(frames, energy), network(frames.flip(1), energy), atol=1e-6)
    assert not torch.allclose(network(frames, energy), network(frames * 0, energy), atol=1e-4)


def test_the_fingerprint_follows_the_weights(tmp_path):
    first = load("gaitset", write_network(tmp_path)).channel.fingerprint
    assert load("gaitset", tmp_path / CHECKPOINT).channel.fingerprint == first
    assert load("gaitset", write_network(tmp_path, seed=1)).channel.fingerprint != first


def test_missing_or_foreign_weights_get_advice(tmp_path):
    with pytest.raises(SetupError, match="dprime train gait"):
        load("gaitset", model_dir=tmp_path)
    save_file({"other": torch.zeros(1)}, tmp_path / CHECKPOINT)
    with pytest.raises(SetupError, match="format is not stated"):
        load("gaitset", tmp_path)
    (tmp_path / CHECKPOINT).write_bytes(b"half a file")
    with pytest.raises(SetupError, match="not a checkpoint"):
        load("gaitset", tmp_path)
