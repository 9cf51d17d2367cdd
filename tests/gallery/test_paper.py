import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.gallery.gallery import Gallery
from app.gallery.types import Exemplar, Policy
from models.pool import Channel
from models.sample import Sighting, unit
from tests.fusion.oracle import Oracle
from tests.gallery.world import World, scores
from tests.shared import shared_data

DIMS = {"face": 6, "body": 5, "gait": 4}
CHANNELS = st.lists(st.sampled_from(list(DIMS)), min_size=1, unique=True)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["enrolled", "admitted"]), st.integers(0, 15), CHANNELS),
    st.tuples(st.sampled_from(["remove", "erase", "refresh"]), st.integers(0, 99), st.none()),
)


def by_identity(exemplars):
    gallery = {}
    for exemplar in exemplars:
        gallery.setdefault(exemplar.identity_id, []).append(exemplar.vectors)
    return gallery


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(STEPS, max_size=25))
def test_any_history_then_a_refresh_equals_the_oracle(steps):
    world = World(DIMS)
    stored = world.exemplars(13, each=2)
    gallery = world.gallery(stored, method="paper")
    for step, number, channels in steps:
        if step == "refresh":
            gallery.refresh()
        elif channels:
            stored.append(world.exemplar(number, world.see(number, channels), step))
            gallery.apply(stored[-1:])
        else:
            one = stored[number % len(stored)]
            gone = (
                [e for e in stored if e.identity_id == one.identity_id]
                if step == "erase"
                else [one]
            )
            gallery.apply(removed=[e.id for e in gone])
            stored = [e for e in stored if e.id not in {each.id for each in gone}]
    gallery.refresh()

    oracle, summary = Oracle(by_identity(stored), DIMS), gallery.summary()
    assert (summary.calibrated and summary.method == "paper") == (oracle.tails is not None)
    if oracle.tails is None:
        return
    assert [k for k, channel in summary.channels.items() if channel.in_use] == oracle.channels
    for identity, tail in oracle.tails.items():
        profile = gallery.profile(identity)
        assert profile.dprime == pytest.approx(oracle.dprime[identity], abs=1e-3)
        assert profile.weights == pytest.approx(oracle.weights[identity], abs=1e-3)
        assert (profile.tail_mean, profile.tail_std) == pytest.approx(tail, abs=1e-3)
    for query in world.see(3, quality={"face": 0.4}), world.see(50, oracle.channels[:1]):
        [decision] = gallery.identify([query], top_k=100)
        expected = oracle.scores(query.vectors, query.quality)
        assert scores(decision) == pytest.approx(expected, abs=2e-3)


def test_a_change_refits_that_identity_before_the_next_epoch():
    world = World(DIMS)
    stored = world.exemplars(14)
    gallery = world.gallery(stored, method="paper")
    before, other = gallery.profile("p0"), gallery.profile("p1")
    stored.append(world.exemplar(0, source="admitted"))
    gallery.apply(stored[-1:])

    exact = Oracle(by_identity(stored), DIMS)
    assert gallery.profile("p0") != before
    assert gallery.profile("p0").dprime == pytest.approx(exact.dprime["p0"], abs=1e-3)
    assert gallery.profile("p1") == other


def test_oracle_and_gallery_both_meet_the_worked_example():
    example = json.loads(shared_data("worked-example.json").read_text())

    def vectors(sample):
        return {k: unit(vector) for k, vector in sample["embeddings"].items()}

    stored = [Exemplar(str(n), e["identity"], vectors(e)) for n, e in enumerate(example["gallery"])]
    channels = [Channel(k, dim) for k, dim in example["dimensions"].items()]
    gallery = Gallery(channels, Policy(method="paper"))
    gallery.apply(stored)
    gallery.refresh()
    oracle = Oracle(by_identity(stored), example["dimensions"])
    for query in example["queries"]:
        expected = {i: score for i, score in query["scores"].items() if score is not None}
        sighting = Sighting(vectors(query), query.get("quality", {}))
        assert oracle.scores(sighting.vectors, sighting.quality) == pytest.approx(
            expected, abs=1e-4
        )
        assert scores(gallery.identify([sighting], 12)[0]) == pytest.approx(expected, abs=1e-3)
