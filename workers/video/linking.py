"""Which spot of this look continues which person of the last, by motion, size and colours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from models.geometry import centre, corners, share_inside, shifted
from models.sample import Box
from workers.video.colours import Colours, unlikeness

# Lengths are in heights of the person, so that near and far people are treated alike.
JITTER = 0.05
"""How far a detector's box is from the truth. It is twice this in a crowd."""
SPEED, SWERVE = 0.8, 0.35
"""A newcomer's likely speed each second, and how much a speed changes in a second."""
FACE_HEIGHTS = 4
"""How much of a person is taken to be there, where only their face is found."""

# A link's misfit is a sum of deviations. Each of these is one deviation.
GROWTH = 0.15
"""In the logarithm of a box's height."""
UNLIKENESS = 0.05
DOUBT = 3.0
"""The deviations that a box adds if the detector is not sure of it."""
FURTHEST = 12.5
"""More would mend broken tracks, but also mix people, which would teach the gallery wrongly."""

COLOUR_MEMORY = 0.7
EDGE = 0.03
"""A box that ends this near the picture's edge, for its height, is taken to be cut by it."""


@dataclass(frozen=True, slots=True)
class Spot:
    """Someone in one look."""

    box: Box
    score: float
    sure: bool
    colours: Colours
    face_only: bool = False
    """The box is a face, with no body found under it."""
    crowded: bool = False
    """Someone else overlaps the box, so its pixels may be theirs."""
    whole: bool = True
    """The picture's edge cuts off nothing of the person."""

    @property
    def height(self) -> float:
        return self.box.height * (FACE_HEIGHTS if self.face_only else 1)


class Trail:
    """Where one person is heading, by a Kalman filter, and what they wear."""

    def __init__(self, spot: Spot, time: float) -> None:
        self.spot, self.time = spot, time
        """The last that was linked."""
        self._colours = {spot.face_only: spot.colours}
        self._height = spot.height
        self._start_at(spot)

    def misfit(self, spot: Spot, time: float) -> float:
        state, variance = self._predict(time)
        spread = math.sqrt(variance[0, 0] + JITTER**2)
        # A long absence widens the search, but makes whatever is found in it less telling.
        misfit = math.log(spread / JITTER) + DOUBT * (not spot.sure)
        shared = self._shared(spot)
        if (colours := self._colours.get(spot.face_only)) is not None:
            misfit += shared * unlikeness(colours, spot.colours) / UNLIKENESS
        if spot.face_only != self.spot.face_only:
            here = self.box_at(time)
            face, body = (spot.box, here) if spot.face_only else (here, spot.box)
            return misfit + DOUBT if share_inside(face, body) > 0.5 else math.inf
        misfit += math.dist(state[0], centre(spot.box)) / (spread * self._height)
        return misfit + shared * abs(math.log(spot.height / self._height)) / GROWTH

    def extend(self, spot: Spot, time: float) -> None:
        memory = COLOUR_MEMORY * self._shared(spot)
        if spot.face_only != self.spot.face_only:
            self._height = spot.height
            self._start_at(spot)
        else:
            state, variance = self._predict(time)
            jitter = 2 * JITTER if spot.crowded else JITTER
            gain = variance[:, :1] / (variance[0, 0] + jitter**2)
            self._state = state + gain * (centre(spot.box) - state[0])
            self._variance = variance - gain * variance[0]
            self._height = math.sqrt(self._height * spot.height)
        known = self._colours.setdefault(spot.face_only, spot.colours)
        if not spot.crowded:
            self._colours[spot.face_only] = known + (1 - memory) * (spot.colours - known)
        self.spot, self.time = spot, time

    def box_at(self, time: float) -> Box:
        return shifted(self.spot.box, *self._state[1] * (time - self.time))

    def _shared(self, spot: Spot) -> float:
        """How far two boxes show the same parts. Someone who comes in is at first only a head."""
        if spot.face_only != self.spot.face_only or (spot.whole and self.spot.whole):
            return 1.0
        short, tall = sorted((spot.height, self.spot.height))
        return (short / tall) ** 2

    def _start_at(self, spot: Spot) -> None:
        self._state = np.array([centre(spot.box), (0, 0)], np.float64)
        """Place and speed, each as x and y."""
        self._variance = np.diag([JITTER**2, SPEED**2])

    def _predict(self, time: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        gap = time - self.time
        move = np.array([[1, gap], [0, 1]])
        noise = SWERVE**2 * np.array([[gap**3 / 3, gap**2 / 2], [gap**2 / 2, gap]])
        return move @ self._state, move @ self._variance @ move.T + noise


def is_whole(box: Box, picture: Box) -> bool:
    """The top does not count: a cut scalp changes an outline far less than cut legs do."""
    left, _, right, bottom = corners(box)
    margin = EDGE * box.height
    return left > margin and right < picture.width - margin and bottom < picture.height - margin


def link(trails: Sequence[Trail], spots: Mapping[int, Spot], time: float) -> dict[int, int]:
    """For each trail that goes on, by its index, the key of its spot."""
    if not (trails and spots):
        return {}
    misfits = np.array([[trail.misfit(spot, time) for spot in spots.values()] for trail in trails])
    rows, columns = linear_sum_assignment(np.minimum(misfits, FURTHEST))
    keys = list(spots)
    return {
        int(row): keys[column]
        for row, column in zip(rows, columns, strict=True)
        if misfits[row, column] < FURTHEST
    }
