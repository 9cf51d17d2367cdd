"""Deciding who is in one picture, and which face goes with which body."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from models.backbones.base import Face, Image
from models.detectors.faces import FaceFinder, head_region
from models.detectors.lazy import LazyPersonDetector
from models.geometry import bounds, centre, crop, expanded, intersection, share_inside, shrink_to
from models.sample import Box, Framing

BODY_FACES = 6.0
"""A body reaches this many face widths below the brow. Head and shoulders reach about three."""
UPRIGHT = 1.4
"""The least height over width of a body whose face is not seen."""
PORTRAIT_FACE = 1 / 8
"""The least share of the longer side that a portrait's face takes."""
BACKGROUND_FACE = 0.6
"""Beside a portrait's face, one of less than this share of its width is a bystander's."""
FRAME_FACE = 0.02
"""The smallest face sought in a whole frame, as a share of the longer side."""


@dataclass(frozen=True, slots=True)
class Figure:
    """One person in one picture."""

    box: Box
    face: Face | None
    body: Image | None


class Framer:
    def __init__(self, faces: FaceFinder | None, people: LazyPersonDetector, bodies: bool) -> None:
        self.faces = faces
        self.people = people
        self._wants_bodies = bodies

    def figures(self, image: Image, framing: Framing, box: Box | None = None) -> list[Figure]:
        """Largest first. Only `full` can give none."""
        if box is not None:
            return [self._one_person(image, box)]
        if framing == "full":
            return self._everyone(image, [], detect=True)
        # A phone's upright picture has a crop's shape, but may hold a group.
        if framing == "crop" or (_is_person_crop(image) and not self._holds_group(image)):
            return [self._one_person(image, bounds(image))]
        return self._decide(image)

    def face_of(self, image: Image, person: Box) -> Face | None:
        """The face at the top of a person's box."""
        faces = self._find(image, head_region(person), share=0.25)
        return next(iter(_tie(faces, [person]).values()), None)

    def _decide(self, image: Image) -> list[Figure]:
        whole = bounds(image)
        faces = self._find(image, whole, 0.25) or self._close_up(image, whole)
        if not any(_is_composed(face, whole) for face in faces):
            share = max(BACKGROUND_FACE * PORTRAIT_FACE, 48 / max(whole.width, whole.height))
            faces += [face for face in self._find(image, whole, share) if _is_new(face, faces)]
        shown = _foreground(faces, whole) if faces else []
        if len(shown) == 1 and _is_close_up(shown[0], whole):
            return [_figure(image, None, shown[0])]
        detect = self._wants_bodies and not (shown and all(_is_close_up(f, whole) for f in shown))
        if not _is_blank(image) and (found := self._everyone(image, faces, detect)):
            return found
        return [_figure(image, whole if _is_upright(whole, 1.6) else None, None)]

    def _one_person(self, image: Image, box: Box) -> Figure:
        whole = box == bounds(image)
        faces = self._find(image, box if whole else expanded(box, 0.2), share=0.2)
        faces = [face for face in faces if share_inside(face.box, box) >= 0.6]
        if _is_upright(box):
            # Someone else's face, lower down in the crop, must not be given to this body.
            large = [face for face in faces if face.box.width >= 0.4 * box.width]
            face = next(iter(large), None) or self.face_of(image, box)
        else:
            face = max(faces, key=lambda face: _prominence(face, box), default=None)
        if face is None and box.height < 2 * box.width:
            later = self._close_up(image, box) or self._find(image, box, share=0.06)
            face = next(iter(later), None)
        figure = _figure(image, box, face)
        if whole and face is not None and figure.body is None:
            return _figure(image, None, face)
        return figure

    def _everyone(self, image: Image, known: list[Face], detect: bool) -> list[Figure]:
        whole = bounds(image)
        faces = self._find(image, whole, FRAME_FACE)
        faces += [face for face in known if _is_new(face, faces)]
        detector = self.people.get() if detect else None
        people = detector.detect(image) if detector else []
        tied = _tie(faces, people)
        for person in (person for i, person in enumerate(people) if i not in tied):
            # A closer look at the head finds faces that were too small in the frame.
            if (face := self.face_of(image, person)) and _is_new(face, faces):
                faces.append(face)
        if not faces and not people:
            faces = self._close_up(image, whole)
        tied = _tie(faces, people)
        figures = [_figure(image, person, tied.get(i)) for i, person in enumerate(people)]
        loose = [face for face in faces if all(face is not other for other in tied.values())]
        figures += [_figure(image, None, face) for face in loose]
        return sorted(figures, key=lambda figure: -figure.box.area)

    def _holds_group(self, image: Image) -> bool:
        whole = bounds(image)
        faces = self._find(image, whole, share=max(0.08, 48 / whole.height))
        return len(faces) > 1 and len(_foreground(faces, whole)) > 1

    def _find(self, image: Image, region: Box, share: float) -> list[Face]:
        return self.faces.find(image, region, share) if self.faces else []

    def _close_up(self, image: Image, region: Box) -> list[Face]:
        return self.faces.find_close_up(image, region) if self.faces else []


