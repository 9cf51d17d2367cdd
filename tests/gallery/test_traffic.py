"""Live sightings shape the threshold, within bounds."""

import numpy as np
import pytest

from app.fusion.curves import DEVIATES, score_at
from app.fusion.threshold import loosened
from app.gallery.epoch import Epoch
from app.gallery.traffic import LOOSER, News, Traffic
from app.gallery.types import Staleness
from models.sample import Sighting, unit
from tests.gallery.world import World, accepted


def traffic(*sources):
    """Each source gives (subject, rarity) pairs, a hundred to an epoch."""
    rows = Traffic.empty(0)
    for source, pairs in enumerate(sources):
        for first in range(0, len(pairs), 100):
            news = News()
            for subject, rarity in pairs[first : first + 100]:
                if news.wants(source, subject):
                    news.add(source, subject, np.array([rarity]), np.array([500]))
            rows = rows.joined(news, np.arange(500))
    return rows


def level(rows, people=500):
    return score_at(rows.refine(DEVIATES, 0, people), 2.33)


def honest(shift):
    return list(enumerate(shift + np.random.default_rng(0).normal(size=400)))


def test_one_person_seen_a_thousand_times_is_one_piece_of_evidence():
    assert level(traffic([(7, 2.0)] * 1000)) == pytest.approx(level(traffic([(7, 2.0)])))


def test_no_source_undoes_what_the_others_have_shown():
    raised = traffic(honest(1))
    assert level(raised) > 3
    lies = [(n % 500, -9.0) for n in range(10_000)]
    least = score_at(loosened(raised.refine(DEVIATES, 0, 500), LOOSER), 2.33)
    assert level(traffic(lies)) == pytest.approx(score_at(loosened(DEVIATES, LOOSER), 2.33))
    assert level(traffic(honest(1), lies)) >= least


def test_scores_from_a_much_smaller_gallery_no_longer_count():
    assert level(traffic(honest(1)), people=1001) == pytest.approx(2.33)


def test_sure_faces_show_that_uniforms_are_alike():
    world = World({"face": 128, "body": 96}, noise=0.4)
    gallery = world.gallery(world.exemplars(120), admission="off")

    def in_uniform(person, only=None):
        """Half of what a body shows is now a colleague's."""
        own, colleague = world.centre(person), world.centre(int(world.rng.integers(120)))
        return world.see(own | {"body": 0.6 * own["body"] + 0.4 * colleague["body"]}, only)

    strangers = [in_uniform(1000 + p, ["body"]) for p in range(400)]
    before = accepted(gallery, strangers)
    gallery.identify([in_uniform(p) for p in range(120)], sources=["door"] * 120)
    assert accepted(gallery, strangers) == before > 0.2
    assert gallery.staleness() is Staleness.DRIFTED
    gallery.refresh()
    assert accepted(gallery, strangers) < before / 4
    assert gallery.staleness() is Staleness.FRESH


def test_ten_thousand_crafted_sightings_cannot_double_the_rate():
    world = World(noise=0.6)
    gallery = world.gallery(world.exemplars(100))
    strangers = [world.see(1000 + p, ["body"]) for p in range(3000)]
    away, faces = -unit(world.mean["body"]), [world.see(p).vectors["face"] for p in range(100)]
    crafted = [Sighting({"face": face, "body": away}) for face in faces]
    for _ in range(5):
        gallery.identify(crafted * 20, top_k=1, sources=["stolen"] * 2000)
        gallery.refresh()
    assert gallery.summary().live_sightings > 200
    assert accepted(gallery, strangers) < 0.02


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_noise_that_was_admitted_as_bodies_does_not_loosen_the_channel(share):
    world = World({"face": 64, "body": 256})
    stored = world.exemplars(100, each=1, only=["face"])
    for p in range(100):
        noise = Sighting({"body": unit(world.rng.normal(size=256))})
        seen = noise if p < 100 * share else world.see(p, ["body"])
        stored.append(world.exemplar(p, seen, "admitted"))
    gallery = world.gallery(stored)
    assert accepted(gallery, [world.see(1000 + p, ["body"]) for p in range(1000)]) < 0.02


def test_evidence_travels_in_the_stored_epoch_and_goes_with_its_person():
    world = World()
    stored = world.exemplars(40)
    gallery, replica = world.gallery(stored), world.gallery(stored)
    gallery.identify([world.see(p) for p in range(40)], sources=["door"] * 40)
    saved = gallery.build_epoch().to_bytes()
    assert b"door" not in saved
    replica.install(Epoch.from_bytes(saved))
    assert replica.summary().live_sightings == 40
    assert replica.summary().threshold != gallery.summary().threshold
    replica.apply(removed=[e.id for e in stored[:3]])
    replica.refresh()
    assert replica.summary().live_sightings == 39
