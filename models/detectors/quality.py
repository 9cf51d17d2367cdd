"""How far a view of a face or a body can be trusted, from 0 to 1."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE, TEMPLATE_SIDE, fit_similarity, warp
from models.geometry import resize
from models.person import Image

TEMPLATE_FACE_WIDTH = 82
"""From cheek to cheek, in the pixels of `TEMPLATE`."""
COVERED = 0.4
"""What is left of a covered face's quality: too little to be learnt, or to overrule a body."""
PATCH = 80
"""Sharpness is judged on an aligned picture of this side, where a face is about 60 px wide."""


def face_quality(image: Image, landmarks: NDArray[np.float32]) -> float:
    """The product of size, sharpness and pose, so that any one of them can spoil a face."""
    matrix = fit_similarity(landmarks, TEMPLATE * PATCH / TEMPLATE_SIDE)
    patch = warp(image, matrix, PATCH, cv2.BORDER_REPLICATE)
    features = patch[PATCH * 3 // 8 : PATCH * 7 // 8, PATCH // 4 : PATCH * 3 // 4]
    size = _ramp(face_width(landmarks), 12, 64)
    sharpness = _ramp(_detail(features), 0.22, 0.45) ** 1.4
    pose = 1 - 0.7 * _ramp(_turn(landmarks), 0.25, 0.9)
    return round(size * sharpness * pose, 3)


def body_quality(image: Image) -> float:
    height, width = image.shape[:2]
    size = _ramp(height, 16, 128)
    sharpness = _ramp(_detail(resize(image, 48, 96)), 0.2, 0.36)
    whole = 0.5 + 0.5 * _ramp(height / width, 1.2, 2.0)
    return round(max(size * sharpness * whole, 0.01), 3)


def face_width(landmarks: NDArray[np.float32]) -> float:
    """In pixels. Detectors draw their boxes differently, but agree on landmarks."""
    return TEMPLATE_FACE_WIDTH * float(np.hypot(*fit_similarity(TEMPLATE, landmarks)[0, :2]))


def _detail(patch: Image) -> float:
    """Fine contrast over coarser contrast, which neither light nor complexion changes."""
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # The finest band is left out, since it holds mostly noise.
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.7, 1.4, 4.0))
    return float((fine - middle).std() / ((middle - coarse).std() + 0.2))


def _turn(landmarks: NDArray[np.float32]) -> float:
    """How far the nose is from the face's middle line, in distances between the eyes."""
    left, right, nose = landmarks[:3]
    across = right - left
    return abs(float((nose - (left + right) / 2) @ across)) / max(float(across @ across), 1e-6)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