def shows_body(person: Box, face: Face | None) -> bool:
    if face is None:
        return _is_upright(person)
    return person.y + person.height - face.box.y >= BODY_FACES * face.box.width


def _figure(image: Image, person: Box | None, face: Face | None) -> Figure:
    if person is None:
        return Figure(intersection(face.box, bounds(image)) if face else bounds(image), face, None)
    body = crop(image, person)
    return Figure(person, face, body if shows_body(person, face) and not _is_blank(body) else None)


def _tie(faces: list[Face], people: list[Box]) -> dict[int, Face]:
    """Faces by their person's index: each face goes to the box whose head it best fits."""
    if not faces or not people:
        return {}
    misfit = np.array([[_misfit(face.box, person) for face in faces] for person in people])
    pairs = zip(*linear_sum_assignment(np.minimum(misfit, 100)), strict=True)
    return {int(i): faces[j] for i, j in pairs if np.isfinite(misfit[i, j])}


def _misfit(face: Box, person: Box) -> float:
    """How far the face is from the top middle of the box, or infinity if it cannot be theirs."""
    drop = (face.y - person.y) / face.height
    if share_inside(face, person) < 0.6 or drop > 1.5 or face.width < person.width / 8:
        return np.inf
    return abs(centre(face)[0] - centre(person)[0]) / person.width + abs(drop - 0.3) / 2


def _foreground(faces: list[Face], whole: Box) -> list[Face]:
    """The faces that the picture is of, leaving out those of bystanders."""
    main = max(faces, key=lambda face: _prominence(face, whole))
    if _is_composed(main, whole):
        return [main]
    return [face for face in faces if face.box.width >= BACKGROUND_FACE * main.box.width]


def _is_composed(face: Face, whole: Box) -> bool:
    """Whether the picture was cut around this face, so that any other is there by chance."""
    short, long = sorted((whole.width, whole.height))
    return long < 1.5 * short and face.box.width >= long / 3 and _off_centre(face, whole) < 0.1


def _prominence(face: Face, region: Box) -> float:
    return face.box.width * (1 - _off_centre(face, region))


def _off_centre(face: Face, region: Box) -> float:
    dx, dy = np.subtract(centre(face.box), centre(region))
    return float(np.hypot(dx / region.width, dy / region.height / 2))


def _is_close_up(face: Face, whole: Box) -> bool:
    large = face.box.width >= PORTRAIT_FACE * max(whole.width, whole.height)
    return large and not shows_body(whole, face)


def _is_person_crop(image: Image) -> bool:
    """Taller than a camera's picture, or upright and smaller than one."""
    whole = bounds(image)
    return _is_upright(whole, 1.9) or (_is_upright(whole) and whole.width <= 320)


def _is_upright(box: Box, ratio: float = UPRIGHT) -> bool:
    return box.height >= max(ratio * box.width, 24)


def _is_blank(image: Image) -> bool:
    return bool(shrink_to(image, 64).std(axis=(0, 1)).max() < 2)


def _is_new(face: Face, faces: list[Face]) -> bool:
    return all(
        max(share_inside(face.box, other.box), share_inside(other.box, face.box)) < 0.5
        for other in faces
    )
