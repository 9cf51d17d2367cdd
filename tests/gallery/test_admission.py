from dataclasses import replace

import numpy as np
import pytest

from models.sample import Sighting, unit
from tests.gallery.world import World, accepted, who


@pytest.fixture
def world():
    return World(noise=0.4)


def between(world, a, b, share):
    first, second = world.centre(a), world.centre(b)
    return {k: (1 - share) * first[k] + share * second[k] for k in first}


def admissions(decisions):
    return sum(decision.admission.admit for decision in decisions)


@pytest.mark.parametrize(("rule", "drifts"), [("guarded", False), ("score", True)])
def test_a_slow_walk_from_one_person_to_another(rule, drifts):
    world = World(noise=0.3)
    gallery = world.gallery(world.exemplars(60), admission=rule)
    taken = 0
    for a in range(5):
        walk = [world.see(between(world, a, 100 + a, share)) for share in np.linspace(0, 1, 20)]
        assert admissions(world.stream(gallery, walk)) > 0
        # A poor face cannot contradict, so only the trusted exemplars stand in the way.
        arrivals = [replace(world.see(100 + a), quality={"face": q}) for q in (1, 0.45)]
        taken += sum(who(d) == a for d in gallery.identify(arrivals))
    assert (taken > 0) == drifts


@pytest.mark.parametrize("rule", ["guarded", "score", "margin"])
def test_repeats_of_one_sighting_add_one_exemplar(world, rule):
    gallery, first = world.gallery(world.exemplars(60), admission=rule), world.see(0)

    def recompressed():
        return Sighting(
            {k: unit(v + 0.003 * world.rng.normal(size=len(v))) for k, v in first.vectors.items()}
        )

    decisions = world.stream(gallery, [first, *(recompressed() for _ in range(499))])
    assert admissions(decisions) == 1
    assert decisions[-1].admission.reason == "duplicate"


def test_a_poor_face_that_is_sure_teaches_the_body_and_is_not_kept(world):
    gallery = world.gallery(world.exemplars(60, only=["face"]))
    poor = [world.see(p, quality={"face": 0.45}) for p in range(60)]
    taught = [d.admission.channels for d in gallery.identify(poor) if d.admission.admit]
    assert len(taught) > 45
    assert set(taught) == {("body",)}
    alone = gallery.identify([each.only(["face"]) for each in poor])
    assert sum(d.accepted for d in alone) > 45
    assert not any(d.admission.admit or d.admission.review for d in alone)


@pytest.mark.parametrize("rule", ["guarded", "score", "margin"])
def test_a_vector_of_quality_0_is_not_learnt(world, rule):
    gallery = world.gallery(world.exemplars(60, only=["face"]), admission=rule)
    smudged = replace(world.see(0), quality={"body": 0})
    [decision] = gallery.identify([smudged])
    assert (decision.admission.admit, decision.admission.channels) == (True, ("face",))
    gallery.apply([world.exemplar(0, smudged, "admitted")])
    assert gallery.summary().channels["body"].holders == 0


def test_a_face_teaches_new_clothes_in_place_of_the_old(world):
    def dressed(person, clothes, only=None):
        return world.see(world.centre(person) | {"body": world.centre(clothes)["body"]}, only)

    yesterday = world.exemplar(0, dressed(0, 500), "admitted")
    gallery = world.gallery([*world.exemplars(30), yesterday], {"body": {"max_age": 86_400}})
    same, changed = gallery.identify([dressed(0, 500), dressed(0, 501)])
    assert (same.admission.admit, same.admission.outdated) == (True, ())
    assert (changed.admission.admit, changed.admission.outdated) == (
        True,
        ((yesterday.id, "body"),),
    )
    # They are unlike the clothes that were enrolled, too.
    assert who(gallery.identify([dressed(0, 500, ["body"])])[0]) == 0


