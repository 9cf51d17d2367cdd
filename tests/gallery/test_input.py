"""The public `Gallery` scales what it can, and refuses the rest without changing."""

import math
from dataclasses import replace

import numpy as np
import pytest

from app.gallery.gallery import Gallery
from app.gallery.intake import samples_of
from app.gallery.types import Denial, Exemplar, Policy
from models.errors import BadInput
from models.pool import Channel
from models.sample import Sighting, unit
from tests.gallery.world import World, scores

FACE = Channel("face", 3, floor=0.9)
X, NEAR_X, Y = [1, 0, 0], [0.4, math.sqrt(0.84), 0], [0, 1, 0]
FORMS = {
    "scaled": lambda v: 40 * v,
    "tiny": lambda v: 1e-60 * v.astype(float),
    "huge": lambda v: 1e60 * v.astype(float),
    "list": lambda v: (3 * v).tolist(),
    "batch of one": lambda v: 2 * v[None],
    "integers": lambda v: (1e9 * v.astype(float)).astype(np.int64),
}
WAYS_IN = {
    "apply": lambda g, v, q: g.apply([Exemplar("new", "bob", v, quality=q)]),
    "load": lambda g, v, q: Gallery([FACE]).load([Exemplar("new", "bob", v, quality=q)], 1),
    "identify": lambda g, v, q: g.identify([Sighting({"face": X}), Sighting(v, q)]),
    "cautions": lambda g, v, q: g.cautions("ann", Sighting(v, q)),
    "set_non_members": lambda g, v, q: g.set_non_members([Sighting(v, q)]),
    "set_denials": lambda g, v, q: g.set_denials([Denial("ann", v)]),
}


@pytest.fixture
def gallery():
    gallery = Gallery([FACE], Policy(max_admitted=2))
    gallery.apply([Exemplar("photo", "ann", {"face": X})])
    return gallery


def refusal(call, *arguments, **options):
    with pytest.raises(BadInput) as caught:
        call(*arguments, **options)
    assert isinstance(caught.value, ValueError)
    return caught.value


