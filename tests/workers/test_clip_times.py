"""The times of a clip's frames: bad clocks, and rates that vary or are too high."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workers.recordings import (
    numbered,
    numbers,
    record,
    tenths,
    times,
)
from workers.video.clock import LONGEST_STEP, Clock

STEADY = [100 * n for n in range(30)]
CLOCKS = {
    "late start": [3_600_000 + stamp for stamp in STEADY],
    "jump": [stamp + 3_600_000 * (stamp >= 1500) for stamp in STEADY],
    "stuck": [min(stamp, 700) for stamp in STEADY],
    "stuck throughout": [0] * 30,
    "stuck, then catching up": [700 if 700 < stamp < 2000 else stamp for stamp in STEADY],
    "whole seconds": [stamp // 1000 * 1000 for stamp in STEADY],
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_bad_clock_is_repaired(name):
    assert times(record(numbered(30), "matroska", stamps=CLOCKS[name])) == tenths(30)


def test_a_clock_that_creeps_by_one_tick_is_stuck():
    stamps = [*STEADY[:8], *range(701, 723)]
    assert times(record(numbered(30), "mp4", stamps=stamps)) == tenths(30)


@pytest.mark.parametrize("start", [0, 3_600_000])
def test_a_clock_that_resets_runs_on(start):
    before = record(numbered(15), "mpegts", stamps=[start + stamp for stamp in STEADY])
    data = before + record(numbered(15, first=15), "mpegts", stamps=STEADY)
    assert numbers(data) == list(range(30)) and times(data) == tenths(30)


def test_a_variable_rate_is_kept():
    stamps = [0, 100, 200, 270, 340, 1340, 4340, 4440, 4700]
    assert times(record(numbered(9), "mp4", stamps=stamps)) == [stamp / 1000 for stamp in stamps]


@given(st.lists(st.none() | st.floats(-20, 20) | st.floats(-1e9, 1e9), min_size=1))
def test_time_starts_at_zero_and_rises_without_leaps(stamps):
    ticks = list(map(Clock(0.1).tick, stamps))
    assert ticks[0] == 0 and all(0 < step <= LONGEST_STEP + 0.001 for step in np.diff(ticks))


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
@pytest.mark.parametrize(("rate", "every"), [(15, 1), (25, 2), (30, 2), (60, 4)])
def test_a_fast_clip_is_thinned(codec, rate, every):
    assert numbers(record(numbered(24), "matroska", codec, rate)) == list(range(0, 24, every))
