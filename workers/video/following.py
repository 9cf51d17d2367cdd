"""Where the people are in the frames between the detector's looks.

The detector's boxes are carried along by optical flow. Before a fixed camera they are then fitted
to the foreground, which also shows a newcomer before the detector does.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import (
    bounds,
    box_between,
    corners,
    crop,
    intersection,
    iou,
    share_inside,
    shifted,
)
from models.person import Image
from models.sample import Box
from workers.video.background import Background, Blob, Mask, find_blobs

GRID = np.stack(np.meshgrid(np.linspace(0.3, 0.7, 4), np.linspace(0.15, 0.7, 6)), -1).reshape(-1, 2)
"""The points whose flow is followed, as shares of a box. They lie on the head and trunk."""
FLOW_ERROR = 2.0
"""Pixels by which a point may miss its start when followed back."""
LEAST_FILL = 0.08
"""A box with less foreground than this has been left."""
SMALLEST_NEWCOMER = 0.003


@dataclass(frozen=True, slots=True)
class Spot:
    """Someone, or something, in one frame."""

    box: Box
    is_person: bool
    """Whether it descends from one of the detector's boxes."""
    mask: Mask | None = None
    """The size of `box`. None if the outline is unknown, or shared with someone else."""


class Follower:
    def __init__(self, background: Background | None) -> None:
        self._background = background
        self._people: list[Box] = []
        self._moves: dict[Box, NDArray[np.floating]] = {}
        self._grey: NDArray[np.uint8] | None = None

    def step(self, image: Image, detected: list[Box] | None) -> list[Spot]:
        """`detected` is None in a frame at which the detector did not look."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.uint8, copy=False)
        carried = self._carry(grey)
        people = carried if detected is None else detected
        if self._background is None:
            spots = [Spot(box, True) for box in people]
        else:
            foreground = self._background.foreground(image, people, adapt=True)
            spots = _fit(people, foreground, self._background.known, trusted=detected is not None)
        self._people = [spot.box for spot in spots if spot.is_person]
        self._grey = grey
        return spots

    def forget(self) -> None:
        self._people = []

    def _carry(self, grey: NDArray[np.uint8]) -> list[Box]:
        if not self._people or self._grey is None or self._grey.shape != grey.shape:
            self._moves = {}
            return []
        starts = np.array([GRID * (b.width, b.height) + (b.x, b.y) for b in self._people])
        ends = _flow(self._grey, grey, starts)
        good = np.linalg.norm(_flow(grey, self._grey, ends) - starts, axis=-1) < FLOW_ERROR
        # Where two boxes overlap, the flow is that of whoever is in front.
        sides = np.array([corners(box) for box in self._people])
        points = starts[:, :, None]
        owners = ((points >= sides[:, :2]) & (points < sides[:, 2:])).all(axis=-1).sum(axis=-1)
        moves = {}
        for box, flows, own in zip(self._people, ends - starts, good & (owners == 1), strict=True):
            move = np.median(flows[own], axis=0) if own.sum() >= 3 else self._last_move(box)
            inside = intersection(shifted(box, *move), bounds(grey))
            if inside.area >= 0.5 * box.area and min(inside.width, inside.height) >= 8:
                moves[inside] = move
        self._moves = moves
        return list(moves)

    def _last_move(self, box: Box) -> NDArray[np.floating]:
        """Someone hidden is taken to go on as they went."""
        same = max(self._moves, key=lambda other: iou(box, other), default=None)
        return self._moves[same] if same and iou(box, same) > 0.3 else np.zeros(2)


def _flow(
    before: NDArray[np.uint8], after: NDArray[np.uint8], points: NDArray[np.floating]
) -> NDArray[np.floating]:
    """Where the points went. Those that were lost go far away."""
    start = points.reshape(-1, 1, 2).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(before, after, start, start.copy())
    return np.where(found.reshape(-1, 1, 1) > 0, end, -1e4).reshape(points.shape)


def _fit(people: Sequence[Box], foreground: Mask, known: Mask, trusted: bool) -> list[Spot]:
    blobs = find_blobs(foreground)
    owners = [[i for i, box in enumerate(people) if _belongs(blob, box)] for blob in blobs]
    spots = []
    for index, box in enumerate(people):
        hidden = 1 - crop(known, box).mean() / 255
        if not trusted and crop(foreground, box).mean() / 255 + hidden < LEAST_FILL:
            continue
        parts = [blob for blob, who in zip(blobs, owners, strict=True) if index in who]
        alone = all(len(who) == 1 for who in owners if index in who)
        whole = _join(parts) if parts and alone and hidden < 0.05 else None
        if whole and _is_same(whole.box, box, bounds(foreground), trusted):
            spots.append(Spot(whole.box, True, whole.mask))
        else:
            spots.append(Spot(box, True))
    return spots + [
        Spot(blob.box, False, blob.mask)
        for blob, who in zip(blobs, owners, strict=True)
        if not who and np.count_nonzero(blob.mask) >= SMALLEST_NEWCOMER * foreground.size
    ]


def is_whole(box: Box, frame: Box) -> bool:
    """The top does not count: a cut scalp changes an outline far less than cut legs do."""
    left, _, right, bottom = corners(box)
    return left > 1 and right < frame.width - 1 and bottom < frame.height - 1


def _is_same(blob: Box, person: Box, frame: Box, trusted: bool) -> bool:
    if trusted:
        return iou(blob, person) >= 0.7
    # Someone who is coming into the picture grows fast.
    return iou(blob, person) >= (0.6 if is_whole(blob, frame) else 0.25)


def _belongs(blob: Blob, person: Box) -> bool:
    return max(share_inside(blob.box, person), share_inside(person, blob.box)) >= 0.5


def _join(parts: Sequence[Blob]) -> Blob:
    sides = np.array([corners(part.box) for part in parts])
    box = box_between(*sides[:, :2].min(axis=0), *sides[:, 2:].max(axis=0))
    mask = np.zeros((box.height, box.width), np.uint8)
    for part in parts:
        crop(mask, shifted(part.box, -box.x, -box.y))[part.mask > 0] = 255
    return Blob(box, mask)
