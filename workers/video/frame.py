"""One decoded frame of a clip or a camera. Each size of it is made only when it is asked for."""

from fractions import Fraction
from functools import cached_property
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from models.person import Image

WORKING_SIDE = 640
GLANCE_SIDE = 160
WIDEST_PIXEL = 4
"""A pixel that is said to be this many times as wide as high, or the reverse, is a mistake."""


def pixel_aspect(stated: Fraction | None) -> float:
    aspect = float(stated or 1)
    return aspect if 1 / WIDEST_PIXEL < aspect < WIDEST_PIXEL else 1.0


class Frame:
    def __init__(self, source: av.VideoFrame, time: float, aspect: float = 1.0) -> None:
        """`aspect` is the width of a stored pixel over its height."""
        self.time = time
        """Seconds. They rise from one frame to the next."""
        self._source = source
        self.size = (round(source.width * aspect), source.height)
        """Width and height, with square pixels, before any turning."""
        self.scale = max(max(self.size) / WORKING_SIDE, 1.0)
        """Pixels of `full` for each of `small`, along a side."""

    @cached_property
    def full(self) -> Image:
        """Upright, with square pixels."""
        return self._upright(1, "rgb24")

    @cached_property
    def small(self) -> Image:
        """For finding and following people."""
        return self.full if self.scale == 1 else self._upright(self.scale, "rgb24")

    @cached_property
    def glance(self) -> NDArray[np.uint8]:
        """(height, width), grey and tiny, for noticing motion."""
        return self._upright(max(self.size) / GLANCE_SIDE, "gray")

    def _upright(self, scale: float, form: str) -> NDArray[np.uint8]:
        width, height = (max(round(side / scale), 1) for side in self.size)
        pixels = self._source.to_ndarray(
            format=form, width=width, height=height, interpolation="AREA", threads=1
        )
        # Phones store every clip as landscape, and note how to turn it.
        return cast(
            Image, np.ascontiguousarray(np.rot90(pixels, round(self._source.rotation / 90)))
        )
