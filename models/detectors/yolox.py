"""YOLOX, of any size, as Megvii's exporter writes it. It finds the people in a whole picture."""

from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from models.detectors import grid
from models.detectors.people import Detection, PersonDetector
from models.devices import Device
from models.geometry import bounds, box_between, intersection, quick_rescale
from models.onnx_file import input_shape
from models.person import Image
from models.runtime import Array, Network, loading, open_flexible
from models.weights import find_file

REPO = "opencv/object_detection_yolox"
OPENCV_PREFIX = "object_detection_yolox"
FILE = f"{OPENCV_PREFIX}_2022nov.onnx"
SHA256 = "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"
SURE, DOUBTFUL = 0.35, 0.1
SAME_PERSON = 0.45
"""Boxes that overlap by more are one person, found twice. It is the authors' value."""
GREY = 114
"""The padding that the network was trained with."""
USUAL_SIDE = 640
"""For a file that does not fix its own."""
OBJECT, PERSON = 4, 5
"""Columns of the output. A box comes before them, and COCO's other classes after."""


class Yolox(PersonDetector):
    name = "yolox"
    pause = 0.0

    def __init__(self, weights: Path, device: Device, order: str | None = None) -> None:
        # Megvii's files take BGR, and the demo of OpenCV's feeds it RGB.
        self._bgr = order == "bgr" if order else not weights.name.startswith(OPENCV_PREFIX)
        with loading(weights, "a YOLOX network with raw output"):
            height, width = input_shape(weights)[2:]
            self._size = (height or USUAL_SIDE, width or USUAL_SIDE)
            # Padding a 16:9 frame to a square would nearly double the work.
            self._network = open_flexible(weights, device, (2, 3), self._check)

    def scan(self, image: Image) -> list[Detection]:
        small = quick_rescale(image, min(np.divide(self._size, image.shape[:2])))
        rows, size = self._predict(self._network, small)
        scores = rows[:, OBJECT] * rows[:, PERSON]
        likely = np.flatnonzero(scores >= DOUBTFUL)
        boxes, scores = grid.boxes_at(grid.cells(likely, *size), rows[likely]), scores[likely]
        boxes *= np.tile(np.divide(image.shape[1::-1], small.shape[1::-1]), 2)

        found = []
        for index in grid.best_of_overlapping(boxes, scores, SAME_PERSON):
            (left, top, width, height), score = boxes[index], float(scores[index])
            box = intersection(box_between(left, top, left + width, top + height), bounds(image))
            if box.area:
                found.append(Detection(box, score, score >= SURE))
        return found

    def _predict(self, network: Network, small: Image) -> tuple[Array, tuple[int, int]]:
        """A row for each cell, and the size to which the picture was padded."""
        height = network.shape[2] or grid.whole_cells(small.shape[0])
        width = network.shape[3] or grid.whole_cells(small.shape[1])
        return network.run(grid.planes(small, height, width, GREY, self._bgr))[0][0], (
            height,
            width,
        )

    def _check(self, network: Network) -> None:
        rows, size = self._predict(network, np.full((64, 96, 3), GREY, np.uint8))
        count = sum(grid.cell_counts(*size))
        if rows.ndim != 2 or len(rows) != count or rows.shape[1] <= PERSON:
            raise ValueError(f"it gives {rows.shape}, not a box and scores for {count} cells")
        # A raw centre is in cells, counted from its own. A decoded one is in pixels.
        if np.median(rows[:, 0]) > size[1] / 4:
            raise ValueError("its boxes are decoded. Export it without --decode_in_inference")


def find_weights(model_dir: Path | None) -> Path:
    """The model folder's smallest YOLOX file, which is the fastest, or else the hub's."""
    files = model_dir.glob("[!.]*") if model_dir else ()
    own = [path for path in files if fnmatch(path.name.lower(), "*yolox*.onnx") and path.is_file()]
    smallest = min(own, key=lambda path: (path.stat().st_size, path.name), default=None)
    if smallest is None or smallest.name == FILE:
        return find_file(FILE, model_dir, REPO, SHA256)
    return smallest
