"""Telling a camera's night mode from its picture."""

import numpy as np

from models.person import Image
from models.sample import Modality

STEP = 8
COLOUR = 6.0
"""Levels by which a pixel is off the picture's one hue. Compression alone moves it by less."""
COLOURED_SHARE = 0.01
"""A logo or a printed clock may be in colour at night."""


def modality_of(image: Image) -> Modality:
    """Infrared pictures are grey, or of one tint, so all their pixels lie on one line in RGB."""
    pixels = image[::STEP, ::STEP].reshape(-1, 3).astype(np.float32)
    pixels -= pixels.mean(axis=0)
    across = np.linalg.eigh(pixels.T @ pixels)[1][:, :2]
    coloured = np.square(pixels @ across).sum(axis=1) > COLOUR**2
    return "rgb" if coloured.mean() > COLOURED_SHARE else "infrared"
