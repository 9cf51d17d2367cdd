"""Whether a face is covered. Neither test looks at colour, or at how light the skin is."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE, fit_similarity, warp
from models.person import Face, Image

SIDE, ZOOM = 96, 0.6
"""Faces are judged on an aligned picture of this side, with `TEMPLATE` at this scale."""
ORIGIN = np.array([47.5, 42]) - 56 * ZOOM
X, Y = (np.indices((SIDE, SIDE))[::-1] - ORIGIN[:, None, None]) / ZOOM
"""Where each of its pixels lies in `TEMPLATE`."""
HEAD = ((X - 56) / 42) ** 2 + ((Y - 62) / 56) ** 2 < 1
EYE_BAND = (abs(X - 56) < 36) & (abs(Y - 52.5) < 7.5)
EYE_SLIT = (abs(X - 56) < 30) & (abs(Y - 52) < 5)
NOSE_AND_MOUTH = (abs(X - 56) < 24) & (abs(Y - 80) < 18)
LENSES = [(abs(X - x) < 9) & (abs(Y - 54) < 7) for x in TEMPLATE[:2, 0]]
CHEEKS = [(abs(X - x) < 9) & (abs(Y - 73) < 6) for x in TEMPLATE[:2, 0]]

SKIN, BACKDROP = np.array([168, 129, 109], np.float32), 40
"""Every face is repainted in these, since the detector is less sure of a grey or dark one."""
USUAL_CONTRAST, GREATEST_GAIN = 0.3, 2.5
"""The spread of light about the eyes, over its mean. A paler face, as in infrared, is deepened."""
BEARD_DETAIL = 0.7
"""A bearded nose and mouth have this share of the eyes' fine contrast. Most cloth has less."""
DARK_LENS = 0.5
"""Through dark glasses, even the brighter parts of an eye have less of the cheek's light."""


def is_covered(face: Face, shows_face: Callable[[Image], bool]) -> bool:
    """`shows_face` asks a detector about a small picture.

    With its eyes painted over, a face is still found by its nose and mouth, bearded or not. Behind
    a mask, a scarf or a hand, nothing is left to find it by.
    """
    matrix = fit_similarity(face.landmarks, TEMPLATE * ZOOM + ORIGIN)
    grey = warp(face.image, matrix, SIDE, cv2.BORDER_REPLICATE).mean(axis=2, dtype=np.float32)
    if _has_dark_glasses(grey):
        return True
    eyeless = _painted_over(grey, EYE_BAND)
    # The detector's doubts about a face and about its mirror image are partly independent.
    if shows_face(eyeless) or shows_face(np.ascontiguousarray(eyeless[:, ::-1])):
        return False
    # A full beard hides the mouth too, so the detector is left more of the eyes to go by.
    return not (_may_be_bearded(grey) and shows_face(_painted_over(grey, EYE_SLIT)))


def _may_be_bearded(grey: NDArray[np.float32]) -> bool:
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 2)
    return bool(detail[NOSE_AND_MOUTH].std() >= BEARD_DETAIL * detail[EYE_BAND].std())


def _has_dark_glasses(grey: NDArray[np.float32]) -> bool:
    return all(
        np.percentile(grey[lens], 75) < DARK_LENS * np.median(grey[cheek])
        for lens, cheek in zip(LENSES, CHEEKS, strict=True)
    )


def _painted_over(grey: NDArray[np.float32], eyes: NDArray[np.bool_]) -> Image:
    band, head = _softened(eyes, 0.7), _softened(HEAD, 1.2)
    contrast = grey[EYE_BAND].std() / (grey[EYE_BAND].mean() + 1)
    gain = np.clip(USUAL_CONTRAST / max(contrast, 1e-3), 1, GREATEST_GAIN)
    shade = (grey[..., None] / (np.median(grey[NOSE_AND_MOUTH]) + 1)) ** gain
    painted = (shade * (1 - band) + band) * SKIN * head + BACKDROP * (1 - head)
    return np.clip(painted, 0, 255).astype(np.uint8)


def _softened(area: NDArray[np.bool_], sigma: float) -> NDArray[np.float32]:
    blurred = cv2.GaussianBlur(area.astype(np.float32), (0, 0), sigma)
    return np.asarray(blurred, np.float32)[..., None]
