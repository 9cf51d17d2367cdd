"""What a fixed camera sees with nobody there, and the silhouettes that differ from it.

An adaptive model would absorb whoever stands still, and a plain median whoever stays for half of
the clip. This one is the median of what the detector found to be free of people.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import crop, expanded
from models.person import Image
from models.sample import Box

Mask = NDArray[np.uint8]
"""(height, width), 255 on what is in front."""

MOST_FOREGROUND = 0.25
"""With more than this share of the empty scene changed, the camera has moved."""
SHADOW, GLARE = 0.55, 1.3
"""Light alone scales a pixel's brightness by a factor between these."""
TRUNK_SHADOW = 0.82
"""Deep shadows lie on the floor. Higher up in a person's box, darker means grey clothes."""
TINT = 11.0
"""The change of colour, in levels, that light alone does not explain."""
SHADOW_TINT = 0.2
"""A shadow is lit by other lamps, and so may change colour by this share of its depth."""
NOISE = 20.0
ADAPTATION = 0.02
SMALLEST_BLOB = 0.001
"""As a share of the picture."""


@dataclass(frozen=True, slots=True)
class Glimpse:
    image: Image
    people: list[Box]


@dataclass(frozen=True, slots=True)
class Blob:
    box: Box
    mask: Mask
    """The size of `box`."""


class Background:
    def __init__(self, image: NDArray[np.float32], known: Mask) -> None:
        self._image = image
        self.known = known
        """255 where the empty scene was seen at least once."""

    def foreground(self, image: Image, people: Sequence[Box] = (), adapt: bool = False) -> Mask:
        """With `adapt`, it also learns slow changes of light, away from the people."""
        if image.shape != self._image.shape:
            return np.zeros(image.shape[:2], np.uint8)
        pixels, empty = self._exposed_alike(image), self._image
        # Light alone moves a colour along its own line. `light` is how far, `tint` how far off.
        along, power, empty_power = _dot(pixels, empty), _dot(pixels, pixels), _dot(empty, empty)
        light = along / (empty_power + 1)
        tint = power - light * along
        distance = power - 2 * along + empty_power
        tinted = tint > TINT**2 + SHADOW_TINT**2 * distance
        darker = light < SHADOW
        for box in people:
            trunk = Box(box.x, box.y, box.width, box.height * 3 // 5)
            crop(darker, trunk)[:] = crop(light, trunk) < TRUNK_SHADOW
        differs = (distance > NOISE**2) & (darker | (light > GLARE) | tinted)
        mask = cv2.medianBlur(differs.view(np.uint8) * self.known, 5)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc)
        if adapt:
            # Only what is plainly background: a shadow that was learnt would leave a ghost.
            same = (distance < NOISE**2).view(np.uint8)
            free = same & _free_of(people, image, margin=0.3)
            cv2.accumulateWeighted(pixels, self._image, ADAPTATION, free)
        return cast(Mask, mask)

    def _exposed_alike(self, image: Image) -> NDArray[np.float32]:
        """Cameras change their exposure and white balance when someone comes in."""
        pixels = image.astype(np.float32)
        known = self.known[::8, ::8] > 0
        if not known.any():
            return pixels
        gains = np.median(
            (self._image[::8, ::8][known] + 4) / (pixels[::8, ::8][known] + 4), axis=0
        )
        return cast(NDArray[np.float32], cv2.transform(pixels, np.diag(gains)))


def estimate_background(glimpses: Sequence[Glimpse]) -> Background | None:
    """None if the camera moves."""
    if not glimpses:
        return None
    free = np.stack([_free_of(g.people, g.image, margin=0.12) for g in glimpses]) > 0
    # Hidden pixels are given the top value, so that after sorting the seen ones come first.
    stack = np.stack([glimpse.image for glimpse in glimpses])
    stack[~free] = 255
    stack.sort(axis=0, kind="stable")
    seen = free.sum(axis=0)
    # Of two middle values the brighter is taken, since the other may be a shadow.
    middle = np.minimum(seen // 2, len(glimpses) - 1)[None, ..., None]
    image = np.take_along_axis(stack, middle, axis=0)[0].astype(np.float32)
    background = Background(image, np.where(seen > 0, np.uint8(255), np.uint8(0)))
    changed = [
        np.count_nonzero(background.foreground(glimpse.image)[where]) / max(where.sum(), 1)
        for glimpse, where in zip(glimpses, free, strict=True)
    ]
    return background if np.mean(changed) < MOST_FOREGROUND / 3 else None


def find_blobs(foreground: Mask) -> list[Blob]:
    outlines, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    blobs = []
    for outline in outlines:
        if cv2.contourArea(outline) >= SMALLEST_BLOB * foreground.size:
            box = Box(*cv2.boundingRect(outline))
            # Filling the outline mends the holes where clothes have the colour of the wall.
            mask = np.zeros((box.height, box.width), np.uint8)
            cv2.drawContours(mask, [outline], 0, (255,), cv2.FILLED, offset=(-box.x, -box.y))
            blobs.append(Blob(box, mask))
    return blobs


def _free_of(people: Sequence[Box], image: Image, margin: float) -> Mask:
    free = np.full(image.shape[:2], 255, np.uint8)
    for box in people:
        crop(free, expanded(box, margin))[:] = 0
    return free


def _dot(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    return (first * second) @ np.ones(3, np.float32)
