"""The part of a camera's picture that is watched."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import centre
from models.sample import Box


class Zone:
    def __init__(self, corners: Sequence[tuple[float, float]]) -> None:
        """A polygon, in shares of the picture's width and height."""
        self._corners = np.array(corners, np.float32)

    def holds(self, box: Box, picture: Box) -> bool:
        """By the middle of the box, since a close camera sees no feet."""
        x, y = centre(box)
        place = (x / picture.width, y / picture.height)
        return cv2.pointPolygonTest(self._corners, place, measureDist=False) >= 0

    def mask(self, picture: Box) -> NDArray[np.uint8]:
        """(height, width), 1 inside."""
        mask = np.zeros((picture.height, picture.width), np.uint8)
        corners = np.rint(self._corners * (picture.width, picture.height)).astype(np.int32)
        cv2.fillPoly(mask, [corners], (1,))
        return mask
