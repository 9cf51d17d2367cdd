"""Night and other clothes, made from an ordinary crop. Neither is the real thing."""

import cv2
import numpy as np

from models.geometry import resize
from models.person import Image
from models.segmenter import Mask

NECK, WAIST, ANKLES, RIM = 0.17, 0.5, 0.9, 0.01
"""Shares of a standing person's height."""
FOLDS, DARK = 0.03, 20
"""Light and shade are kept up to this share of the height. Below this level they are noise."""
SWATCH_ACROSS = (0.38, 0.62)
SWATCH_DOWN = ((0.25, 0.45), (0.55, 0.72))
"""Where a crop nearly always shows cloth: on the chest, and on the thighs."""


def at_night(image: Image, rng: np.random.Generator) -> Image:
    """Grey, soft and grainy. In infrared a dye's colour says little of how bright it looks."""
    grey = image.astype(np.float32) @ rng.dirichlet([0.7] * 3).astype(np.float32) / 255
    grey = rng.uniform(0.7, 1.1) * grey ** rng.uniform(0.5, 1.2)
    soft = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.002, 0.008) * len(image))
    grey = soft + rng.normal(0, rng.uniform(0, 0.03), grey.shape)
    return np.repeat(np.clip(255 * grey, 0, 255).astype(np.uint8)[..., None], 3, axis=2)


def in_other_clothes(image: Image, person: Mask, top: Image, bottom: Image) -> Image:
    """From neck to ankles, the person is covered in the cloth that two other crops show."""
    height, width, _ = image.shape
    neck, waist, ankles = (round(share * height) for share in (NECK, WAIST, ANKLES))
    left, right = SWATCH_ACROSS
    # A rim of the old clothes would give them away.
    reach = np.ones((2 * round(RIM * height) + 1,) * 2, np.uint8)
    covered, dressed = cv2.dilate(person.astype(np.uint8), reach) > 0, image.copy()
    # Flat cloth would hide the arms and folds that real clothes show.
    grey = image.mean(axis=2, dtype=np.float32) + DARK
    shading = np.clip(grey / cv2.GaussianBlur(grey, (0, 0), FOLDS * height), 0.5, 1.5)
    for rows, donor, (start, end) in zip(
        (slice(neck, waist), slice(waist, ankles)), (top, bottom), SWATCH_DOWN, strict=True
    ):
        donor = resize(donor, 64, 128)
        swatch = donor[round(start * 128) : round(end * 128), round(left * 64) : round(right * 64)]
        cloth = resize(swatch, width, max(rows.stop - rows.start, 1))
        cloth = np.clip(cloth * shading[rows, :, None], 0, 255).astype(np.uint8)
        np.copyto(dressed[rows], cloth, where=covered[rows, :, None])
    return dressed
