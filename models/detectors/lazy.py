"""The person detector, loaded only once a picture needs it."""

import contextlib
import importlib.util
import logging
import threading
import time
from pathlib import Path

from models.detectors.people import PersonDetector
from models.devices import Device
from models.errors import SetupError
from models.weights import find_snapshot

DETR = "facebook/detr-resnet-50"
RETRY_AFTER = 300.0
NO_TORCH = (
    "People in whole frames and clips are found by their faces alone, since the person detector "
    'needs torch and transformers: pip install ".[torch]"'
)

log = logging.getLogger(__name__)


def torch_is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


class LazyPersonDetector:
    def __init__(self, model_dir: Path | None, device: Device) -> None:
        self._model_dir = model_dir
        self._device = device
        self._detector: PersonDetector | None = None
        self._next_try = 0.0
        self._lock = threading.Lock()

    def fetch(self) -> None:
        """Download the weights, so that the first whole frame does not wait for them."""
        if torch_is_installed():
            with contextlib.suppress(SetupError):
                find_snapshot(DETR, self._model_dir)

    def get(self) -> PersonDetector | None:
        """None if it cannot be had. People are then found by their faces."""
        with self._lock:
            if self._detector is None and time.monotonic() >= self._next_try:
                self._detector = self._load()
                self._next_try = time.monotonic() + RETRY_AFTER
            return self._detector

    def _load(self) -> PersonDetector | None:
        for file in sorted(self._model_dir.glob("*yolox*.onnx")) if self._model_dir else ():
            from models.detectors.yolox import Yolox

            return Yolox(file, self._device)
        if not torch_is_installed():
            return None
        try:
            folder = find_snapshot(DETR, self._model_dir)
            from models.detectors.detr import Detr

            return Detr(folder, self._device)
        except Exception as error:  # A damaged folder fails in many ways, and none is fatal.
            log.warning("People are found by their faces alone: %s", error)
            return None
