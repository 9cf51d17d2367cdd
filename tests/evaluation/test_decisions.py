"""The service's own threshold, on real faces. benchmarks/decisions.py has the full figures."""

from dataclasses import replace

import pytest

from app.evaluation.pack import load_pack
from app.evaluation.samples import Split
from benchmarks.decisions import cosine_rates, face_trials, service_rates
from tests.shared import shared_data

PACKS = shared_data("packs")


def trials_of(pack, people, draws, **known):
    split = Split.of(load_pack(PACKS / f"{pack}.npz"))
    gallery = replace(split.gallery, channels=(replace(split.gallery.channels[0], **known),))
    return face_trials(Split(gallery, split.queries), people, draws, strangers=6000)


@pytest.mark.parametrize(("people", "draws"), [(20, 12), (150, 2)])
def test_faces_hold_the_target_and_miss_no_more_than_hindsight(people, draws):
    trials = trials_of("faces", people, draws, floor=0.363, floor_rise=0.03)
    let_in, missed = service_rates(trials, 0.01)
    assert let_in <= 0.015
    assert missed <= cosine_rates(trials, 0.01, 0.363)[0] + 0.05


@pytest.mark.parametrize(("people", "draws"), [(5, 40), (60, 1)])
def test_a_cohort_that_the_network_finds_alike_is_noticed(people, draws):
    trials = trials_of("look-alikes", people, draws, floor=0.93, floor_rise=0.01)
    let_in, missed = service_rates(trials, 0.01)
    assert let_in <= 0.03 < 0.15 < cosine_rates(trials, 0.01, 0.93)[1]
    assert missed < 0.45
