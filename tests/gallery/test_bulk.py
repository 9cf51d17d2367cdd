"""The quick ways with many people give what the plain ways do."""

import threading
import time

import numpy as np
import pytest

from app.fusion.samples import People
from app.fusion.templates import RESEMBLES, ROWS_PER_ENTRY, Templates
from app.fusion.whitening import Whitening
from app.gallery import decide, live
from app.gallery.fair_lock import FairLock
from app.gallery.gallery import Gallery
from app.gallery.index import ChannelIndex
from app.gallery.intake import Columns, samples_of
from app.store.vectors import pack, unpack_many
from models.pool import Channel
from models.sample import unit
from tests.gallery.world import World, scores, who


def mixed(world, people, first=0):
    """Some lack a channel, and qualities differ."""
    ways = ({}, {"only": ["body"]}, {"quality": {"face": 0.6}})
    return [
        world.exemplar(p, world.see(p, **ways[(p + n) % 3]))
        for p in range(first, first + people)
        for n in range(1 + p % 3)
    ]


def assert_same(decisions, others):
    for one, other in zip(decisions, others, strict=True):
        assert (one.reason, one.matched) == (other.reason, other.matched)
        assert scores(one) == pytest.approx(scores(other), abs=1e-3)


def test_index_entries_are_the_averages_of_whitened_rows_and_the_rows_unlike_them():
    world = World(noise=1.2)
    sightings = [world.see(p, quality={"face": 1 - n / 20}) for p in range(40) for n in range(8)]
    samples = samples_of({"face": Channel("face", 64)}, sightings)
    people = People(samples, np.full(40, 8), np.arange(40))
    view = Whitening.fit(people, 0, 1.0)
    rows = unit(view.damp(samples.vectors[0].astype(float) - view.centre))
    runs = np.split(np.arange(320), np.flatnonzero(np.arange(320) % 8 % ROWS_PER_ENTRY == 0)[1:])
    averages = [unit(samples.quality[run, 0] @ rows[run]) for run in runs]
    cosines = np.concatenate([rows[run] @ each for run, each in zip(runs, averages, strict=True)])
    apart = cosines < RESEMBLES
    entries = Templates(people, 0, view).entries()
    assert 0 < apart.sum() < 320
    assert entries.owners.tolist() == [*np.repeat(range(40), 2), *people.owner[apart]]
    np.testing.assert_allclose(entries.vectors, [*averages, *rows[apart]], atol=1e-5)


def test_stored_columns_load_as_exemplars_do():
    world = World()
    exemplars = mixed(world, 30)
    plain = world.gallery(exemplars)
    retired = {"gait": unit([1, 2, 3])}
    stored = [world.exemplar(99), *exemplars]
    packed = [pack(retired), *(pack(each.vectors | retired) for each in exemplars)]
    columns = Columns.of(stored)._replace(vectors=unpack_many(packed))
    loaded = Gallery(plain.channels)
    loaded.load_columns([columns.within({"face", "body"})], len(stored))
    loaded.install(plain.build_epoch())
    assert loaded.summary().exemplars == len(exemplars)
    queries = [world.see(p) for p in range(40)]
    assert_same(loaded.identify(queries), plain.identify(queries))


def test_a_change_in_turns_ends_as_one_at_once_does():
    world = World()
    exemplars, later = mixed(world, 40), mixed(world, 60, first=30)
    at_once, in_turns = world.gallery(exemplars), world.gallery(exemplars)
    at_once.apply(later)
    in_turns.apply_in_turns(later, ())
    for gallery in (at_once, in_turns):
        gallery.apply_in_turns([], [exemplars[0].id])
    queries = [world.see(p) for p in range(100)]
    assert_same(in_turns.identify(queries), at_once.identify(queries))


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_batch_of_shortlists_scores_as_everyone_does(method, monkeypatch):
    monkeypatch.setattr(live, "EXHAUSTIVE_ROWS", 10)
    monkeypatch.setattr(live, "INDEXED_ROWS", 10)
    world = World()
    gallery = world.gallery(mixed(world, 30), method=method)
    queries = [world.see(1), world.see(2, only=["body"]), world.see(4, quality={"face": 0.4})]
    queries += [world.see(5, quality={"face": 0.01, "body": 0.5}), world.see(99)]
    assert_same(gallery.identify(queries, 30), gallery.identify(queries, 30, exhaustive=True))


def test_a_gallery_that_outgrows_scoring_everyone_has_indexes_before_its_next_epoch(monkeypatch):
    monkeypatch.setattr(live, "EXHAUSTIVE_ROWS", 200)
    monkeypatch.setattr(live, "INDEXED_ROWS", 50)
    world, searches, search = World(), [], ChannelIndex.search
    monkeypatch.setattr(ChannelIndex, "search", lambda *a: searches.append(a) or search(*a))
    gallery = world.gallery(world.exemplars(30))
    assert who(gallery.identify([world.see(3)])[0]) == 3 and not searches
    gallery.apply_in_turns([world.exemplar(p) for p in range(30, 130) for _ in range(2)], ())
    assert [who(each) for each in gallery.identify([world.see(3), world.see(129)])] == [3, 129]
    assert searches


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_sample_looks_like_whomever_it_would_be_accepted_as(method):
    world = World(noise=0.8)
    gallery = world.gallery(mixed(world, 60), method=method)
    ways = ({}, {"only": ["body"]}, {"only": ["face"]}, {"quality": {"face": 0.5}})
    samples = {f"new-{p}": [world.see(p % 80, **ways[p % 4])] for p in range(240)}
    warned = [
        found[0].other_identity_id if found else None
        for found in gallery.cautions_on(gallery.examine(samples))
    ]
    decisions = gallery.identify([sample for [sample] in samples.values()])
    assert warned == [d.candidates[0].identity_id if d.accepted else None for d in decisions]
    assert 40 < warned.count(None) < 200


@pytest.mark.parametrize("identity", ["p1", "new"])
def test_no_samples_get_no_cautions(identity):
    world = World()
    assert world.gallery(world.exemplars(30)).cautions_together(identity, []) == []


def test_only_the_best_candidate_gets_a_closer_look(monkeypatch):
    world, looks, comparison = World(), [], decide.Comparison
    exemplars = mixed(world, 120)
    gallery, query = world.gallery(exemplars), world.see(5)
    monkeypatch.setattr(decide, "Comparison", lambda *a: looks.append(a) or comparison(*a))
    [decision] = gallery.identify([query], top_k=100)
    assert (len(decision.candidates), len(looks)) == (100, 1)
    for candidate in decision.candidates:
        own = [each for each in exemplars if each.identity_id == candidate.identity_id]
        assert candidate.exemplar_id in [each.id for each in own]
        for name, shown in candidate.channels.items():
            best = max(e.vectors[name] @ query.vectors[name] for e in own if name in e.vectors)
            assert shown.similarity == pytest.approx(best, abs=1e-5)


def test_a_waiting_thread_gets_the_lock_before_its_holder_does_again():
    lock, order = FairLock(), []

    def search():
        with lock:
            order.append("search")

    waiter = threading.Thread(target=search)
    with lock:
        waiter.start()
        while len(lock._queue) < 2:
            time.sleep(0.001)
    with lock:
        order.append("next turn")
    waiter.join()
    assert order == ["search", "next turn"]
