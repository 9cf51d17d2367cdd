"""Steady time from a recorder's timestamps, which stick, jump, reset or are missing."""

import math
import statistics
from collections.abc import Iterable

SHORTEST_STEP = 1 / 500
"""Muxers turn a stuck clock into steps of one tick, which is a millisecond at most."""
LONGEST_STEP = 10.0
"""A longer one is a jump, as it is for FFmpeg. Cameras that save space pause for less."""
DEFAULT_STEP = 1 / 25


class Clock:
    def __init__(self, step: float) -> None:
        """`step` is the seconds from one frame to the next where the stamps do not say."""
        self._step = step
        self._time = -step
        self._stamp = math.inf
        self._offset = 0.0

    def tick(self, stamp: float | None) -> float:
        """The time of the next frame: 0 for the first, and later for each than for the last."""
        self._time = self.peek(stamp)
        if stamp is not None:
            if abs(stamp - self._stamp) > LONGEST_STEP:
                self._offset = self._time - stamp
            self._stamp = stamp
        return self._time

    def peek(self, stamp: float | None) -> float:
        """What `tick` would give."""
        if stamp is None or abs(step := stamp - self._stamp) > LONGEST_STEP:
            return self._time + self._step
        # Time runs ahead of stamps that stick, so that it need not leap when they catch up.
        least = min(step, self._step) if step >= SHORTEST_STEP else self._step
        return max(self._time + least, stamp + self._offset)


def usual_step(stamps: Iterable[float | None], stated_rates: Iterable[float]) -> float:
    """Seconds between frames: by the stamps where they run, or else by a believable rate.

    Frames that share a stamp, lack one or come out of order share the next advance.
    """
    steps = []
    mark, frames = math.inf, 0
    for stamp in stamps:
        frames += 1
        if stamp is None:
            continue
        if abs(stamp - mark) > LONGEST_STEP:
            mark, frames = stamp, 0
        elif (step := (stamp - mark) / frames) >= SHORTEST_STEP:
            steps.append(step)
            mark, frames = stamp, 0
    if steps:
        return statistics.median(steps)
    believable = (
        1 / rate for rate in stated_rates if 1 / LONGEST_STEP <= rate <= 1 / SHORTEST_STEP
    )
    return next(believable, DEFAULT_STEP)
