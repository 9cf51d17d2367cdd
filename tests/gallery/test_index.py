import faiss
import numpy as np
import pytest

from app.gallery import build, live
from app.gallery.index import AppendOnlyStore, ChannelIndex, CompressedStore
from models.errors import SetupError
from models.sample import Sighting, unit
from tests.gallery.world import World, who


def vectors(rows, dim):
    return unit(np.random.default_rng(0).normal(size=(rows, dim)))


@pytest.mark.parametrize("dim", [64, 33])
@pytest.mark.parametrize("compressed", [True, False])
def test_an_index_finds_forgets_and_replaces(dim, compressed):
    rows = vectors(600, dim)
    store = CompressedStore(rows) if compressed else AppendOnlyStore(faiss.IndexFlatIP(dim))
    index = ChannelIndex(store)
    index.add(np.arange(500), rows[:500])
    index.forget(np.arange(40, 90))
    index.add(np.arange(500, 600), rows[500:])
    found = index.search(rows, 5)
    assert not np.isin(found, np.arange(40, 90)).any()
    kept = np.r_[0:40, 90:600]
    assert (found[kept, 0] == kept).all()


def test_clearing_erases_the_code():
    rows = vectors(100, 64)
    store = CompressedStore(rows)
    store.clear(store.add(rows)[70:71])
    assert 70 not in store.search(rows[70:71], 1)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_shortlist_decides_as_exhaustive_scoring_does(method, monkeypatch):
    monkeypatch.setattr(live, "EXHAUSTIVE_ROWS", 100)
    monkeypatch.setattr(build, "MAX_COHORT", 600)
    world = World(noise=0.7)
    stored = world.exemplars(1500)
    gallery = world.gallery(stored, method=method)
    gallery.apply([world.exemplar(5000) for _ in range(8)], [e.id for e in stored[:3]])

    people = [5000, *range(100), *range(2000, 2050)]
    queries = [world.see(p, ["body"] if p % 5 == 1 else None) for p in people] + [Sighting({})]
    quick, full = gallery.identify(queries), gallery.identify(queries, exhaustive=True)
    assert [who(d) for d in quick] == [who(d) for d in full]
    assert quick[0].candidates[0].identity_id == "p5000"
    assert "p0" not in [each.identity_id for each in quick[1].candidates]
    matches = [(a.score, b.score) for a, b in zip(quick, full, strict=True) if a.accepted]
    assert len(matches) > 50
    assert np.allclose(*zip(*matches, strict=True), atol=1e-3)
    assert len(gallery.identify(queries[:1], top_k=100)[0].candidates) == 100


@pytest.mark.skipif(faiss.get_num_gpus() > 0, reason="this machine has a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(SetupError, match="faiss-gpu"):
        World().gallery(index_device="cuda")


def test_the_shortlist_finds_an_exemplar_that_is_unlike_the_persons_others(monkeypatch):
    monkeypatch.setattr(live, "EXHAUSTIVE_ROWS", 100)
    monkeypatch.setattr(build, "MAX_COHORT", 600)
    world = World({"body": 32}, noise=0.1)
    outfits = [world.exemplar(9000 + n // 6, world.see(5000 + n)) for n in range(60)]
    gallery = world.gallery(world.exemplars(3000, each=2) + outfits)
    decisions = gallery.identify([world.see(5000 + n) for n in range(60)], top_k=1)
    assert [d.candidates[0].identity_id for d in decisions] == [e.identity_id for e in outfits]
