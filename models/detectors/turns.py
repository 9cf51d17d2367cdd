"""Quarter turns of a picture, and of what lies in it. They count anticlockwise, as NumPy's do."""

import math
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE, fit_similarity
from models.person import Face, Image
from models.sample import Box

OTHER_WAYS = (1, 2, 3)
ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def turned(image: Image, turns: int) -> Image:
    return cast(Image, cv2.rotate(image, ROTATIONS[turns])) if turns else image


def turned_box(box: Box, image: Image, turns: int) -> Box:
    """Where a box of `image` lies once that is turned. Negative turns go clockwise."""
    height, width = image.shape[:2]
    for _ in range(turns % 4):
        box = Box(box.y, width - box.x - box.width, box.height, box.width)
        height, width = width, height
    return box


def turned_points(points: NDArray[np.float32], image: Image, turns: int) -> NDArray[np.float32]:
    """Likewise for (n, 2) points."""
    height, width = image.shape[:2]
    for _ in range(turns % 4):
        points = np.column_stack([points[:, 1], width - 1 - points[:, 0]])
        height, width = width, height
    return points


def turns_to_upright(face: Face) -> int:
    """The turns of its picture that bring a face nearest to upright."""
    cosine, sine = fit_similarity(TEMPLATE, face.landmarks)[:, 0]
    return round(math.atan2(sine, cosine) / (math.pi / 2)) % 4
