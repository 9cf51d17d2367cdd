"""Finding who is in one picture, with as few and as cheap looks of the detectors as will do."""

from collections.abc import Sequence
from dataclasses import replace

from models.detectors.faces import CERTAIN, QUICK_FACE, FaceFinder, head_region
from models.detectors.lazy import LazyPersonDetector
from models.detectors.turns import OTHER_WAYS, turned, turned_box
from models.geometry import bounds, crop, expanded, intersection, share_inside, shrink_to
from models.person import Face, Image, Person
from models.sample import Box, Framing
from workers.pipeline import composition
from workers.pipeline.composition import is_close_up, is_new, is_upright, tie

# The smallest face that a look seeks, as a share of the longer side. Smaller costs more.
LARGE_FACE = 0.25
"""A face in the region of a head, or in most portraits."""
CROP_FACE, SMALL_CROP_FACE = 0.2, 0.06
"""In a crop: at first, and when nothing else has found one."""
GROUP_FACE = 0.08
"""In a tall picture: the faces that would make it a group's."""
FRAME_FACE = 0.02
"""In a whole frame, where people may be far away."""

BOX_MARGIN = 0.2
"""Added around a chosen box, which may be tight on the face, since detectors need a margin."""
OWN_FACE = 0.4
"""A face of this share of a crop's width is its person's, however low it is."""
FULL_LENGTH = 2
"""Height over width. A crop this tall has its face at the top, so no other look is made."""
LONE_BODY = 1.6
"""Height over width. With nobody found, a 2:3 photo is not enough to assume a body."""
BLANK_SIDE, BLANK_SPREAD = 64, 2
"""Shrunk to this side, which averages noise away, a blank picture varies by fewer levels."""