def test_few_of_the_members_sightings_go_to_review():
    world = World(noise=0.8)
    gallery = world.gallery(world.exemplars(150, each=1))
    decisions = gallery.identify([world.see(p % 150) for p in range(600)])
    assert admissions(decisions) > 250
    # Half of these are missed, so the doubtful band is as full as it can be.
    assert 0 < sum(d.admission.review for d in decisions) < 0.15 * 600


def test_a_plain_match_with_a_face_too_poor_to_learn_from_is_not_queued(world):
    gallery = world.gallery(world.exemplars(60))
    seen = [world.see(p % 60, quality={"face": 0.4}) for p in range(300)]
    plain = [d for d in gallery.identify(seen, target_fpir=0.001) if d.accepted]
    assert sum(d.admission.reason == "low_score" for d in plain) > 30
    assert not any(d.admission.review for d in plain)


def test_faces_teach_a_badge_photo_gallery_the_bodies(world):
    gallery = world.gallery(world.exemplars(80, each=1, only=["face"]))
    faceless = [world.see(p, ["body"]) for p in range(80)]
    assert accepted(gallery, faceless) == 0

    world.stream(gallery, [world.see(p) for p in range(120)])
    found = [who(d) for d in gallery.identify(faceless)]
    assert sum(found[p] == p for p in range(80)) > 60
    assert all(found[p] in (p, None) for p in range(80))
    assert admissions(gallery.identify(faceless)) == 0
    in_uniform = [
        world.see({"face": world.centre(200 + p)["face"], "body": world.centre(p)["body"]})
        for p in range(80)
    ]
    assert accepted(gallery, in_uniform) <= 1 / 80


def test_the_doubtful_band_goes_to_review(world):
    gallery = world.gallery(world.exemplars(60))
    walk = [world.see(between(world, p % 60, 100 + p, p / 300)) for p in range(300)]
    decisions = gallery.identify(walk)
    outcomes = {(d.accepted, d.admission.admit, d.admission.review) for d in decisions}
    assert outcomes == {
        (True, True, False),
        (True, False, True),
        (False, False, True),
        (False, False, False),
    }


def test_admitted_exemplars_do_not_keep_a_doubtful_sighting_from_review(world):
    enrolled = world.exemplars(60, only=["face"])
    halfway = [between(world, p, 100 + p, 0.55) for p in range(60)]
    drifted = [world.exemplar(p, world.see(halfway[p], ["face"]), "admitted") for p in range(60)]
    seen = [world.see(each, ["face"]) for each in halfway * 3]
    decisions = world.gallery(enrolled + drifted).identify(seen, target_fpir=0.001)
    unsure = [d for d in decisions if d.admission.reason == "low_score"]
    assert len(unsure) > 5
    assert sum(d.admission.review for d in unsure) > len(unsure) / 2


def test_a_close_runner_up_blocks_admission(world):
    twin = [world.exemplar(500, world.see(0)) for _ in range(3)]
    [decision] = world.gallery(world.exemplars(60) + twin).identify([world.see(0)])
    assert (decision.admission.reason, decision.admission.review) == ("small_lead", True)


def test_infrared_is_not_learnt_until_infrared_non_members_are_known(world):
    gallery, night = world.gallery(world.exemplars(60)), world.see(0, modality="infrared")
    assert gallery.identify([night])[0].admission.reason == "infrared_not_calibrated"
    gallery.set_non_members([world.see(p, modality="infrared") for p in range(100, 160)])
    gallery.refresh()
    assert gallery.identify([night])[0].admission.admit


@pytest.mark.parametrize(
    ("rule", "eta", "reason"),
    [
        ("off", None, "off"),
        ("score", 1, "admitted"),
        ("score", 1000, "low_score"),
        ("margin", 1, "admitted"),
        ("margin", 1000, "small_lead"),
    ],
)
def test_the_papers_rules(world, rule, eta, reason):
    gallery = world.gallery(
        world.exemplars(60), method="paper", admission=rule, admission_threshold=eta
    )
    assert gallery.identify([world.see(0)])[0].admission.reason == reason
