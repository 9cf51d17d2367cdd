"""Stored epochs and curves open in every later release. Never change the files in `formats`."""

from pathlib import Path

import pytest

from app.gallery.epoch import Epoch
from models.curve import read_curve
from tests.gallery.world import World, who

FORMATS = Path(__file__).with_name("formats")


def site():
    """The gallery that the frozen epoch was built from, after it had seen each person once."""
    world = World({"face": 16, "body": 8}, noise=0.2)
    curve = read_curve(FORMATS / "curve-1.json")
    return world, world.gallery(world.exemplars(12), {"face": {"curve": curve}})


def test_the_frozen_curve_opens():
    curve = read_curve(FORMATS / "curve-1.json")
    assert (curve.dim, curve.people, curve.qualities) == (16, 200, (1.0,))


def test_the_frozen_epoch_opens_with_its_live_evidence():
    world, gallery = site()
    gallery.install(Epoch.from_bytes((FORMATS / "epoch-2.bin").read_bytes()))
    summary = gallery.summary()
    assert (summary.live_sightings, summary.threshold) == (12, pytest.approx(3.928, abs=1e-3))
    assert who(gallery.identify([world.see(3)])[0]) == 3
