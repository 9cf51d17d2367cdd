"""What a fixed camera sees with nobody there, and the silhouettes that differ from it.

The usual adaptive models absorb whoever stands still. This one learns only where the detector
found nobody, and where the picture was the same in two looks running.
"""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import crop, expanded, shrink_to
from models.person import Image
from models.sample import Box

Mask = NDArray[np.uint8]
"""(height, width), 255 on what is in front."""
Pixels = NDArray[np.float32]

MOST_UNSTEADY = 0.25
"""With more than this share of the empty scene changed, the camera has moved."""
LEAST_KNOWN = 0.9
"""The share of a person's box behind which the scene must have been seen."""
MARGIN = 0.12
"""Around a box: room for a hand or a foot that the detector cut off."""
SILHOUETTE_SIDE = 128
SHORTEST = 0.6
"""A silhouette of less than this share of its box's height is a scrap."""
SCRAP = 0.1
"""Blobs of less than this share of the largest one's area are not part of the person."""

SHADOW, GLARE = 0.55, 1.3
"""Light alone scales a pixel's brightness by a factor between these."""
TRUNK_SHADOW = 0.82
"""Deep shadows lie on the floor. Higher up in a person's box, darker means grey clothes."""
TINT = 11.0
"""The change of colour, in levels, that light alone does not explain."""
SHADOW_TINT = 0.2
"""A shadow is lit by other lamps, and so may change colour by this share of its depth."""
NOISE = 20


class Background:
    def __init__(self, image: Image, people: Sequence[Box]) -> None:
        self._last, self._scene = image, image.copy()
        self._known = _free_of(people, image)

    def learn(self, image: Image, people: Sequence[Box]) -> None:
        free = _free_of(people, image)
        difference = cv2.cvtColor(cv2.absdiff(image, self._last), cv2.COLOR_RGB2GRAY)
        steady = free & (difference < NOISE / 2).view(np.uint8)
        if np.count_nonzero(steady) < (1 - MOST_UNSTEADY) * np.count_nonzero(free):
            self._known[:] = 0
        else:
            # What is hidden now must follow the exposure of what is learnt now.
            gains = self._gains(image)
            if np.abs(gains - 1).max() > 0.01:
                self._scene = cast(Image, cv2.transform(self._scene, np.diag(1 / gains)))
            cv2.copyTo(image, steady, self._scene)
            self._known |= steady
        self._last = image

    def silhouettes(self, image: Image, people: Sequence[Box]) -> list[Mask | None]:
        """Each cut to its outline. None where the scene is unknown, or nobody stands out."""
        gains = self._gains(image).astype(np.float32)
        return [self._silhouette(image, box, gains) for box in people]

    def _silhouette(self, image: Image, box: Box, gains: Pixels) -> Mask | None:
        if np.count_nonzero(crop(self._known, box)) < LEAST_KNOWN * box.area:
            return None
        region = expanded(box, MARGIN)
        pixels, empty, known = (
            shrink_to(crop(each, region), SILHOUETTE_SIDE)
            for each in (image, self._scene, self._known)
        )
        mask = _outline(_differs(pixels * gains, empty.astype(np.float32)) & known)
        return mask if mask is not None and len(mask) >= SHORTEST * len(pixels) else None

    def _gains(self, image: Image) -> NDArray[np.float64]:
        """Cameras change their exposure and white balance when someone comes in."""
        known = self._known[::16, ::16] > 0
        if not known.any():
            return np.ones(3)
        scene, now = (each[::16, ::16][known] + 4.0 for each in (self._scene, image))
        return np.asarray(np.median(scene / now, axis=0))


def _differs(pixels: Pixels, empty: Pixels) -> Mask:
    # Light alone moves a colour along its own line. `light` is how far, `tint` how far off.
    along, power, empty_power = _dot(pixels, empty), _dot(pixels, pixels), _dot(empty, empty)
    light = along / (empty_power + 1)
    tint = power - light * along
    distance = power - 2 * along + empty_power
    tinted = tint > TINT**2 + SHADOW_TINT**2 * distance
    darker = light < SHADOW
    trunk = len(light) * 3 // 5
    darker[:trunk] = light[:trunk] < TRUNK_SHADOW
    return ((distance > NOISE**2) & (darker | (light > GLARE) | tinted)).view(np.uint8)


def _outline(differs: Mask) -> Mask | None:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
    closed = cv2.morphologyEx(cv2.medianBlur(differs, 3), cv2.MORPH_CLOSE, disc)
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    least = SCRAP * max(map(cv2.contourArea, outlines))
    # Filling the outlines mends the holes where clothes have the colour of the wall.
    mask = np.zeros_like(differs)
    cv2.drawContours(mask, [o for o in outlines if cv2.contourArea(o) >= least], -1, (255,), -1)
    return crop(mask, Box(*cv2.boundingRect(mask)))


def _free_of(people: Sequence[Box], image: Image) -> Mask:
    free = np.ones(image.shape[:2], np.uint8)
    for box in people:
        crop(free, expanded(box, MARGIN))[:] = 0
    return free


def _dot(first: Pixels, second: Pixels) -> Pixels:
    return (first * second) @ np.ones(3, np.float32)
