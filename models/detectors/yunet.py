"""YuNet, a small face detector. Its output is read as OpenCV's `FaceDetectorYN` reads it."""

from pathlib import Path

import numpy as np

from models.detectors import grid
from models.devices import Device
from models.geometry import box_between
from models.person import Face, Image
from models.runtime import Array, loading, open_freed
from models.weights import find_file

REPO = "opencv/face_detection_yunet"
FILE = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
SURE, DOUBTFUL = 0.8, 0.7
SAME_FACE = 0.3
"""Boxes that overlap by more are one face, found twice."""


class YuNet:
    name = "yunet"
    smallest = 24

    def __init__(self, model_dir: Path | None, device: Device = "cpu") -> None:
        path = find_file(FILE, model_dir, REPO, SHA256)
        with loading(path, "YuNet"):
            self._network = open_freed(path, device, (2, 3))

    def detect(self, image: Image, doubtful: bool = False) -> list[Face]:
        height, width = map(grid.whole_cells, image.shape[:2])
        outputs = self._network.run(grid.planes(image, height, width, fill=0, bgr=True))
        named = dict(zip(self._network.outputs, outputs, strict=True))

        def rows(kind: str) -> Array:
            return np.concatenate([named[f"{kind}_{stride}"][0] for stride in grid.STRIDES])

        scores = np.sqrt(rows("cls").clip(0, 1) * rows("obj").clip(0, 1)).ravel()
        likely = np.flatnonzero(scores >= (DOUBTFUL if doubtful else SURE))
        if not likely.size:
            return []
        places = grid.cells(likely, height, width)
        boxes, scores = grid.boxes_at(places, rows("bbox")[likely]), scores[likely]
        points = (rows("kps")[likely].reshape(-1, 5, 2) + places[:, None, :2]) * places[:, None, 2:]
        return [
            Face(
                image,
                box_between(*boxes[i, :2], *boxes[i, :2] + boxes[i, 2:]),
                points[i],
                score=float(scores[i]),
            )
            for i in grid.best_of_overlapping(np.trunc(boxes), scores, SAME_FACE)
        ]
