"""Turning and scaling a face so that its five landmarks sit where a network expects them."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from models.geometry import rescale
from models.person import Image

TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
"""The landmarks in the 112×112 picture that ArcFace, AdaFace and SFace share."""
TEMPLATE_SIDE = 112


def fit_similarity(source: ArrayLike, target: ArrayLike) -> NDArray[np.float64]:
    """The (2, 3) turn, scale and shift that takes (n, 2) points closest to `target`."""
    # As complex numbers, the map is z → az + b, and least squares has a closed form.
    z, w = (np.asarray(points, np.float64) @ [1, 1j] for points in (source, target))
    spread = z - z.mean()
    a = np.vdot(spread, w - w.mean()) / max(np.vdot(spread, spread).real, 1e-9)
    b = w.mean() - a * z.mean()
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def transform(points: ArrayLike, matrix: NDArray[np.number]) -> NDArray[np.float32]:
    return (np.asarray(points) @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)


def warp(image: Image, matrix: NDArray[np.float64], side: int, border: int) -> Image:
    """A square picture through `matrix`. `border` is the OpenCV rule for what lies outside."""
    scale = float(np.hypot(*matrix[0, :2]))
    if 0 < scale < 0.5:
        # Warping samples points, so a large face would alias unless it is averaged down first.
        small = rescale(image, scale * 1.5)
        step = np.array(image.shape[1::-1]) / small.shape[1::-1]
        shift = matrix[:, 2] + matrix[:, :2] @ ((step - 1) / 2)
        image, matrix = small, np.column_stack([matrix[:, :2] * step, shift])
    return cast(Image, cv2.warpAffine(image, matrix, (side, side), borderMode=border))


def align(image: Image, landmarks: ArrayLike, side: int = TEMPLATE_SIDE) -> Image:
    matrix = fit_similarity(landmarks, TEMPLATE * side / TEMPLATE_SIDE)
    return warp(image, matrix, side, cv2.BORDER_CONSTANT)
