"""Drawn people, on whom a body network shows how alike it finds strangers."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from models.person import Image
from models.sample import unit

FIGURES = 16


def stranger_cosine(encode: Callable[[Sequence[Image]], NDArray[np.floating]]) -> float | None:
    """The figures differ only in their clothes, so they are more alike than real people are."""
    vectors = encode([_figure(number) for number in range(FIGURES)])
    if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
        return None
    vectors = unit(vectors)
    cosines = (vectors @ vectors.T)[np.triu_indices(FIGURES, 1)]
    # Rounded, so that every machine says the same.
    return round(float(np.median(cosines)), 2)


def _figure(number: int) -> Image:
    # Steps that share no factor with 200 spread the colours, with no random generator to change.
    shirt, trousers = (20 + number * np.array([[37, 71, 113], [89, 53, 23]]) % 200).tolist()
    image = np.full((256, 128, 3), 128, np.uint8)
    for x in (48, 80):
        cv2.line(image, (x, 130), (x, 238), trousers, 24)
    cv2.rectangle(image, (28, 46), (100, 138), shirt, cv2.FILLED)
    cv2.ellipse(image, (64, 26), (15, 20), 0, 0, 360, (170, 130, 110), cv2.FILLED)
    return image
