"""The silhouettes of one track that show its gait."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from models.geometry import corners, resize
from models.sample import Box
from workers.video.background import Mask

LONGEST_WALK = 128
"""Frames. It is several strides."""
LOOK_BACK = 3
"""Motion is judged against the frame this many before."""
STRIDE, LEG_CHANGE = 0.05, 0.25
"""A walk moves a side of the box by this share of its height, or changes this much of the legs."""


class Walk:
    """The stretches of frames in which the whole person is seen, and moving."""

    def __init__(self) -> None:
        self._recent: deque[tuple[Box, NDArray[np.bool_]]] = deque(maxlen=LOOK_BACK + 1)
        self._standing: deque[Mask] = deque(maxlen=16)
        self._streak = 0
        self._run: list[Mask] = []
        self._walked: list[Mask] = []

    @property
    def silhouettes(self) -> list[Mask]:
        """Of someone who only stood, a few of those, so that the gait backbone can say so."""
        return self._walked or list(self._standing)

    @property
    def is_full(self) -> bool:
        return len(self._walked) >= LONGEST_WALK

    def add(self, box: Box, mask: Mask) -> None:
        self._recent.append((box, resize(mask, 24, 48)[30:] > 127))
        if len(self._recent) > LOOK_BACK and not self._is_moving():
            self._standing.append(mask)
            self.skip()
            return
        self._streak += 1
        self._run.append(mask)
        # A frame or two of motion is a fidget, or a flaw in the mask.
        if self._streak > LOOK_BACK + 1:
            self._walked += self._run[: LONGEST_WALK - len(self._walked)]
            self._run = []

    def skip(self) -> None:
        self._streak, self._run = 0, []

    def _is_moving(self) -> bool:
        (then, old_legs), (now, legs) = self._recent[0], self._recent[-1]
        shift = np.abs(np.subtract(corners(now), corners(then))).max()
        change = (legs ^ old_legs).sum() / ((legs | old_legs).sum() + 1)
        return bool(shift > STRIDE * now.height or change > LEG_CHANGE)
