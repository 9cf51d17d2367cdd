"""What someone's clothes look like, for telling apart the few people who are in one picture.

It takes no network, so it costs little and works with any pool. It never names anyone.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import box_between, crop, resize
from models.person import Image
from models.sample import Box

Colours = NDArray[np.float32]
"""(STRIPES, 3, LEVELS): for each stripe of the body and each of L, a and b, a histogram."""

STRIPES, LEVELS = 4, 16
WIDTH, STRIPE_HEIGHT = 12, 8
# Few clothes are vivid, so the levels of a and b lie close to grey.
LOWEST, SPAN = np.array([0, 96, 96], np.float32), np.array([255, 64, 64], np.float32)


def colours_of(image: Image, box: Box) -> Colours:
    # The sides of a box are mostly the scene behind.
    side = box.width / 5
    middle = box_between(box.x + side, box.y, box.x + box.width - side + 1, box.y + box.height)
    pixels = resize(crop(image, middle), WIDTH, STRIPES * STRIPE_HEIGHT)
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).reshape(STRIPES, -1, 3)
    levels = np.clip((lab - LOWEST) / SPAN, 0, 1) * (LEVELS - 1)
    # Each pixel is shared between its two nearest levels, so a slight change of light is slight.
    shares = np.maximum(1 - np.abs(levels[..., None] - np.arange(LEVELS, dtype=np.float32)), 0)
    return np.asarray(shares.mean(axis=1), np.float32)


def unlikeness(first: Colours, second: Colours) -> float:
    """The mean Hellinger distance, from 0 to 1."""
    return float(np.sqrt(np.maximum(1 - np.sqrt(first * second).sum(axis=-1), 0)).mean())
