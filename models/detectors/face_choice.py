"""The first of the pool's face detectors that loads."""

from collections.abc import Sequence
from pathlib import Path

from models.detectors.faces import FaceDetector, FaceFinder
from models.detectors.yunet import YuNet
from models.devices import Device, NoGpu
from models.errors import SetupError


def choose_face_finder(
    choices: Sequence[str], model_dir: Path | None, device: Device
) -> FaceFinder:
    faults: list[str] = []
    for name in choices:
        try:
            detector = YuNet(model_dir, device) if name == "yunet" else _load_dlib(model_dir)
        except NoGpu:
            raise
        except SetupError as error:
            faults.append(f"{name} did not load: {error.detail}")
        else:
            note = " ".join([f"Faces are found by {name}.", *faults]) if faults else ""
            return FaceFinder(detector, note)
    raise SetupError("no_face_detector", " ".join(["There is no face detector.", *faults]))


def _load_dlib(model_dir: Path | None) -> FaceDetector:
    try:
        from models.detectors.dlib_hog import DlibHog
    except ImportError as error:
        raise SetupError("missing_package", f'{error}. Run: pip install ".[demo]"') from error
    return DlibHog(model_dir)