def test_a_long_vector_does_not_make_a_stranger_match(gallery):
    [decision] = gallery.identify([Sighting({"face": 10 * np.array(NEAR_X)})])
    similarity = decision.candidates[0].channels["face"].similarity
    assert (decision.accepted, similarity) == (False, pytest.approx(0.4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_a_vector_gives_the_unit_vectors_result(form):
    def reformed(items):
        return [replace(i, vectors={k: form(v) for k, v in i.vectors.items()}) for i in items]

    world = World()
    exemplars, queries = world.exemplars(15), [world.see(0), world.see(99)]
    expected = world.gallery(exemplars).identify(queries)
    found = world.gallery(reformed(exemplars)).identify(reformed(queries))
    assert [d.accepted for d in found] == [True, False]
    for decision, usual in zip(found, expected, strict=True):
        assert scores(decision) == pytest.approx(scores(usual), abs=1e-3)


def test_unit_vectors_keep_their_bits_beside_others():
    rows = np.random.default_rng(0).normal(size=(200, 512)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert not np.array_equal(rows, unit(rows))
    sightings = [Sighting({"body": row}) for row in [*rows, 2 * rows[0]]]
    [stacked] = samples_of({"body": Channel("body", 512)}, sightings).vectors
    assert np.array_equal(stacked[:-1], rows)


def test_the_callers_vector_is_left_alone(gallery):
    vector = np.array([5, 0, 0], np.float32)
    assert gallery.identify([Sighting({"face": vector})])[0].accepted
    assert vector.tolist() == [5, 0, 0]


@pytest.mark.parametrize("way", WAYS_IN.values(), ids=WAYS_IN)
@pytest.mark.parametrize(
    ("vectors", "code"),
    [
        ({"face": [1, 0]}, "wrong_dimension"),
        ({"face": [1]}, "wrong_dimension"),
        ({"face": 1}, "wrong_dimension"),
        ({"face": None}, "wrong_dimension"),
        ({"face": "abc"}, "wrong_dimension"),
        ({"face": [X, Y]}, "wrong_dimension"),
        ({"face": [[1], [2], [3]]}, "wrong_dimension"),
        ({"face": [1, [2, 3]]}, "wrong_dimension"),
        ({"face": [0, 0, 0]}, "zero_vector"),
        ({"face": [1, 0, math.nan]}, "non_finite_vector"),
        ({"face": [1, 0, -math.inf]}, "non_finite_vector"),
        ({"Face": X}, "unknown_channel"),
    ],
)
def test_a_bad_vector_is_refused_on_every_way_in(gallery, way, vectors, code):
    assert refusal(way, gallery, vectors, {}).code == code


@pytest.mark.parametrize("way", sorted(WAYS_IN.keys() - {"set_denials"}))
@pytest.mark.parametrize("quality", [-0.1, 87, math.nan, None])
def test_a_bad_quality_is_refused_on_every_way_in(gallery, way, quality):
    assert "`quality`" in refusal(WAYS_IN[way], gallery, {"face": X}, {"face": quality}).detail


def test_further_channels_and_empty_sightings_are_still_taken(gallery):
    both, empty = gallery.identify([Sighting({"face": X, "body": [1]}, {"body": 1}), Sighting({})])
    assert (both.reason, empty.reason) == ("match", "unusable_sample")


@pytest.mark.parametrize(
    "bad",
    [
        Exemplar("bad", "bob", {"face": [0, 0, 0]}),
        Exemplar("bad", "\ud800", {"face": Y}),
        Exemplar("bad", "bob", {"face": Y}, "admitted", created_at="noon"),
    ],
)
def test_a_refused_change_changes_nothing(gallery, bad):
    before = gallery.summary(), gallery.identify([Sighting({"face": X})])
    with pytest.raises(ValueError):
        gallery.apply([Exemplar("good", "cy", {"face": X}), bad], removed=["photo"])
    assert (gallery.summary(), gallery.identify([Sighting({"face": X})])) == before


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("admission", lambda: Policy(admission="Off")),
        ("method", lambda: Policy(method="Paper")),
        ("index_device", lambda: Policy(index_device="gpu")),
        ("target_fpir", lambda: Policy(target_fpir=1)),
        ("target_fpir", lambda: Policy(target_fpir=0)),
        ("target_fpir", lambda: Policy(target_fpir=math.nan)),
        ("admission_threshold", lambda: Policy(admission_threshold=math.nan)),
        ("max_admitted", lambda: Policy(max_admitted=-1)),
        ("dim", lambda: Channel("face", 0)),
        ("dim", lambda: Channel("face", 2.5)),
        ("floor", lambda: Channel("face", 3, floor=36.3)),
        ("floor", lambda: Channel("face", 3, floor=math.nan)),
        ("floor_rise", lambda: Channel("face", 3, floor_rise=-1)),
        ("max_age", lambda: Channel("face", 3, max_age=-1)),
        ("channels", lambda: Gallery([FACE, FACE])),
        ("source", lambda: Exemplar("a", "ann", {}, "Admitted")),
        ("identity_id", lambda: Exemplar("a", 17, {})),
        ("modality", lambda: Sighting({}, modality="ir")),
        ("top_k", lambda: Gallery([FACE]).identify([], top_k=0)),
        ("top_k", lambda: Gallery([FACE]).identify([], top_k=1.5)),
        ("count", lambda: Gallery([FACE]).load([], -1)),
    ],
)
def test_a_bad_argument_is_named(name, call):
    assert refusal(call).detail.startswith(f"`{name}` should be")


def test_the_extremes_of_settings_and_pool_files_are_taken():
    low = Channel("a", 2, floor=-1, floor_rise=0, max_age=1e-9)
    high = Channel("b", np.int64(65536), floor=np.float32(1), floor_rise=1)
    policy = Policy("paper", 1 - 1e-9, "margin", -100, 1, "cpu")
    assert list(Gallery([low, high], policy).summary().channels) == ["a", "b"]


@pytest.mark.parametrize(
    "other", [Gallery([replace(FACE, fingerprint="other")]), Gallery([FACE], Policy("paper"))]
)
def test_another_gallerys_epoch_is_refused(gallery, other):
    assert refusal(gallery.install, other.build_epoch()).code == "wrong_epoch"


def test_one_id_may_be_removed_without_a_list(gallery):
    gallery.apply(removed="photo")
    assert gallery.summary().exemplars == 0


def admitted(id, created_at=0.0, identity="ann"):
    return Exemplar(id, identity, {"face": Y}, "admitted", created_at=created_at)


def holds(gallery, id):
    before = gallery.summary().exemplars
    gallery.apply(removed=[id])
    return gallery.summary().exemplars < before


def test_one_admission_too_many_evicts_that_persons_oldest(gallery):
    gallery.apply([admitted("new", 3), admitted("old", 1), admitted("bob's", 0, "bob")])
    gallery.apply([admitted("middle", 2)])
    ids = ["photo", "bob's", "old", "middle", "new"]
    assert [id for id in ids if not holds(gallery, id)] == ["old"]


@pytest.mark.parametrize(("limit", "kept"), [(2, "ba"), (0, ""), (None, "dcba")])
def test_without_times_the_first_to_be_loaded_go(limit, kept):
    gallery = Gallery([FACE], Policy(max_admitted=limit))
    gallery.load(map(admitted, "dcba"), 4)
    assert gallery.summary().identities == bool(kept)
    assert "".join(id for id in "dcba" if holds(gallery, id)) == kept


def test_an_eviction_is_a_removal_to_the_epoch():
    world = World()
    enrolled, queries = world.exemplars(15), [world.see(0), world.see(1)]
    first, second = (world.exemplar(0, source="admitted") for _ in range(2))
    evicting, told = (world.gallery([*enrolled, first], max_admitted=n) for n in (1, None))
    evicting.apply([second])
    told.apply([second], [first.id])
    assert evicting.identify(queries) == told.identify(queries)
    assert told.fits(evicting.build_epoch())
