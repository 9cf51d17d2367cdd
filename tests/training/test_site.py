"""Dividing a site's visits, judging a model by them, and writing its pool file."""

import math
import tomllib
from datetime import datetime

import numpy as np
import pytest

from app.gallery.types import Policy
from app.settings import DAY
from app.store.records import CropRecord, ExemplarRecord
from app.training.site.pool import with_checkpoint
from app.training.site.replay import Models, Outcome, replay
from app.training.site.verdict import judge
from app.training.site.visits import Visit, split
from models.errors import BadInput
from models.pool import Channel
from models.pool_file import read_pool_file
from models.sample import Sighting, unit
from models.stfer.weights import CHECKPOINT

MISS = -math.inf


def visits(people, days):
    def visit(person, day):
        crop = CropRecord(identity_id="", event_id="", source="admitted", jpeg=b"")
        return Visit(f"{person} {day}", f"p{person}", 1.7e9 + day * DAY, "rgb", (crop,))

    return [visit(person, day) for day in range(days) for person in range(people)]


SITE = split(visits(100, 8), seed=0)
TESTED = [visit for visit in SITE.visits if visit.day >= SITE.first_test_day]
STRANGERS = [visit for visit in SITE.visits if visit.person in SITE.held_out]


def outcome(margin, let_in=0, by=1.0):
    return Outcome(
        {visit.id: margin(visit) for visit in TESTED},
        {visit.id: by if n < let_in else MISS for n, visit in enumerate(STRANGERS)},
    )


def test_training_sees_neither_the_tests_people_nor_its_days():
    assert (len(SITE.held_out), len({visit.day for visit in TESTED})) == (30, 2)
    items, _ = SITE.samples()
    assert len(items) == 70 * 6
    assert not {item.identity for item in items} & set(SITE.held_out)
    assert not {item.outfit for item in items} & {visit.day.isoformat() for visit in TESTED}


@pytest.mark.parametrize(
    ("people", "days", "advice"),
    [(0, 0, "DPRIME_KEEP_CROPS"), (50, 1, "came on 1 day"), (19, 9, "there are 19")],
)
def test_too_little_is_refused_with_advice(people, days, advice):
    with pytest.raises(BadInput, match=advice):
        split(visits(people, days), seed=0)


def is_new(visit):
    return visit.person in SITE.held_out


@pytest.mark.parametrize(
    ("after", "finding"),
    [
        (outcome(lambda visit: 0.5), "better"),
        (outcome(lambda visit: 0.5, let_in=2), "better"),
        (outcome(lambda visit: 0.5 if is_new(visit) else MISS), "no_better"),
        # Luck could help so few.
        (outcome(lambda v: 0.5 if is_new(v) or v.person in ("p0", "p1") else MISS), "no_better"),
        (outcome(lambda visit: MISS if is_new(visit) else 0.5), "worse_for_newcomers"),
        # Its gain would go if its threshold were as strict as the old one.
        (outcome(lambda visit: 2 if is_new(visit) else 0.5, let_in=4), "no_better"),
        (outcome(lambda visit: 2, let_in=12), "more_strangers"),
    ],
)
def test_only_a_clear_and_safe_gain_is_better(after, finding):
    before = outcome(lambda visit: 0.5 if is_new(visit) else MISS)
    verdict = judge(SITE, before, after, target=0.01)
    assert verdict.finding == finding
    assert (verdict.learnt.before, verdict.held_out.visits, verdict.strangers.visits) == (
        140,
        60,
        240,
    )


@pytest.mark.parametrize(
    ("worn", "last_hour", "is_named"),
    [("AAA", 30, True), ("AAB", 30, False), ("AAA", 50, False), ("ABA", 30, False)],
    ids=["the same coat", "a new coat", "a coat that has expired", "a coat that was outdated"],
)
def test_the_replay_keeps_and_forgets_clothes_as_the_service_does(worn, last_hour, is_named):
    rng, people = np.random.default_rng(0), [f"p{n}" for n in range(30)]
    looks = {(person, part): rng.normal(size=128) for person in people for part in "FAB"}

    def seen(channel, person, part):
        vector = unit(looks[person, part] + rng.normal(0, 0.4, 128))
        return Sighting({channel: vector}, {channel: 1.0})

    midnight = datetime(2026, 6, 1).timestamp()
    came = {
        Visit(f"{person} {hour}", person, midnight + 3600 * hour, "rgb", ()): coat
        for hour, coat in zip((20, 22, last_hour), worn, strict=True)
        for person in people
    }
    enrolled = [
        ExemplarRecord(
            identity_id=person, digest=person, vectors=face.vectors, quality=face.quality
        )
        for person in people
        for face in [seen("face", person, "F")]
    ]
    channels = [Channel("face", 128, floor=0.4), Channel("body", 128, max_age=DAY)]
    sightings = {visit.id: seen("body", visit.person, coat) for visit, coat in came.items()}
    found = replay(split(list(came), 0), Models(channels, enrolled, sightings), Policy())
    assert len(found.members) == len(people)
    assert {margin >= 0 for margin in found.members.values()} == {is_named}
    assert len(found.strangers) == 9 * 3


def test_the_new_pool_file_finds_the_old_ones_files_from_its_own_folder(tmp_path):
    (tmp_path / "body.onnx").touch()
    (tmp_path / "pool.toml").write_text(
        '[channels.body]\nbackbone = "reid"\nweights = "body.onnx"\n'
        '[channels.look]\nbackbone = "stfer"\nsupporting = true\nmax_age = 60\n'
        '[detectors.yolox]\nweights = "in-the-model-folder.onnx"\n'
    )
    text = with_checkpoint(tmp_path / "pool.toml", "look")
    assert tomllib.loads(text) == {
        "channels": {
            "body": {"backbone": "reid", "weights": str(tmp_path / "body.onnx")},
            "look": {"backbone": "stfer", "weights": CHECKPOINT, "max_age": 60},
        },
        "detectors": {"yolox": {"weights": "in-the-model-folder.onnx"}},
    }


def test_a_pool_of_dotted_keys_gains_the_channel(tmp_path):
    (tmp_path / "pool.toml").write_text('channels.a.backbone = "gei"\nchannels.b.backbone = "reid"')
    assert tomllib.loads(with_checkpoint(tmp_path / "pool.toml", "look"))["channels"] == {
        "a": {"backbone": "gei"},
        "b": {"backbone": "reid"},
        "look": {"backbone": "stfer", "weights": CHECKPOINT},
    }


def test_the_default_pool_is_written_out(tmp_path):
    (tmp_path / "pool.toml").write_text(with_checkpoint(None, "stfer"))
    assert read_pool_file(tmp_path / "pool.toml") == [
        spec.model_copy(update={"weights": CHECKPOINT}) if spec.name == "stfer" else spec
        for spec in read_pool_file(None)
    ]
