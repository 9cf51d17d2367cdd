"""Brings masks to one size and place, and decides whether they show a walk."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from models.person import Missing

Walk = NDArray[np.uint8]
"""(frames, HEIGHT, WIDTH), 255 on the person, with soft edges."""

HEIGHT, WIDTH = 64, 44
PREPROCESSING = f"silhouettes {HEIGHT}x{WIDTH}, centred by mass, v1"
"""Part of every gait fingerprint. Change it when `normalise` changes."""

LEAST_HEIGHT = 16
LEAST_FRAMES = 12
FULL_QUALITY_FRAMES = 30
"""About one stride, at the usual frame rates."""
LEAST_LEG_MOTION = 0.015
LEGS = slice(HEIGHT * 5 // 8, HEIGHT)


def normalise(mask: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """Scale the person to the full height and centre their mass. None if nobody is there."""
    left, top, width, height = cv2.boundingRect((mask > 127).view(np.uint8))
    if height < LEAST_HEIGHT:
        return None
    # The margin keeps the soft edge of a mask that was already scaled down.
    person = mask[top : top + height, max(left - 1, 0) : left + width + 1]
    if height != HEIGHT:
        size = (max(round(person.shape[1] * HEIGHT / height), 1), HEIGHT)
        method = cv2.INTER_AREA if height > HEIGHT else cv2.INTER_LINEAR
        person = np.asarray(cv2.resize(person, size, interpolation=method), dtype=np.uint8)
    mass = person.sum(axis=0, dtype=np.int64).cumsum()
    start = int(mass.searchsorted(mass[-1] / 2)) - WIDTH // 2
    kept = person[:, max(start, 0) : start + WIDTH]
    frame = np.zeros((HEIGHT, WIDTH), dtype=np.uint8)
    frame[:, max(-start, 0) :][:, : kept.shape[1]] = kept
    return frame


def energy(walk: Walk) -> NDArray[np.float32]:
    """The gait energy image: (HEIGHT, WIDTH), the share of frames that cover each pixel."""
    return np.asarray(walk.mean(axis=0, dtype=np.float32) / 255, dtype=np.float32)


def leg_motion(walk: Walk) -> float:
    """How much the legs move, as a share of their area.

    This is the covariance of nearby frames. A ragged edge flickers anew in each frame, so it adds
    to the variance of someone who stands still, but not to this. One lag alone would miss the
    frame rate at which it is a quarter of a step.
    """
    legs = walk[:, LEGS].astype(np.float32) / 255
    mean = legs.mean(axis=0)
    legs -= mean
    covariances = (np.vdot(legs[lag:], legs[:-lag]) / (len(walk) - lag) for lag in (1, 2, 3))
    return float(max(map(abs, covariances)) / max(mean.sum(), 1))


def prepare_walk(masks: Sequence[NDArray[np.uint8]]) -> Walk | Missing:
    """Normalise consecutive masks of any sizes, or say why they show no gait."""
    frames = [frame for mask in masks if (frame := normalise(mask)) is not None]
    if not frames:
        return "no_silhouettes"
    if len(frames) < LEAST_FRAMES:
        return "track_too_short"
    walk = np.stack(frames)
    if leg_motion(walk) < LEAST_LEG_MOTION:
        return "not_walking"
    return walk


def walk_quality(walk: Walk) -> float:
    return min(len(walk) / FULL_QUALITY_FRAMES, 1.0)
