"""What detectors share that predict a box at each cell of three grids: YOLOX and YuNet."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.person import Image
from models.runtime import Array

STRIDES = (8, 16, 32)
"""Pixels to a cell, in each grid."""


def whole_cells(side: int) -> int:
    """The side, rounded up so that every grid fits it."""
    return -(-side // STRIDES[-1]) * STRIDES[-1]


def planes(image: Image, height: int, width: int, fill: int, bgr: bool) -> NDArray[np.uint8]:
    """(1, 3, height, width): the picture at the top left, and `fill` around it."""
    canvas = np.full((1, 3, height, width), fill, np.uint8)
    canvas[0, :, : image.shape[0], : image.shape[1]] = cv2.split(image)[:: -1 if bgr else 1]
    return canvas


def cell_counts(height: int, width: int) -> list[int]:
    return [(height // stride) * (width // stride) for stride in STRIDES]


def cells(indices: NDArray[np.intp], height: int, width: int) -> Array:
    """(n, 3): the column, row and stride of the cells at these rows of a network's output."""
    starts = np.cumsum([0, *cell_counts(height, width)])
    grids = np.searchsorted(starts, indices, side="right") - 1
    strides = np.take(STRIDES, grids)
    rows, columns = np.divmod(indices - starts[grids], width // strides)
    return np.column_stack([columns, rows, strides]).astype(np.float32)


def boxes_at(places: Array, predicted: Array) -> Array:
    """(n, 4): left, top, width and height, from rows of `cells` and the four numbers of each."""
    size = np.exp(predicted[:, 2:4]) * places[:, 2:]
    return np.hstack([(predicted[:, :2] + places[:, :2]) * places[:, 2:] - size / 2, size])


def best_of_overlapping(boxes: NDArray[np.number], scores: Array, overlap: float) -> list[int]:
    """Indices, best first, leaving out each box that overlaps a better one by more than this."""
    return list(map(int, cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, overlap)))
