"""Whether a picture has changed enough since the last look to be worth another."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import crop, expanded
from models.sample import Box

Glance = NDArray[np.uint8]

NOISE = 12
"""Grey levels."""
LEAST_PIXELS = 12
"""Of a glance. It is less than the furthest person who can be found, and more than a digit of
the clock that cameras print on their picture."""
FIDGET = 0.1
"""The share of their box that someone changes without going anywhere."""
CUT = 40
"""Grey levels by which the histogram moves at a change of scene, or of lighting."""


class Change:
    """The pixels in which two glances differ. Boxes are in the pixels of a glance."""

    def __init__(self, then: Glance, now: Glance, zone: Glance | None = None) -> None:
        self._changed = cv2.threshold(cv2.absdiff(then, now), NOISE, 1, cv2.THRESH_BINARY)[1]
        if zone is not None:
            self._changed = cv2.bitwise_and(self._changed, zone)
        self.any = cv2.countNonZero(self._changed) >= LEAST_PIXELS

    def moved(self, box: Box) -> bool:
        return bool(np.count_nonzero(crop(self._changed, box)) > FIDGET * box.area)

    def outside(self, boxes: Sequence[Box]) -> bool:
        rest = self._changed.copy()
        for box in boxes:
            crop(rest, expanded(box, FIDGET))[:] = 0
        return cv2.countNonZero(rest) >= LEAST_PIXELS


def is_cut(then: Glance, now: Glance) -> bool:
    """By histograms, which a moving camera hardly changes."""
    first, second = (np.bincount(each.ravel(), minlength=256) for each in (then, now))
    return bool(np.abs(np.cumsum(first - second)).sum() > CUT * now.size)
