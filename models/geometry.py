"""Boxes, crops and resizing."""

from typing import TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.person import Image
from models.sample import Box

Pixel = TypeVar("Pixel", bound=np.generic)


def box_between(left: float, top: float, right: float, bottom: float) -> Box:
    x, y = round(float(left)), round(float(top))
    return Box(x, y, max(round(float(right)) - x, 0), max(round(float(bottom)) - y, 0))


def corners(box: Box) -> tuple[int, int, int, int]:
    """Left, top, right, bottom."""
    return box.x, box.y, box.x + box.width, box.y + box.height


def centre(box: Box) -> tuple[float, float]:
    return box.x + box.width / 2, box.y + box.height / 2


def bounds(image: NDArray[np.generic]) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])


def scaled(box: Box, factor: float) -> Box:
    return box_between(*(side * factor for side in corners(box)))


def shifted(box: Box, dx: float, dy: float) -> Box:
    return Box(box.x + round(dx), box.y + round(dy), box.width, box.height)


def expanded(box: Box, share: float) -> Box:
    """The box with this share of its width and height added on each side."""
    left, top, right, bottom = corners(box)
    dx, dy = box.width * share, box.height * share
    return box_between(left - dx, top - dy, right + dx, bottom + dy)


def intersection(first: Box, second: Box) -> Box:
    a, b = corners(first), corners(second)
    return box_between(max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))


def share_inside(box: Box, other: Box) -> float:
    """How much of `box` lies within `other`."""
    return intersection(box, other).area / max(box.area, 1)


def iou(first: Box, second: Box) -> float:
    common = intersection(first, second).area
    return common / max(first.area + second.area - common, 1)


def crop(image: NDArray[Pixel], box: Box) -> NDArray[Pixel]:
    """A view of the part of the box that is in the image."""
    left, top, right, bottom = corners(intersection(box, bounds(image)))
    return image[top:bottom, left:right]


def resize(image: Image, width: int, height: int) -> Image:
    """Averages when shrinking, where plain interpolation would alias."""
    shrinks = width * height < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(image, (max(width, 1), max(height, 1)), interpolation=method))


def rescale(image: Image, factor: float) -> Image:
    return resize(image, round(image.shape[1] * factor), round(image.shape[0] * factor))


def quick_rescale(image: Image, factor: float) -> Image:
    """For detectors. It shrinks a frame several times sooner than `rescale`, and less evenly."""
    width, height = (max(round(side * factor), 1) for side in image.shape[1::-1])
    # Interpolation skips no pixel as long as one step does no more than halve.
    while image.shape[1] > 2 * width and image.shape[0] > 2 * height:
        image = cast(Image, cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)))
    return cast(Image, cv2.resize(image, (width, height)))


def shrink_to(image: Image, side: int) -> Image:
    """A copy whose longer side is at most `side`."""
    return rescale(image, min(side / max(image.shape[:2]), 1))
