import numpy as np
import pytest

from app.gallery.types import Caution, Denial
from models.errors import BadValue
from models.sample import Sighting, unit
from tests.gallery.world import World, accepted, who

FLOOR = {"face": {"floor": 0.7}}


@pytest.fixture
def world():
    return World(noise=0.4)


def test_an_empty_gallery_says_so(world):
    [decision] = world.gallery().identify([world.see(0)])
    assert (decision.reason, decision.score) == ("empty_gallery", None)


def at_cosine(world, exemplar, cosine):
    vector = exemplar.vectors["face"]
    aside = world.rng.normal(size=len(vector))
    aside = unit(aside - (aside @ vector) * vector)
    return Sighting({"face": cosine * vector + np.sqrt(1 - cosine**2) * aside})


@pytest.mark.parametrize("people", [1, 2, 3])
@pytest.mark.parametrize("refreshed", [True, False])
def test_up_to_three_people_match_from_the_floor(world, people, refreshed):
    stored = world.exemplars(people, each=1)
    gallery = world.gallery(stored if refreshed else (), FLOOR)
    gallery.apply(stored)
    over, under = gallery.identify([at_cosine(world, stored[0], c) for c in (0.705, 0.695)])
    assert (who(over), over.calibrated, under.reason) == (0, True, "unknown_person")
    assert over.candidates[0].channels["face"].similarity == pytest.approx(0.705)


def test_people_who_were_loaded_match_before_any_epoch(world):
    gallery = world.gallery((), FLOOR)
    gallery.load(world.exemplars(3), 9)
    assert who(gallery.identify([world.see(1)])[0]) == 1


@pytest.mark.parametrize(("people", "note"), [(49, "below_floor"), (50, None)])
def test_below_fifty_people_nothing_under_the_floor_matches(world, people, note):
    gallery = world.gallery(world.exemplars(people), {"face": {"floor": 0.99}})
    unlike_body = world.centre(0) | {"body": world.centre(99)["body"]}
    face, body = gallery.identify([world.see(0, ["face"]), world.see(0, ["body"])])
    assert (face.note, face.accepted) == (note, note is None)
    assert who(body) == 0
    assert people == 50 or not gallery.identify([world.see(unlike_body)])[0].accepted


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize(
    ("people", "reason"), [(1, "gallery_too_small"), (3, "gallery_too_small"), (4, "match")]
)
def test_with_no_curve_or_floor_it_takes_four_people(people, reason, method):
    world = World(noise=0.2)
    [decision] = world.gallery(world.exemplars(people), method=method).identify([world.see(0)])
    assert (decision.reason, decision.calibrated) == (reason, reason == "match")
    assert decision.candidates[0].identity_id == "p0"


@pytest.mark.parametrize(
    ("people", "reason", "note"),
    [(3, "gallery_too_small", None), (154, "unknown_person", "too_few_holders")],
)
def test_only_a_small_gallery_is_too_small(world, people, reason, note):
    gallery = world.gallery(world.exemplars(people, only=["face"]) + world.exemplars(2), FLOOR)
    faceless, nothing = gallery.identify([world.see(1, ["body"]), Sighting({})])
    assert (faceless.reason, faceless.note, faceless.calibrated) == (reason, note, True)
    assert nothing.reason == "unusable_sample"


def test_a_face_that_the_person_lacks_changes_nothing(world):
    stored = [*world.exemplars(60), world.exemplar(70, world.see(70, ["body"]))]
    gallery, body = world.gallery(stored, FLOOR), world.see(70, ["body"])
    with_face = Sighting(world.see(99, ["face"]).vectors | body.vectors, {"face": 0.015})
    first, second = gallery.identify([body, with_face])
    assert (second.score, second.threshold) == pytest.approx((first.score, first.threshold))


@pytest.mark.parametrize("people", [5, 20, 60])
@pytest.mark.parametrize("source", ["enrolled", "admitted"])
def test_a_useless_face_does_not_hide_a_good_body(world, people, source):
    bodies = [world.exemplar(p, world.see(p, ["body"]), source) for p in range(people)]
    gallery = world.gallery(world.exemplars(people, only=["face"]) + bodies, FLOOR)
    seen = [world.see(p, quality={"face": 0.015}) for p in range(people)]
    faceless = accepted(gallery, [each.only(["body"]) for each in seen])
    assert accepted(gallery, seen) >= faceless - 0.04 > 0.7


@pytest.mark.parametrize("people", [1, 5, 20])
def test_new_clothes_do_not_hide_a_face_in_a_small_gallery(people):
    world = World(noise=0.5)
    gallery = world.gallery(world.exemplars(people, each=1), FLOOR)
    changed = [
        world.see(world.centre(0) | {"body": world.centre(100 + n)["body"]}) for n in range(50)
    ]
    assert (
        accepted(gallery, changed)
        >= accepted(gallery, [s.only(["face"]) for s in changed]) - 0.1
        > 0.7
    )


