"""dlib's HOG face detector, for sites that cannot get YuNet. It sees faces from the front only."""

import math
import threading
from pathlib import Path

import dlib
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE, fit_similarity, transform
from models.dlib_files import LANDMARKS, find_dlib_file
from models.geometry import box_between, corners
from models.person import Face, Image
from models.sample import Box

SURE, DOUBTFUL = 0.0, -0.4
NOSE_BASE = (56.0, 78.5)
"""Where the underside of the nose lies in `TEMPLATE`, which itself marks the tip."""


class Landmarker:
    def __init__(self, model_dir: Path | None) -> None:
        self._predictor = dlib.shape_predictor(str(find_dlib_file(LANDMARKS, model_dir)))

    def locate(self, image: Image, box: Box) -> NDArray[np.float64]:
        """(5, 2): the outer and inner corner of the right eye, then the left, then the nose."""
        shape = self._predictor(np.ascontiguousarray(image), dlib.rectangle(*corners(box)))
        return np.array([(point.x, point.y) for point in shape.parts()], np.float64)


class DlibHog:
    name = "dlib"
    smallest = 72

    def __init__(self, model_dir: Path | None) -> None:
        self._landmarker = Landmarker(model_dir)
        self._detector = dlib.get_frontal_face_detector()
        self._lock = threading.Lock()

    def detect(self, image: Image, doubtful: bool = False) -> list[Face]:
        image = np.ascontiguousarray(image)
        with self._lock:
            found, margins, _ = self._detector.run(image, 0, DOUBTFUL if doubtful else SURE)
        boxes = [box_between(r.left(), r.top(), r.right(), r.bottom()) for r in found]
        return [
            Face(image, box, self._landmarks(image, box), score=1 / (1 + math.exp(-4 * lead)))
            for box, lead in zip(boxes, margins, strict=True)
        ]

    def _landmarks(self, image: Image, box: Box) -> NDArray[np.float32]:
        points = self._landmarker.locate(image, box)
        seen = np.array([points[2:4].mean(axis=0), points[:2].mean(axis=0), points[4]])
        # dlib does not mark the mouth, so it goes where the eyes and nose suggest.
        landmarks = transform(TEMPLATE, fit_similarity([*TEMPLATE[:2], NOSE_BASE], seen))
        landmarks[2] = seen[2] + 0.25 * (seen[:2].mean(axis=0) - seen[2])
        landmarks[:2] = seen[:2]
        return landmarks
