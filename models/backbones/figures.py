"""Drawn people, on whom a network is tried as it loads."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE, TEMPLATE_SIDE
from models.person import Face, Image, Person
from models.sample import Box, unit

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


def unlike_people() -> list[Person]:
    """Three who share nothing in face, clothes, background or walk."""
    return [
        Person([_face(*face)], [_figure(*figure)], _walk(*walk))
        for face, figure, walk in (
            (((240, 200, 180), (225, 190, 90), 30, False), (1, 235), (3, 6, 30)),
            (((95, 60, 45), (15, 15, 15), 46, True), (6, 25), (14, 14, 46)),
            (((200, 140, 100), (150, 40, 20), 38, True), (11, 128), (8, 24, 36)),
        )
    ]


def _figure(number: int, background: int = 128) -> Image:
    # Steps that share no factor with 200 spread the colours, with no random generator to change.
    shirt, trousers = (20 + number * np.array([[37, 71, 113], [89, 53, 23]]) % 200).tolist()
    image = np.full((256, 128, 3), background, np.uint8)
    for x in (48, 80):
        cv2.line(image, (x, 130), (x, 238), trousers, 24)
    cv2.rectangle(image, (28, 46), (100, 138), shirt, cv2.FILLED)
    cv2.ellipse(image, (64, 26), (15, 20), 0, 0, 360, (170, 130, 110), cv2.FILLED)
    return image


def _face(skin: Sequence[int], hair: Sequence[int], half_width: int, heavy: bool) -> Face:
    image = np.full((TEMPLATE_SIDE, TEMPLATE_SIDE, 3), np.subtract(255, hair), np.uint8)
    cv2.ellipse(image, (56, 45), (half_width + 8, 48), 0, 0, 360, hair, cv2.FILLED)
    cv2.ellipse(image, (56, 66), (half_width, 46), 0, 0, 360, skin, cv2.FILLED)
    *eyes, nose, left, right = TEMPLATE.round().astype(int).tolist()
    weight = 5 if heavy else 1
    for x, y in eyes:
        cv2.ellipse(image, (x, y), (8, 4), 0, 0, 360, (250, 250, 250), cv2.FILLED)
        cv2.circle(image, (x, y), 3, (30, 30, 50), cv2.FILLED)
        cv2.line(image, (x - 8, y - half_width // 4), (x + 8, y - half_width // 4), hair, weight)
    cv2.ellipse(image, nose, (half_width // 5, 4), 0, 0, 180, (60, 30, 20), 2)
    cv2.line(image, left, right, (150, 50, 60), weight + 1)
    return Face(image, Box(0, 0, TEMPLATE_SIDE, TEMPLATE_SIDE), TEMPLATE, quality=1.0)


def _walk(half_width: int, stride: int, hip: int) -> list[NDArray[np.uint8]]:
    masks = [np.zeros((64, 64), np.uint8) for _ in range(16)]
    for frame, mask in enumerate(masks):
        foot = round(stride * np.sin(np.pi * frame / len(masks)))
        cv2.circle(mask, (32, 5), 5, 255, cv2.FILLED)
        cv2.rectangle(mask, (32 - half_width, 10), (32 + half_width, hip), 255, cv2.FILLED)
        for x in (32 - foot, 32 + foot):
            cv2.line(mask, (32, hip), (x, 63), 255, 4)
    return masks
