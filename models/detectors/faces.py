"""Finding faces of any size, whichever detector is at hand."""

from pathlib import Path
from typing import Protocol, cast

import cv2
import numpy as np

from models.alignment import transform
from models.detectors.quality import face_quality, face_width
from models.detectors.yunet import YuNet
from models.errors import SetupError
from models.geometry import (
    bounds,
    box_between,
    centre,
    crop,
    expanded,
    intersection,
    rescale,
    scaled,
    share_inside,
    shifted,
)
from models.person import Face, Image
from models.sample import Box

SMALLEST_FACE = 14
"""Pixels across. Anything less says nothing about who it is."""
LARGEST_SCAN = 1600
CLOSE_UP = 200
"""The longer side of the picture in which a face that fills the frame is sought."""
TILTS = (0, -25, 25)
CONTEXT = 0.8
"""The share of a face's size that is kept on each side of it, for alignment."""


class FaceDetector(Protocol):
    name: str
    smallest: int
    """The width in pixels from which it finds a face reliably."""

    def detect(self, image: Image, doubtful: bool = False) -> list[Face]:
        """With `doubtful`, weaker evidence is enough."""


class FaceFinder:
    def __init__(self, detector: FaceDetector, note: str = "") -> None:
        self.detector = detector
        self.note = note
        """Why this detector was taken, if it was not the first choice."""

    def find(self, image: Image, region: Box | None = None, share: float = 0.1) -> list[Face]:
        """The faces in a region, largest first, down to `share` of its longer side across."""
        region = intersection(region or bounds(image), bounds(image))
        if min(region.width, region.height) < SMALLEST_FACE:
            return []
        side = max(region.width, region.height)
        wanted = max(side * share, 1.5 * SMALLEST_FACE)
        # Enlarging is only for faces that the detector would miss; shrinking only saves time.
        scale = max(self.detector.smallest / wanted, min(320 / side, 1))
        return self._scan(image, region, min(scale, LARGEST_SCAN / side), margin=0.03)

    def find_close_up(self, image: Image, region: Box | None = None) -> list[Face]:
        """A face that fills the region. Detectors miss those unless there is a margin."""
        region = intersection(region or bounds(image), bounds(image))
        if min(region.width, region.height) < SMALLEST_FACE:
            return []
        scale = CLOSE_UP * 0.7 / max(region.width, region.height)
        for doubtful in (False, True):
            for tilt in TILTS:
                faces = self._scan(image, region, scale, 0.25, tilt, doubtful)
                if faces and faces[0].box.width >= 0.33 * min(region.width, region.height):
                    return faces[:1]
        return []

    def _scan(
        self,
        image: Image,
        region: Box,
        scale: float,
        margin: float,
        tilt: float = 0,
        doubtful: bool = False,
    ) -> list[Face]:
        view = rescale(crop(image, region), scale)
        pad = max(round(margin * max(view.shape[:2])), 16)
        size = (view.shape[1] + 2 * pad, view.shape[0] + 2 * pad)
        forth = cv2.getRotationMatrix2D(centre(bounds(view)), tilt, 1)
        forth[:, 2] += pad
        view = cast(Image, cv2.warpAffine(view, forth, size, borderMode=cv2.BORDER_REPLICATE))
        back = cv2.invertAffineTransform(forth).astype(np.float64) / scale
        back[:, 2] += np.array([region.x, region.y]) + (1 / scale - 1) / 2

        faces = []
        for found in self.detector.detect(view, doubtful):
            box = scaled(found.box, 1 / scale)
            x, y = transform(centre(found.box), back)
            box = shifted(box, x - centre(box)[0], y - centre(box)[1])
            landmarks = transform(found.landmarks, back)
            if share_inside(box, region) >= 0.4 and face_width(landmarks) >= SMALLEST_FACE:
                close = cut_out(Face(image, box, landmarks))
                faces.append(
                    Face(image, box, landmarks, face_quality(close.image, close.landmarks))
                )
        return sorted(faces, key=lambda face: -face.box.area)


def load_face_finder(model_dir: Path | None) -> FaceFinder:
    """YuNet, or else dlib's detector."""
    try:
        return FaceFinder(YuNet(model_dir))
    except SetupError as error:
        why = error.detail
    try:
        from models.detectors.dlib_hog import DlibHog

        return FaceFinder(DlibHog(model_dir), note=f"Faces are found by dlib, as {why}")
    except (ImportError, SetupError) as error:
        raise SetupError(
            "no_face_detector",
            f'There is no face detector: {why} Or, to use dlib: pip install ".[demo]"',
        ) from error


def cut_out(face: Face) -> Face:
    """The same face on a small picture of its own, so that its frame need not be kept."""
    region = intersection(expanded(face.box, CONTEXT), bounds(face.image))
    scale = min(256 / max(face.box.width, 1), 1)
    box = scaled(shifted(face.box, -region.x, -region.y), scale)
    landmarks = (face.landmarks - (region.x, region.y) + 0.5) * scale - 0.5
    picture = rescale(crop(face.image, region), scale)
    return Face(picture, box, landmarks.astype(np.float32), face.quality)


def head_region(person: Box) -> Box:
    """The part of a person's box in which to look for their face."""
    width = person.width
    height = min(max(person.height / 3, width * 0.9), person.height)
    left, top = person.x - width / 10, person.y - height / 10
    return box_between(left, top, left + width * 1.2, top + height * 1.2)
