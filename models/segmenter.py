"""Which pixels of a whole-body crop are the person: MediaPipe's selfie segmenter."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.errors import SetupError
from models.geometry import resize
from models.person import Image
from models.weights import find_file

FILE = "selfie_segmentation.tflite"
SIDE = 256
ROOM = 1.25
"""The square that the network sees, as a multiple of the crop's longer side."""

Mask = NDArray[np.bool_]


class Segmenter:
    def __init__(self, name: str, model_dir: Path | None) -> None:
        self.file = find_file(name, model_dir)
        try:
            self._network = cv2.dnn.readNetFromTFLite(str(self.file))
            self.mask(np.zeros((2, 1, 3), np.uint8))
        except (cv2.error, ValueError) as error:
            raise SetupError(
                "bad_weights", f"Expected MediaPipe's {FILE}, but {self.file} does not run as it."
            ) from error

    def mask(self, crop: Image) -> Mask:
        """Of the crop's own height and width."""
        height, width, _ = crop.shape
        scale = SIDE / ROOM / max(height, width)
        tall, wide = max(round(height * scale), 1), max(round(width * scale), 1)
        top, left = (SIDE - tall) // 2, (SIDE - wide) // 2
        square = cv2.copyMakeBorder(
            resize(crop, wide, tall),
            top,
            SIDE - tall - top,
            left,
            SIDE - wide - left,
            cv2.BORDER_REPLICATE,
        )
        self._network.setInput(cv2.dnn.blobFromImage(square, 1 / 255))
        person = self._network.forward().reshape(SIDE, SIDE)[top : top + tall, left : left + wide]
        return cv2.resize(person, (width, height)) > 0.5
