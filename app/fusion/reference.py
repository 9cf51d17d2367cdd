"""What is known of a channel's strangers before anyone is enrolled.

Cosines are taken through `fisher`, after which strangers' scores have much the same shape under
any network. What differs is their centre and spread.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from app.fusion.curves import DEVIATES, follow, score_at
from app.fusion.samples import Floats
from models.curve import Curve
from models.pool import FLOOR_GALLERY, Channel

FLOOR_DEVIATE = -ndtri(0.01 / FLOOR_GALLERY)
"""A floor lets in one stranger in a hundred, in the gallery that it is stated for."""
TENFOLD = -ndtri(0.001 / FLOOR_GALLERY) - FLOOR_DEVIATE
CAUTIOUS_SPREAD = 0.14
"""SFace, dlib, OSNet and an Intel body network have from 0.09 to 0.15."""
FACE_TAIL, OTHER_TAIL = 0.008, 0.045
"""How much faster than a normal's the tail grows. Clothes have lookalikes far out, and faces few.
A face network of which not even a floor is known is given no such credit."""
MEASURED, GUESSED = 40.0, 20.0
"""What a spread is worth, in enrolled people: from a curve, and otherwise."""


def fisher(cosines: ArrayLike) -> Floats:
    return np.arctanh(np.maximum(np.minimum(cosines, 0.99999), -0.99999))


@dataclass(frozen=True)
class Reference:
    quality: Floats
    """(B,) of the sighting, rising."""
    centre: Floats
    """(B,)"""
    spread: Floats
    """(B,)"""
    shape: Floats
    """The curve of (score − centre) / spread."""
    worth: float

    @classmethod
    def of(cls, channel: Channel, observed: float | None) -> Self | None:
        """`observed` is the centre of the gallery's pairs, if any. None if nothing is known."""
        tail = FACE_TAIL if channel.shows == "face" and channel.floor is not None else OTHER_TAIL
        shape = DEVIATES * (1 + tail * (DEVIATES**2 - 1))
        if channel.curve is not None:
            return cls._measured(channel.curve)
        # Short vectors scatter widely even if they are random.
        centre, spread = observed, max(CAUTIOUS_SPREAD, 1 / math.sqrt(channel.dim))
        if channel.floor is not None:
            floor, height = float(fisher(channel.floor)), float(score_at(shape, FLOOR_DEVIATE))
            rise = float(fisher(channel.floor + channel.floor_rise) - floor) / TENFOLD
            if centre is None:
                centre = floor - height * spread
            else:
                # The curve reaches the floor, and climbs at least as fast as the floor does.
                spread = max((floor - centre) / height, rise, spread / 2)
        if centre is None:
            if channel.stranger_cosine is None:
                return None
            centre = float(fisher(channel.stranger_cosine))
        return cls(np.ones(1), np.array([centre]), np.array([spread]), shape, GUESSED)

    @classmethod
    def _measured(cls, curve: Curve) -> Self:
        deviates, rows = -ndtri(curve.rates), fisher(curve.cosines)
        evenly = ndtri((np.arange(1000) + 0.5) / 1000)
        drawn = np.array([follow(evenly, deviates, row) for row in rows])
        centre, spread = drawn.mean(axis=1), drawn.std(axis=1)
        known = ((rows - centre[:, None]) / spread[:, None]).mean(axis=0)
        shape = follow(DEVIATES, deviates, known)
        return cls(np.array(curve.qualities), centre, spread, shape, min(MEASURED, curve.people))

    def at(self, quality: Floats) -> tuple[Floats, Floats]:
        """The centre and spread for sightings of these qualities."""
        return (
            np.interp(quality, self.quality, self.centre),
            np.interp(quality, self.quality, self.spread),
        )
