"""YuNet, a small face detector that OpenCV runs."""

import threading
from pathlib import Path

import cv2

from models.geometry import box_between
from models.person import Face, Image
from models.weights import find_file

REPO = "opencv/face_detection_yunet"
FILE = "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
SURE, DOUBTFUL = 0.8, 0.7


class YuNet:
    name = "yunet"
    smallest = 24

    def __init__(self, model_dir: Path | None) -> None:
        path = find_file(FILE, model_dir, REPO, SHA256)
        # OpenCV 5 warns about a setting of its own each time it loads a network.
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._network = cv2.FaceDetectorYN.create(str(path), "", (320, 320), DOUBTFUL)
        self._lock = threading.Lock()

    def detect(self, image: Image, doubtful: bool = False) -> list[Face]:
        with self._lock:
            self._network.setInputSize((image.shape[1], image.shape[0]))
            _, rows = self._network.detect(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        return [
            Face(
                image,
                box_between(*row[:2], *(row[:2] + row[2:4])),
                row[4:14].reshape(5, 2),
                score=float(row[14]),
            )
            for row in ([] if rows is None else rows)
            if doubtful or row[14] >= SURE
        ]
