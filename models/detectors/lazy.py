"""The first of the pool's person detectors that loads. DETR waits until a picture needs it."""

import importlib.util
import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from models.detectors import yolox
from models.detectors.people import PersonDetector
from models.devices import Device, NoGpu, check_device
from models.errors import SetupError
from models.pool_file import PersonDetectorName, YoloxSpec
from models.weights import find_file, find_snapshot, may_download

DETR = "facebook/detr-resnet-50"
RETRY_AFTER = 300.0
FACES_ALONE = "People in whole frames and clips are found by their faces alone."

log = logging.getLogger(__name__)


def torch_is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


class LazyPersonDetector:
    def __init__(
        self,
        choices: Sequence[PersonDetectorName],
        settings: YoloxSpec,
        model_dir: Path | None,
        device: Device,
    ) -> None:
        self.choices = choices
        self._settings = settings
        self._model_dir = model_dir
        self._device = device
        self._detector: PersonDetector | None = None
        self._lock = threading.Lock()
        self._next_try = 0.0
        self._used = ""
        self._faults: list[str] = []
        self._awaits_detr = False
        self._choose(defer=True)

    @property
    def note(self) -> str:
        """Which detector is used, and why no earlier one is. Empty if none is."""
        return " ".join([f"People are found by {self._used}.", *self._faults]) if self._used else ""

    @property
    def warning(self) -> str:
        """Empty unless a detector is wanted and none can be had."""
        return " ".join([FACES_ALONE, *self._faults]) if self.choices and not self._used else ""

    def fetch(self) -> None:
        """Download DETR if it is the one, so that the first whole frame does not wait for it."""
        if self._awaits_detr:
            find_snapshot(DETR, self._model_dir)

    def get(self) -> PersonDetector | None:
        """None if none is wanted or can be had. People are then found by their faces."""
        with self._lock:
            if self._detector is None and time.monotonic() >= self._next_try:
                self._choose(defer=False)
                if self._faults:
                    log.warning("%s", self.warning or self.note)
            return self._detector

    def _choose(self, defer: bool) -> None:
        self._used, self._faults, self._awaits_detr = "", [], False
        for name in self.choices:
            try:
                if name == "yolox":
                    self._load_yolox()
                else:
                    self._load_detr(defer)
                return
            except NoGpu:
                raise
            except SetupError as error:
                self._faults.append(f"{name} did not load: {error.detail}")
        self._next_try = time.monotonic() + RETRY_AFTER

    def _load_yolox(self) -> None:
        if self._settings.weights:
            weights = find_file(self._settings.weights, self._model_dir)
        else:
            weights = yolox.find_weights(self._model_dir)
        self._detector = yolox.Yolox(weights, self._device, self._settings.order)
        self._used = f"yolox ({weights.name})"

    def _load_detr(self, defer: bool) -> None:
        if not torch_is_installed():
            raise SetupError("missing_package", 'It needs torch. Run: pip install ".[torch]"')
        check_device(self._device, "torch")
        if defer:
            # Importing torch takes seconds and much memory, and many sites send only crops.
            if not may_download():
                find_snapshot(DETR, self._model_dir)
            self._awaits_detr, self._used = True, "detr"
            return
        folder = find_snapshot(DETR, self._model_dir)
        try:
            from models.detectors.detr import Detr

            self._detector, self._used = Detr(folder, self._device), "detr"
        except Exception as error:  # A damaged folder fails in many ways, and none is fatal.
            raise SetupError("bad_weights", f"{folder} does not hold DETR ({error}).") from error
