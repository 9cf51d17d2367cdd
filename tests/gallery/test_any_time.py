"""Each comparison takes the one head that suits its modalities and the time between its sides."""

from dataclasses import replace

import numpy as np
import pytest

from app.gallery import live
from app.gallery.epoch import Epoch
from app.gallery.gallery import Gallery
from app.gallery.types import Policy
from models.heads import HEADS, suits
from models.pool import Channel
from tests.gallery.world import World, accepted, scores, who

NAMES = [f"look.{head}" for head in HEADS]
CHANNELS = [
    Channel("face", 64),
    *(
        Channel(name, 64, "stfer", kind="body", max_age=86_400 if "short" in name else None)
        for name in NAMES
    ),
]
STORED = [("rgb", True), ("rgb", False), ("infrared", True), ("infrared", False)]
"""Person n was seen in the modality, and lately or not, of place n % 4."""


def heads(modality, is_recent=True):
    suited = [head for head in HEADS if suits(head, modality)]
    return [f"look.{head}" for head in suited if is_recent or head.endswith("long")]


@pytest.fixture
def world():
    return World({channel.name: channel.dim for channel in CHANNELS}, noise=0.3)


def gallery_of(world, people=60, **policy):
    gallery = Gallery(CHANNELS, Policy(**policy))
    gallery.apply(
        [
            world.exemplar(person, world.see(person, ["face", *heads(*STORED[person % 4])]))
            for person in range(people)
            for _ in range(2)
        ]
    )
    gallery.refresh()
    return gallery


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize(
    ("modality", "expected"),
    [
        ("rgb", ["day-short", "day-long", "all-day-short", "all-day-long"]),
        ("infrared", ["all-day-short", "all-day-long", "night-short", "night-long"]),
    ],
)
def test_only_the_suited_head_counts(world, method, modality, expected):
    gallery = gallery_of(world, method=method)
    for person, head in enumerate(expected):
        # In every other head, the sighting is somebody else.
        other = world.see(person + 4, heads(modality), modality=modality)
        used = f"look.{head}"
        sighting = replace(other, vectors=other.vectors | world.see(person, [used]).vectors)
        [decision] = gallery.identify([sighting])
        assert who(decision) == person
        assert {k: c.weight for k, c in decision.candidates[0].channels.items()} == {used: 1}


def test_a_long_term_head_weighs_as_much_as_if_it_were_the_only_one(world):
    """Solved together, heads that agree would share one weight, and a face would drown it."""
    gallery = gallery_of(world)
    [recent], [old] = (gallery.identify([world.see(n, ["face", *heads("rgb")])]) for n in (0, 1))
    assert recent.candidates[0].channels["look.day-short"].weight == pytest.approx(0.5, abs=0.1)
    assert old.candidates[0].channels["look.day-long"].weight == pytest.approx(0.5, abs=0.1)


def test_strangers_are_held_to_the_target_by_day_and_by_night(world):
    gallery = gallery_of(world, target_fpir=0.05)
    for modality in ("rgb", "infrared"):
        strangers = [world.see(n, heads(modality), modality=modality) for n in range(100, 700)]
        assert 0 < accepted(gallery, strangers) < 0.08


def test_a_batch_the_indexes_and_a_stored_epoch_all_choose_alike(world, monkeypatch):
    monkeypatch.setattr(live, "INDEXED_ROWS", 0)
    gallery = gallery_of(world)
    sightings = [world.see(n, heads(m), modality=m) for n in range(4) for m in ("rgb", "infrared")]
    alone = [scores(gallery.identify([each], top_k=1)[0]) for each in sightings]
    gallery.install(Epoch.from_bytes(gallery.build_epoch().to_bytes()))
    for rows in (np.inf, 0):
        monkeypatch.setattr(live, "EXHAUSTIVE_ROWS", rows)
        together = map(scores, gallery.identify(sightings, top_k=1))
        assert list(together) == [pytest.approx(each, rel=1e-4) for each in alone]


def test_new_clothes_replace_only_the_short_term_heads(world):
    gallery = gallery_of(world)
    earlier = world.exemplar(1, world.see(500, heads("rgb")), "admitted")
    gallery.apply([earlier])
    today = world.see(1, ["face", *heads("rgb")])
    [decision] = gallery.identify([today])
    assert decision.admission.admit
    assert decision.admission.outdated == (
        (earlier.id, "look.day-short"),
        (earlier.id, "look.all-day-short"),
    )
