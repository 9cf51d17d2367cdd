import numpy as np
import pytest

from app.gallery.gallery import Gallery
from app.gallery.types import Exemplar
from models.pool import Channel
from models.sample import Sighting
from tests.gallery.world import World, accepted, scores, who


def hit_rate(gallery, sightings):
    return np.mean([who(d) == p for p, d in enumerate(gallery.identify(sightings))])


def test_default_misses_fewer_than_paper():
    world = World(noise=1.1)
    stored, queries = world.exemplars(100), [world.see(p) for p in range(100)]
    default, paper = (
        1 - hit_rate(world.gallery(stored, method=name), queries) for name in ("default", "paper")
    )
    assert paper > 0.2
    assert default < 0.5 * paper


def test_one_model_configured_twice_counts_once():
    world = World(noise=1.0)
    stored, queries = world.exemplars(60), [world.see(p) for p in range(40, 80)]

    def doubled(vectors):
        return {**vectors, "again": vectors["body"]}

    twice = Gallery([Channel("face", 64), Channel("body", 96), Channel("again", 96)])
    twice.apply([Exemplar(e.id, e.identity_id, doubled(e.vectors)) for e in stored])
    twice.refresh()
    once = world.gallery(stored)
    expected = [d.score for d in once.identify(queries)]
    got = [d.score for d in twice.identify([Sighting(doubled(q.vectors)) for q in queries])]
    assert got == pytest.approx(expected, rel=0.03, abs=0.1)
    assert twice.profile("p0").weights["face"] == pytest.approx(
        once.profile("p0").weights["face"], abs=0.01
    )


def test_stating_a_poor_quality_helps():
    world = World(noise=0.7)
    gallery = world.gallery(world.exemplars(100))
    poor = [world.see(p, quality={"face": 0.1}) for p in range(100)]
    unstated = [Sighting(each.vectors) for each in poor]
    assert hit_rate(gallery, poor) > hit_rate(gallery, unstated) + 0.2


def test_scores_do_not_depend_on_ids_or_order():
    world = World()
    stored, query = world.exemplars(30), world.see(3)
    renamed = [Exemplar(f"x{e.id}", f"x{e.identity_id}", e.vectors) for e in reversed(stored)]
    [first], [second] = (world.gallery(each).identify([query], 30) for each in (stored, renamed))
    assert {f"x{i}": s for i, s in scores(first).items()} == pytest.approx(scores(second), abs=0.01)
    assert first.threshold == pytest.approx(second.threshold, abs=0.01)


def test_one_outfit_among_many_still_matches():
    world = World()
    outfits = [world.exemplar(0, world.see(1000 + n, ["body"])) for n in range(15)]
    gallery = world.gallery([*world.exemplars(60), *outfits])
    assert who(gallery.identify([world.see(1003, ["body"])])[0]) == 0


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize(
    "sighting",
    [{}, {"only": ["face"]}, {"only": ["body"]}, {"quality": {"face": 0.15}}],
    ids=["whole", "face only", "body only", "poor face"],
)
def test_the_false_alarm_rate_holds(method, sighting):
    world = World(noise=0.8)
    gallery = world.gallery(world.exemplars(150), method=method)
    strangers = [world.see(p, **sighting) for p in range(1000, 2000)]
    assert accepted(gallery, strangers) <= 0.02
    assert accepted(gallery, [world.see(p, **sighting) for p in range(150)]) > 0.05


def test_the_threshold_follows_the_target():
    world = World()
    stored, strangers = world.exemplars(150), [world.see(p) for p in range(1000, 1600)]
    assert 0.04 < accepted(world.gallery(stored, target_fpir=0.1), strangers) < 0.14
    assert not world.gallery(stored).summary().warnings
    [warning] = world.gallery(stored, target_fpir=0.0001).summary().warnings
    assert "too small to vouch for a false-positive rate of 0.01%" in warning


def test_non_members_correct_a_threshold_that_is_too_low():
    world = World()
    gallery = world.gallery(world.exemplars(60))

    def relatives(start):
        mixes = [(world.centre(p % 60), world.centre(p)) for p in range(start, start + 400)]
        return [world.see({k: 0.45 * a[k] + 0.55 * b[k] for k in a}) for a, b in mixes]

    assert accepted(gallery, relatives(2000)) > 0.2
    gallery.set_non_members(relatives(1000))
    gallery.refresh()
    assert accepted(gallery, relatives(2000)) <= 0.02


@pytest.mark.parametrize("strangers", [0, 5, 40, 400])
def test_members_among_the_non_members_are_set_aside(strangers):
    world = World()
    gallery, known = (
        world.gallery(world.exemplars(60)),
        [world.see(1000 + p) for p in range(strangers)],
    )
    summaries = []
    for mistakes in ([], [world.see(p) for p in range(3)]):
        gallery.set_non_members(known + mistakes)
        gallery.refresh()
        summaries.append(gallery.summary())
    assert [each.set_aside for each in summaries] == [0, 3]
    assert summaries[1].threshold == pytest.approx(summaries[0].threshold)


def test_a_few_easy_non_members_cannot_lower_the_threshold():
    world = World()
    gallery = world.gallery(world.exemplars(60))
    before, strangers = gallery.summary().threshold, [world.see(1000 + p) for p in range(200)]
    order = np.argsort([d.score for d in gallery.identify(strangers)])
    gallery.set_non_members([strangers[i] for i in order[:20]])
    gallery.refresh()
    assert gallery.summary().threshold >= before


@pytest.mark.parametrize("people", [4, 10, 30])
@pytest.mark.parametrize("each", [1, 4])
def test_the_rate_holds_in_small_galleries(people, each):
    rates = []
    for seed in range(4):
        world = World(seed=seed)
        gallery = world.gallery(world.exemplars(people, each))
        rates.append(accepted(gallery, [world.see(p) for p in range(1000, 1150)]))
        assert accepted(gallery, [world.see(p) for p in range(people)]) > 0.7
    assert np.mean(rates) <= 0.015


def test_a_clear_face_earns_nothing_for_being_far_from_the_majority():
    world = World({"cue": 128})
    mean = world.mean["cue"]
    offset = 0.3 * (world.centre(9999)["cue"] - 2 * mean) - mean

    def minority(person):
        return world.see({"cue": world.centre(person)["cue"] + offset})

    few = [world.exemplar(p, minority(p)) for p in range(45, 50) for _ in range(3)]
    stored, strangers = world.exemplars(45) + few, [minority(p) for p in range(1000, 1300)]
    face, body = (world.gallery(stored, {"cue": {"kind": kind}}) for kind in ("face", "body"))
    assert accepted(face, strangers) < accepted(body, strangers) / 3
    assert accepted(face, [minority(p) for p in range(45, 50)]) == 1


def test_a_person_enrolled_twice_does_not_lift_the_threshold():
    world = World()
    stored = world.exemplars(60)
    twins = [world.exemplar(500 + p, world.see(p)) for p in (0, 0, 0, 1, 1, 1)]
    plain, with_twins = world.gallery(stored), world.gallery(stored + twins)
    assert with_twins.summary().threshold < 1.15 * plain.summary().threshold
    assert accepted(with_twins, [world.see(p) for p in range(60)]) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["default", "paper"])
def test_identical_exemplars_give_finite_numbers(method):
    world = World()
    same = world.see(0)
    gallery = world.gallery([world.exemplar(p // 2, same) for p in range(40)], method=method)
    for decision in gallery.identify([same, world.see(1)]):
        assert np.isfinite(list(scores(decision).values())).all()
    assert not gallery.identify([world.see(1)])[0].accepted