def test_a_request_may_be_stricter_than_the_policy_but_not_looser(world):
    gallery, seen = world.gallery(world.exemplars(60)), [world.see(0)]
    usual, same, strict = (gallery.identify(seen, target_fpir=t)[0] for t in (None, 0.01, 1e-6))
    assert usual.score == strict.score
    assert usual.threshold == same.threshold < strict.threshold
    for wrong in (0.02, 0, float("nan")):
        with pytest.raises(BadValue, match="target_fpir"):
            gallery.identify(seen, target_fpir=wrong)


@pytest.mark.parametrize(("kind", "safe"), [("face", True), (None, False)])
def test_the_kind_makes_a_channel_the_face(kind, safe):
    world = World({"arcface": 128, "body": 256}, noise=0.4)
    gallery = world.gallery(world.exemplars(60), {"arcface": {"kind": kind}})
    colleagues = [
        world.see(world.centre(100 + p) | {"body": world.centre(p)["body"]}) for p in range(60)
    ]
    assert (accepted(gallery, colleagues) < 0.05) == safe
    assert any("No channel is a face" in each for each in gallery.summary().warnings) != safe


def test_a_channel_with_few_holders_is_left_out(world):
    stored = world.exemplars(30, only=["face"]) + world.exemplars(2, only=["body"])
    gallery = world.gallery(stored)
    assert not gallery.summary().channels["body"].in_use
    assert gallery.profile("p0").weights == {"face": 1.0}
    assert who(gallery.identify([world.see(7)])[0]) == 7


def test_a_supporting_channel_cannot_carry_a_match(world):
    gallery = world.gallery(world.exemplars(60), {"body": {"supporting": True}})
    same_background = {"face": world.centre(99)["face"], "body": world.centre(0)["body"]}
    alone, carried = gallery.identify(
        [world.see(0, ["body"]), world.see(same_background, quality={"face": 0.45})]
    )
    assert alone.reason == "unusable_sample"
    assert carried.score > carried.threshold
    assert (carried.accepted, carried.note) == (False, "only_supporting_evidence")


def test_a_uniform_does_not_outweigh_a_clear_face_but_a_face_outweighs_new_clothes():
    world = World({"face": 128, "body": 256}, noise=0.4)
    gallery = world.gallery(world.exemplars(60))

    def mixed(face, body):
        return world.see({"face": world.centre(face)["face"], "body": world.centre(body)["body"]})

    colleagues = gallery.identify([mixed(100 + p, p) for p in range(60)])
    assert sum(d.accepted for d in colleagues) <= 1
    assert sum(d.note == "contradicted" for d in colleagues) > 50
    assert accepted(gallery, [mixed(p, 100 + p) for p in range(60)]) > 0.95


def test_one_identity_goes_to_one_person_in_a_frame(world):
    gallery = world.gallery(world.exemplars(60))
    frame = [world.see(0, quality={"face": 0.6, "body": 0.6}), world.see(0), world.see(1)]
    assert [who(d) for d in gallery.identify(frame)] == [0, 0, 1]
    decisions = gallery.identify(frame, same_frame=True)
    assert [who(d) for d in decisions] == [None, 0, 1]
    assert [d.admission.admit for d in decisions] == [False, False, True]


@pytest.mark.parametrize("people", [3, 60])
def test_a_denied_sighting_stops_matching_that_person_only(world, people):
    gallery = world.gallery(world.exemplars(people), FLOOR)
    sighting = world.see(0)
    gallery.set_denials([Denial("p0", sighting.vectors), Denial("erased", sighting.vectors)])
    barred, other = gallery.identify([sighting, world.see(0)])
    assert (who(barred), barred.note, barred.admission.review) == (None, "denied", False)
    assert (who(other), other.note) == (0, None)


@pytest.mark.parametrize("people", [0, 3, 60])
def test_two_photos_of_a_wrong_person_among_five_are_unlike_the_rest(world, people):
    gallery, odd = world.gallery(world.exemplars(people), FLOOR), [Caution("unlike_self")]
    photos = [world.see(p) for p in (70, 71, 70, 71, 70)]
    assert gallery.cautions_together("new", photos) == [[], odd, [], odd, []]
    # The same when they come one by one, and the first wrong one is stored.
    gallery.apply([world.exemplar(70, each) for each in (*photos[:3], photos[4])])
    assert gallery.cautions("p70", photos[3]) == odd


@pytest.mark.parametrize("people", [3, 60])
def test_cautions(world, people):
    blurred = world.exemplar(500, Sighting(world.see(2).vectors, {"face": 0.4}))
    gallery = world.gallery([*world.exemplars(people), blurred], FLOOR)
    assert gallery.cautions("p0", world.see(0)) == []
    assert gallery.cautions("new", world.see(99)) == []
    assert gallery.cautions("p0", world.see(99)) == [Caution("unlike_self")]
    assert gallery.cautions("new", world.see(1)) == [Caution("looks_like_other", "p1")]
    assert gallery.identity_cautions("p0") == []
    assert gallery.identity_cautions("p500") == [
        Caution("weakly_enrolled"),
        Caution("looks_like_other", "p2"),
    ]
