"""YOLOX, of any size, as Megvii's exporter writes it. It finds the people in a whole picture."""

from pathlib import Path

import numpy as np

from models.detectors import grid
from models.detectors.people import Detection, PersonDetector
from models.devices import Device
from models.errors import SetupError
from models.geometry import bounds, box_between, intersection, rescale
from models.person import Image
from models.runtime import Array, Network, freed, loading

SURE, DOUBTFUL = 0.35, 0.1
SAME_PERSON = 0.45
"""Boxes that overlap by more are one person, found twice. It is the authors' value."""
GREY = 114
"""The padding that the network was trained with."""
USUAL_SIDE = 640
"""For a file that does not fix its own."""
OBJECT, PERSON = 4, 5
"""Columns of the output. A box comes before them, and COCO's other classes after."""
WHAT = "a YOLOX network with raw output"


class Yolox(PersonDetector):
    name = "yolox"
    pause = 0.0

    def __init__(self, weights: Path, device: Device, bgr: bool = True) -> None:
        self._bgr = bgr
        with loading(weights, WHAT):
            self._network = Network(weights, device)
            height, width = self._network.shape[2:]
            self._size = (height or USUAL_SIDE, width or USUAL_SIDE)
            self._predict(np.zeros((1, 1, 3), np.uint8))
        # Padding a 16:9 frame to a square would nearly double the work.
        fixed = self._network
        try:
            with loading(weights, WHAT):
                self._network = Network(freed(weights, 2, 3), device)
                self._predict(np.zeros((1, 1, 3), np.uint8))
        except SetupError:
            self._network = fixed

    def scan(self, image: Image) -> list[Detection]:
        scale = min(self._size[0] / image.shape[0], self._size[1] / image.shape[1])
        small = rescale(image, scale)
        places, rows = self._predict(small)
        scores = rows[:, OBJECT] * rows[:, PERSON]
        likely = np.flatnonzero(scores >= DOUBTFUL)
        boxes, scores = grid.boxes_at(places[likely], rows[likely]), scores[likely]
        boxes *= np.tile(np.divide(image.shape[1::-1], small.shape[1::-1]), 2)

        found = []
        for index in grid.best_of_overlapping(boxes, scores, SAME_PERSON):
            (left, top, width, height), score = boxes[index], float(scores[index])
            box = intersection(box_between(left, top, left + width, top + height), bounds(image))
            if box.area:
                found.append(Detection(box, score, score >= SURE))
        return found

    def _predict(self, small: Image) -> tuple[Array, Array]:
        """The cells, and the network's row for each."""
        height = self._network.shape[2] or grid.whole_cells(small.shape[0])
        width = self._network.shape[3] or grid.whole_cells(small.shape[1])
        rows = self._network.run(grid.planes(small, height, width, GREY, self._bgr))[0][0]
        places = grid.cells(height, width)
        if rows.ndim != 2 or len(rows) != len(places) or rows.shape[1] <= PERSON:
            raise ValueError(f"it gives {rows.shape}, not a box and scores for {len(places)} cells")
        return places, rows
