"""Finding faces of any size and any way up, whichever detector is at hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self, cast

import cv2
import numpy as np

from models.alignment import transform
from models.detectors.covers import is_covered
from models.detectors.quality import COVERED, face_quality, face_width
from models.detectors.turns import turned, turned_box, turned_points, turns_to_upright
from models.geometry import (
    bounds,
    box_between,
    centre,
    crop,
    expanded,
    intersection,
    iou,
    quick_rescale,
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
NARROW, WIDE = 0.03, 0.25
"""Margins around a scan, as shares of its longer side: the usual one, and a close-up's."""
TURNED_SCAN = 480
"""The longer side of the three scans for turned faces, which even an empty frame pays for."""
QUICK_FACE = 48
"""Pixels. Looks that only decide what to do next stop here, so that they enlarge little."""
FILLED_SHAPE = 1.6
"""No face fills a picture that is this many times as long as wide."""

CERTAIN = 0.92
"""YuNet gives this score to most upright faces. A turned one stays below it."""
SURE = 0.89
"""The score that it takes to call a face turned. Most faces are upright, so doubt favours that."""
LIKELY = 0.7
"""With its eyes painted over, a bare face keeps this score."""
SECOND_LOOK = 48
"""The length in pixels at which a face in doubt is tried each way up."""
SAME_PLACE = 0.3
LEGIBLE = 0.2
"""Below this quality, a bare face shows no more of a nose and a mouth than a covered one."""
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
        view = _View.of(image, region, self.scale_for(region, share))
        return self._judge(self._scan(view, NARROW), region)

    def scale_for(self, region: Box, share: float) -> float:
        side = max(region.width, region.height)
        wanted = max(side * share, 1.5 * SMALLEST_FACE)
        # Enlarging is only for faces that the detector would miss; shrinking only saves time.
        scale = max(self.detector.smallest / wanted, min(320 / side, 1))
        return min(scale, LARGEST_SCAN / side)

    def find_close_up(self, image: Image, region: Box | None = None) -> list[Face]:
        """A face that fills the region. Detectors miss those unless there is a margin."""
        region = intersection(region or bounds(image), bounds(image))
        if min(region.width, region.height) < SMALLEST_FACE:
            return []
        rough = _View.roughly(image, region, _close_up_scale(region))
        hopeful = [tilt for tilt in TILTS if self._scan(rough, WIDE, tilt, doubtful=True)]
        if not hopeful:
            return []
        view = _View.of(image, region, rough.scale)
        for doubtful in (False, True):
            for tilt in hopeful:
                faces = self._judge(self._scan(view, WIDE, tilt, doubtful), region)
                if faces and _fills(faces[0], region):
                    return faces[:1]
        return []

    def find_turned(self, image: Image, region: Box, ways: Sequence[int]) -> list[Face]:
        """Faces that are sideways or upside down, which an upright scan may pass over."""
        region = intersection(region, bounds(image))
        if min(region.width, region.height) < SMALLEST_FACE:
            return []
        short, long = sorted((region.width, region.height))
        scale = min(TURNED_SCAN / long, max(self.detector.smallest / QUICK_FACE, 1))
        looks = [(_View.roughly(image, region, scale), NARROW)]
        if long < FILLED_SHAPE * short:
            looks.append((_View.roughly(image, region, _close_up_scale(region)), WIDE))
        for view, margin in looks:
            found = [f for way in ways for f in self._scan(view, margin, doubtful=True, turns=way)]
            if faces := list(filter(self._is_surely_turned, self._judge(found, region))):
                return _distinct(faces)
        return []

    def _scan(
        self, view: "_View", margin: float, tilt: float = 0, doubtful: bool = False, turns: int = 0
    ) -> list[Face]:
        """What the detector reports, in the pixels of the whole picture."""
        pixels, scale = view.pixels, view.scale
        pad = max(round(margin * max(pixels.shape[:2])), 16)
        forth = cv2.getRotationMatrix2D(centre(bounds(pixels)), tilt, 1)
        forth[:, 2] += pad
        if tilt:
            size = (pixels.shape[1] + 2 * pad, pixels.shape[0] + 2 * pad)
            padded = cv2.warpAffine(pixels, forth, size, borderMode=cv2.BORDER_REPLICATE)
        else:
            padded = cv2.copyMakeBorder(pixels, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        back = cv2.invertAffineTransform(forth).astype(np.float64) / scale
        back[:, 2] += np.array([view.region.x, view.region.y]) + (1 / scale - 1) / 2

        faces = []
        for found in self._detect(cast(Image, padded), doubtful, turns):
            box = scaled(found.box, 1 / scale)
            x, y = transform(centre(found.box), back)
            box = shifted(box, x - centre(box)[0], y - centre(box)[1])
            faces.append(Face(view.image, box, transform(found.landmarks, back), score=found.score))
        return faces

    def _detect(self, image: Image, doubtful: bool, turns: int) -> list[Face]:
        """The detector sees the picture turned. Its faces are turned back."""
        shown = turned(image, turns)
        return [
            replace(
                face,
                box=turned_box(face.box, shown, -turns),
                landmarks=turned_points(face.landmarks, shown, -turns),
            )
            for face in self.detector.detect(shown, doubtful)
        ]

    def _judge(self, found: list[Face], region: Box) -> list[Face]:
        """Those that count, the right way up and with their quality, largest first."""
        inside = [face for face in found if share_inside(face.box, region) >= 0.4]
        usable = [face for face in inside if face_width(face.landmarks) >= SMALLEST_FACE]
        faces = [self._with_quality(self._right_way_up(face)) for face in usable]
        return sorted(faces, key=lambda face: -face.box.area)

    def _right_way_up(self, face: Face) -> Face:
        """A detector often fires on a turned face, and marks its eyes as if it were upright.

        It is surer of the same face the right way up, so a face in doubt is shown to it each way.
        """
        if face.score >= CERTAIN:
            return face
        length = max(face.box.width, face.box.height)
        x, y = centre(face.box)
        around = box_between(x - length, y - length, x + length, y + length)
        scale = max(SECOND_LOOK, 1.4 * self.detector.smallest) / length
        view = _View.of(face.image, intersection(around, bounds(face.image)), scale)
        again = [each for turns in range(4) for each in self._scan(view, 0, turns=turns)]
        same = [each for each in again if iou(each.box, face.box) >= SAME_PLACE]
        best = max([face, *same], key=lambda each: each.score)
        if turns_to_upright(best) == turns_to_upright(face):
            return replace(face, score=best.score)
        return best if self._is_surely_turned(best) else face

    def _is_surely_turned(self, face: Face) -> bool:
        if face.score < SURE or turns_to_upright(face) == 0:
            return False
        # A masked face passes for a face on its head, with the mask as a cap.
        return face.score >= CERTAIN or not is_covered(cut_out(face), self._shows_face)

    def _with_quality(self, face: Face) -> Face:
        close = cut_out(face)
        quality = face_quality(close.image, close.landmarks)
        if quality >= LEGIBLE and is_covered(close, self._shows_face):
            return replace(face, quality=round(quality * COVERED, 3), covered=True)
        return replace(face, quality=quality)

    def _shows_face(self, small: Image) -> bool:
        # The face is half as wide as the picture.
        scale = max(2.2 * self.detector.smallest / len(small), 1)
        found = self.detector.detect(rescale(small, scale), doubtful=True)
        return any(face.score >= LIKELY for face in found)


@dataclass(frozen=True, slots=True)
class _View:
    """A region of a picture, at the scale at which it is scanned."""

    image: Image
    region: Box
    scale: float
    pixels: Image

    @classmethod
    def of(cls, image: Image, region: Box, scale: float) -> Self:
        return cls(image, region, scale, rescale(crop(image, region), scale))

    @classmethod
    def roughly(cls, image: Image, region: Box, scale: float) -> Self:
        """Sooner made, and good enough to tell whether a face is there."""
        return cls(image, region, scale, quick_rescale(crop(image, region), scale))


def _close_up_scale(region: Box) -> float:
    return CLOSE_UP * 0.7 / max(region.width, region.height)


def _fills(face: Face, region: Box) -> bool:
    return face.box.width >= 0.33 * min(region.width, region.height)


def _distinct(faces: list[Face]) -> list[Face]:
    """Of those in one place, the surest."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if all(iou(face.box, other.box) < SAME_PLACE for other in kept):
            kept.append(face)
    return kept


def cut_out(face: Face) -> Face:
    """The same face on a small picture of its own, so that its frame need not be kept."""
    region = intersection(expanded(face.box, CONTEXT), bounds(face.image))
    scale = min(256 / max(face.box.width, 1), 1)
    box = scaled(shifted(face.box, -region.x, -region.y), scale)
    landmarks = (face.landmarks - (region.x, region.y) + 0.5) * scale - 0.5
    picture = rescale(crop(face.image, region), scale)
    return replace(face, image=picture, box=box, landmarks=landmarks.astype(np.float32))


def head_region(person: Box) -> Box:
    """The part of a person's box in which to look for their face."""
    width = person.width
    height = min(max(person.height / 3, width * 0.9), person.height)
    left, top = person.x - width / 10, person.y - height / 10
    return box_between(left, top, left + width * 1.2, top + height * 1.2)
