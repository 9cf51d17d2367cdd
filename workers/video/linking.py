"""Linking the spots of consecutive frames into tracks, with Norfair."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from norfair import Detection, OptimizedKalmanFilterFactory, Tracker
from norfair.distances import Distance
from numpy.typing import NDArray

from models.geometry import box_between, corners, crop, expanded, iou
from models.person import Image
from models.sample import Box

PATIENCE = 1.5
"""Seconds for which a track outlives its last spot."""
LEAST_OVERLAP = 0.1
FURTHEST = 1.4
"""The most that lack of overlap and difference of colours, each 0..1, may add up to."""


class OverlapAndColour(Distance):
    """Overlap alone swaps two people who cross."""

    def __init__(self) -> None:
        self.colours: dict[int, NDArray[Any]] = {}
        """By track, as last seen with nobody else in the box."""

    def get_distances(self, objects: Sequence[Any], candidates: Any) -> NDArray[np.float64]:
        distances = np.full((len(candidates), len(objects)), 2 * FURTHEST)
        for column, track in enumerate(objects):
            last = track.last_detection
            colours = self.colours.get(track.id, last.embedding)
            places = (box_between(*track.estimate.ravel()), last.data[1])
            for row, spot in enumerate(candidates):
                overlap = max(iou(spot.data[1], place) for place in places)
                if overlap >= LEAST_OVERLAP:
                    unlike = cv2.compareHist(spot.embedding, colours, cv2.HISTCMP_HELLINGER)
                    distances[row, column] = 1 - overlap + unlike
        return distances


class Linker:
    def __init__(self, rate: float) -> None:
        self._tracker = Tracker(
            "iou",
            FURTHEST,
            hit_counter_max=max(round(PATIENCE * rate), 2),
            initialization_delay=0,
            filter_factory=OptimizedKalmanFilterFactory(Q=1.0),
            past_detections_length=0,
        )
        self._tracker.distance_function = self._distance = OverlapAndColour()

    def link(
        self, image: Image, boxes: Sequence[Box], crowded: Sequence[bool]
    ) -> dict[int, int | None]:
        """For each live track, the index of its box in this frame, or None if it has none."""
        frame = object()
        detections = [
            Detection(
                np.reshape(corners(box), (2, 2)).astype(np.float64),
                data=(frame, box, index),
                embedding=_colours(image, box),
            )
            for index, box in enumerate(boxes)
        ]
        links, colours = {}, {}
        for track in self._tracker.update(detections):
            assert track.id is not None
            last = track.last_detection
            seen_in, _, index = last.data
            links[track.id] = index if seen_in is frame else None
            colours[track.id] = self._distance.colours.get(track.id, last.embedding)
            if seen_in is frame and not crowded[index]:
                colours[track.id] = last.embedding
        self._distance.colours = colours
        return links


def _colours(image: Image, box: Box) -> NDArray[Any]:
    return cv2.calcHist(
        [crop(image, expanded(box, -0.2))], [0, 1, 2], None, [4] * 3, [0, 256] * 3
    ).ravel()