class Framer:
    def __init__(self, faces: FaceFinder | None, people: LazyPersonDetector, bodies: bool) -> None:
        self.faces = faces
        self.people = people
        self._wants_bodies = bodies

    def find(
        self, image: Image, framing: Framing, box: Box | None = None, bystanders: bool = False
    ) -> list[Person]:
        """Largest first. Only `full` can give none. A picture may lie on its side or its head."""
        people, turns = self._upright(image, framing, box)
        upright = turned(image, turns)
        if bystanders and framing == "auto" and box is None:
            people += self._bystanders(upright, people)
        return [_turned_back(person, upright, turns) for person in people] if turns else people

    def faces_in(self, image: Image, region: Box, share: float) -> list[Face]:
        return self.faces.find(image, region, share) if self.faces else []

    def face_of(self, image: Image, person: Box) -> Face | None:
        """The face at the top of a person's box."""
        return tie(self.faces_in(image, head_region(person), LARGE_FACE), [person]).get(0)

    def _upright(self, image: Image, framing: Framing, box: Box | None) -> tuple[list[Person], int]:
        """The people in the picture once it is upright, and the quarter turns that this takes."""
        people = self._as_it_lies(image, framing, box)
        region = box or bounds(image)
        # A tracker's crops come by the thousand, and a tall one cannot be lying on its side.
        is_standing = framing == "crop" and is_upright(region, FULL_LENGTH)
        if not (turns := self._way_up(image, region, people, (2,) if is_standing else OTHER_WAYS)):
            return people, 0
        # Bodies, and every rule of composition, need the whole picture upright.
        upright = turned(image, turns)
        again = self._as_it_lies(upright, framing, box and turned_box(box, image, turns))
        return (again, turns) if any(person.faces for person in again) else (people, 0)

    def _bystanders(self, image: Image, people: list[Person]) -> list[Person]:
        known = [face for person in people for face in person.faces]
        faces = self.faces_in(image, bounds(image), FRAME_FACE)
        return [replace(_face_alone(image, f), bystander=True) for f in faces if is_new(f, known)]

    def _as_it_lies(self, image: Image, framing: Framing, box: Box | None) -> list[Person]:
        whole = bounds(image)
        if box is not None or framing == "crop":
            return [self._one_person(image, box or whole)]
        if framing == "full":
            return self._everyone(image, [], detect=True) or [
                _face_alone(image, face) for face in self._close_up(image, whole)
            ]
        # A phone's upright picture has a crop's shape, but may hold a group.
        if composition.is_person_crop(whole) and not self._holds_group(image):
            return [self._one_person(image, whole)]
        return self._decide(image)

    def _way_up(self, image: Image, region: Box, people: list[Person], ways: Sequence[int]) -> int:
        faces = [face for person in people for face in person.faces]
        if self.faces and all(face.score < CERTAIN for face in faces):
            found = self.faces.find_turned(image, expanded(region, BOX_MARGIN), ways)
            found = [f for f in found if share_inside(f.box, region) >= composition.FACE_INSIDE]
            faces = found + [face for face in faces if is_new(face, found)]
        return composition.way_up(faces, [person.box for person in people if person.bodies])

    def _decide(self, image: Image) -> list[Person]:
        whole = bounds(image)
        faces = self.faces_in(image, whole, LARGE_FACE) or self._close_up(image, whole)
        if self.faces and not any(composition.is_composed(face, whole) for face in faces):
            companion = composition.BACKGROUND_FACE * composition.PORTRAIT_FACE
            share = max(companion, QUICK_FACE / max(whole.width, whole.height))
            if self.faces.scale_for(whole, share) != self.faces.scale_for(whole, LARGE_FACE):
                faces += [f for f in self.faces_in(image, whole, share) if is_new(f, faces)]
        shown = composition.foreground(faces, whole)
        close_ups = shown and all(is_close_up(face, whole) for face in shown)
        if close_ups and len(shown) == 1:
            return [_face_alone(image, shown[0])]
        detect = self._wants_bodies and not close_ups
        if not _is_blank(image) and (found := self._everyone(image, faces, detect)):
            return found
        return [_person(image, whole, None) if is_upright(whole, LONE_BODY) else Person(box=whole)]

    def _one_person(self, image: Image, box: Box) -> Person:
        whole = box == bounds(image)
        faces = self.faces_in(image, box if whole else expanded(box, BOX_MARGIN), CROP_FACE)
        faces = [face for face in faces if share_inside(face.box, box) >= composition.FACE_INSIDE]
        if is_upright(box):
            # Someone else's face, lower down in the crop, must not be given to this body.
            large = (face for face in faces if face.box.width >= OWN_FACE * box.width)
            face = next(large, None) or self.face_of(image, box)
        else:
            face = composition.most_prominent(faces, box)
        if face is None and box.height < FULL_LENGTH * box.width:
            later = self._close_up(image, box) or self.faces_in(image, box, SMALL_CROP_FACE)
            face = next(iter(later), None)
        person = _person(image, box, face)
        return _face_alone(image, face) if whole and face and not person.bodies else person

    def _everyone(self, image: Image, known: list[Face], detect: bool) -> list[Person]:
        whole = bounds(image)
        detector = self.people.get() if detect else None
        boxes = detector.detect(image) if detector else []
        faces = self.faces_in(image, whole, FRAME_FACE)
        faces += [face for face in known if is_new(face, faces)]
        tied = tie(faces, boxes)
        for box in (box for i, box in enumerate(boxes) if i not in tied):
            # A closer look at the head finds faces that were too small in the frame.
            if (face := self.face_of(image, box)) and is_new(face, faces):
                faces.append(face)
        tied = tie(faces, boxes)
        people = [_person(image, box, tied.get(i), detected=True) for i, box in enumerate(boxes)]
        loose = [face for face in faces if all(face is not other for other in tied.values())]
        people += [_face_alone(image, face) for face in loose]
        return sorted(people, key=lambda person: -person.box.area)

    def _holds_group(self, image: Image) -> bool:
        whole = bounds(image)
        faces = self.faces_in(image, whole, max(GROUP_FACE, QUICK_FACE / whole.height))
        return len(composition.foreground(faces, whole)) > 1

    def _close_up(self, image: Image, region: Box) -> list[Face]:
        return self.faces.find_close_up(image, region) if self.faces else []


def _person(image: Image, box: Box, face: Face | None, detected: bool = False) -> Person:
    body = crop(image, box)
    shows_body = composition.detected_shows_body if detected else composition.shows_body
    has_body = shows_body(box, face) and not _is_blank(body)
    head = _face_alone(image, face) if face else Person()
    return replace(head, bodies=[body] if has_body else [], box=box)


def _face_alone(image: Image, face: Face) -> Person:
    box = intersection(face.box, bounds(image))
    return Person([face], box=box, face_box=box)


def _turned_back(person: Person, upright: Image, turns: int) -> Person:
    """With their boxes in the picture as it came."""
    face_box = person.face_box and turned_box(person.face_box, upright, -turns)
    return replace(person, box=turned_box(person.box, upright, -turns), face_box=face_box)


def _is_blank(image: Image) -> bool:
    return bool(shrink_to(image, BLANK_SIDE).std(axis=(0, 1)).max() < BLANK_SPREAD)
