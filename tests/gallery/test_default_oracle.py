import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.fusion import whitening
from tests.fusion import default_oracle
from tests.fusion.default_oracle import DefaultOracle
from tests.gallery.world import World, scores

DIMS = {"face": 12, "body": 10, "gait": 8}
CHANNELS = st.lists(st.sampled_from(list(DIMS)), min_size=1, unique=True)
QUALITY = st.sampled_from([0.1, 0.4, 1])


def assert_equals_the_oracle(world, gallery, stored):
    people = {}
    for exemplar in stored:
        people.setdefault(exemplar.identity_id, []).append(exemplar)
    oracle = DefaultOracle(people, DIMS)
    for query in world.see(3, quality={"face": 0.4}), world.see(50), world.see(2, ["body"]):
        [decision] = gallery.identify([query], top_k=100)
        assert scores(decision) == pytest.approx(oracle.scores(query), abs=5e-3)


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(st.integers(5, 11), st.lists(st.tuples(st.integers(0, 12), CHANNELS, QUALITY), max_size=8))
def test_any_history_then_a_refresh_equals_the_oracle(people, steps):
    world = World(DIMS)
    stored = world.exemplars(people, each=1)
    gallery = world.gallery([*stored, gone := world.exemplar(99)])
    for person, channels, quality in steps:
        stored.append(world.exemplar(person, world.see(person, channels, {channels[0]: quality})))
        gallery.apply(stored[-1:])
    gallery.apply(removed=[gone.id])
    gallery.refresh()
    assert_equals_the_oracle(world, gallery, stored)


@pytest.mark.parametrize("familiar", [20, 5])
def test_a_whitened_gallery_equals_the_oracle(monkeypatch, familiar):
    # So that a gallery small enough for the oracle is whitened in part, and in full.
    monkeypatch.setattr(whitening, "FAMILIAR", familiar)
    monkeypatch.setattr(default_oracle, "FAMILIAR", familiar)
    world = World(DIMS)
    poor = [world.exemplar(p, world.see(p, ["face"], {"face": 0.3})) for p in range(6)]
    stored = world.exemplars(12, each=2) + poor
    assert_equals_the_oracle(world, world.gallery(stored), stored)
