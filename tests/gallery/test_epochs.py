from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from app.gallery import build, epoch
from app.gallery.epoch import Epoch
from app.gallery.types import Staleness
from tests.gallery.world import World, scores, who

pytestmark = pytest.mark.parametrize("method", ["default", "paper"])


def assert_same(first, second, queries):
    for a, b in zip(first.identify(queries, 10), second.identify(queries, 10), strict=True):
        assert (a.reason, a.threshold) == (b.reason, pytest.approx(b.threshold))
        assert scores(a) == pytest.approx(scores(b), abs=1e-3)


def replica_of(world, exemplars, stored_epoch, method):
    replica = world.gallery(method=method)
    replica.load(reversed(exemplars), len(exemplars))
    replica.install(Epoch.from_bytes(stored_epoch))
    return replica


def test_a_replica_with_the_stored_epoch_scores_alike(method, monkeypatch):
    monkeypatch.setattr(build, "MAX_COHORT", 120)
    world = World()
    stored = world.exemplars(80)
    gallery = world.gallery(stored, method=method)
    saved = gallery.build_epoch()
    assert len(saved.cohort) == 120
    gallery.install(saved)
    later = [world.exemplar(0, source="admitted"), world.exemplar(200)]
    gallery.apply(later, removed=[e.id for e in stored[:30:2]])

    replica = replica_of(world, stored[1:30:2] + stored[30:] + later, saved.to_bytes(), method)
    assert_same(gallery, replica, [world.see(p) for p in (0, 1, 50, 200, 300)])


def test_a_stored_epoch_holds_no_vector_or_id(method):
    world = World()
    for people in (1, 30):
        stored = [
            replace(e, identity_id=f"person-{e.identity_id}") for e in world.exemplars(people, 1)
        ]
        saved = world.gallery(stored, method=method).build_epoch().to_bytes()
        assert b"person-" not in saved
        assert not any(v[:2].tobytes() in saved for e in stored for v in e.vectors.values())


def test_an_epoch_from_other_settings_or_formats_is_not_used(method, monkeypatch):
    world = World()
    gallery = world.gallery(world.exemplars(12), method=method)
    built = gallery.build_epoch()
    assert gallery.fits(built)
    assert not world.gallery(method=method, target_fpir=0.001).fits(built)
    assert not world.gallery((), {"face": {"fingerprint": "other"}}, method=method).fits(built)
    saved = built.to_bytes()
    with pytest.raises(ValueError, match="cannot be read"):
        Epoch.from_bytes(saved[:200])
    monkeypatch.setattr(epoch, "FORMAT", epoch.FORMAT + 1)
    with pytest.raises(ValueError, match="format"):
        Epoch.from_bytes(saved)


def test_when_an_epoch_is_due(method):
    world = World()
    small, large = (world.gallery(world.exemplars(n), method=method) for n in (12, 100))
    assert small.staleness() is large.staleness() is Staleness.FRESH
    for gallery in small, large:
        gallery.apply([world.exemplar(0)])
    assert (small.staleness(), large.staleness()) == (Staleness.URGENT, Staleness.FRESH)
    large.apply([world.exemplar(p) for p in range(1, 6)])
    assert large.staleness() is Staleness.DRIFTED
    large.refresh()
    large.set_non_members([world.see(500)])
    assert large.staleness() is Staleness.DRIFTED


def test_removing_people_down_to_nobody_without_a_new_epoch(method):
    world = World(noise=0.3)
    stored = world.exemplars(14)
    gallery = world.gallery(stored, {"face": {"floor": 0.7}}, method=method)
    for person in range(14):
        assert who(gallery.identify([world.see(13)])[0]) == 13
        gallery.apply(removed=[e.id for e in stored if e.identity_id == f"p{person}"])
        assert f"p{person}" not in scores(gallery.identify([world.see(person)], 20)[0])
        assert gallery.profile(f"p{person}") is None
    assert gallery.identify([world.see(13)])[0].reason == "empty_gallery"


def test_changes_during_a_rebuild_are_not_lost(method):
    world = World(noise=0.3)
    stored = world.exemplars(300)
    gallery = world.gallery(stored, method=method)
    with ThreadPoolExecutor(1) as builder:
        rebuilds = [builder.submit(gallery.refresh) for _ in range(3)]
        changed = 0
        while changed < 10 or (changed < 250 and not rebuilds[-1].done()):
            gone = stored[3 * changed : 3 * changed + 3]
            gallery.apply([world.exemplar(1000 + changed)], [e.id for e in gone])
            changed += 1
        for rebuild in rebuilds:
            rebuild.result()
    people = [*range(changed, 300), *range(1000, 1000 + changed)]
    decisions = gallery.identify([world.see(p) for p in people], top_k=1)
    assert [d.candidates[0].identity_id for d in decisions] == [f"p{p}" for p in people]
    assert gallery.summary().identities == 300
