"""The first pass over a clip: the detector looks, but only when the scene has changed."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import bounds, corners, expanded, intersection, scaled, shrink_to
from models.person import Image
from models.sample import Box
from workers.video.background import Background, Glimpse, estimate_background
from workers.video.decoding import Clip, Frame

SKETCH_SIDE = 96
CHANGE = 24
"""Grey levels by which a pixel of the sketch must differ."""
NEWCOMER = 0.004
"""The share of the picture that must change away from the known people."""
MOVED = 0.25
"""The share of a known person's box that must change."""
CUT = 0.4
"""Consecutive frames that correlate less than this show different scenes."""
GLIMPSES = 32


@dataclass
class Survey:
    keyframes: dict[int, list[Box]] = field(default_factory=dict)
    """Where the detector saw people, in the pixels of `Frame.small`, by the frame's index."""
    cuts: set[int] = field(default_factory=set)
    background: Background | None = None


def survey_clip(clip: Clip, detect: Callable[[Frame], list[Box]], pause: float) -> Survey:
    """`detect` runs at most once in `pause` seconds."""
    survey = Survey()
    glimpses: list[Glimpse] = []
    stride = 1
    looked_at, people = -pause, list[Box]()
    previous = reference = None
    for index, frame in enumerate(clip.frames()):
        sketch = _sketch(frame.small)
        if previous is not None and _is_cut(previous, sketch):
            survey.cuts.add(index)
            reference = None
        previous = sketch
        if frame.time - looked_at < pause:
            continue
        factor = sketch.shape[1] / frame.small.shape[1]
        if reference is not None and not _has_changed(
            reference, sketch, [scaled(box, factor) for box in people]
        ):
            continue
        if glimpses and frame.small.shape != glimpses[0].image.shape:
            glimpses.clear()
        boxes = (intersection(box, bounds(frame.small)) for box in detect(frame))
        people = [box for box in boxes if min(box.width, box.height) >= 8]
        looked_at, reference = frame.time, sketch
        if len(survey.keyframes) % stride == 0:
            glimpses.append(Glimpse(frame.small, people))
        survey.keyframes[index] = people
        if len(glimpses) > GLIMPSES:
            glimpses, stride = glimpses[::2], 2 * stride
    survey.background = estimate_background(glimpses)
    return survey


def _sketch(image: Image) -> NDArray[np.float32]:
    return cv2.cvtColor(shrink_to(image, SKETCH_SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32)


def _is_cut(before: NDArray[np.float32], after: NDArray[np.float32]) -> bool:
    if before.shape != after.shape:
        return True
    a, b = before - before.mean(), after - after.mean()
    # The constant keeps the noise of a dark, empty scene from counting.
    return bool((a * b).mean() + 25 < CUT * (a.std() * b.std() + 25))


def _has_changed(
    before: NDArray[np.float32], after: NDArray[np.float32], people: list[Box]
) -> bool:
    difference = after - before
    changed = np.abs(difference - np.median(difference)) > CHANGE
    elsewhere = changed.copy()
    for box in people:
        left, top, right, bottom = np.maximum(corners(expanded(box, 0.1)), 0)
        if changed[top:bottom, left:right].sum() > MOVED * box.area:
            return True
        elsewhere[top:bottom, left:right] = False
    return bool(elsewhere.mean() > NEWCOMER)
