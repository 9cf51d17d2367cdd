"""What the tracker sees in a frame, through the pool's detectors."""

from collections.abc import Sequence
from dataclasses import replace

from models.detectors.people import Detection
from models.geometry import bounds, expanded, intersection, scaled, share_inside
from models.person import Face
from workers.pipeline.composition import detected_shows_body, tie
from workers.pipeline.framing import Framer
from workers.video.colours import colours_of
from workers.video.frame import Frame
from workers.video.linking import Spot, is_whole
from workers.video.track import CERTAIN, USABLE_FACE, View

# The smallest face that a look seeks, as a share of the longer side.
NEAR_FACE = 0.07
"""Where a person detector finds those who are further away."""
FAR_FACE = 0.03
"""Where there is none."""
KNOWN_FACE, FACE_MARGIN = 0.35, 0.4
"""Around a face that has been found already."""

CROWDED = 0.2
"""The share of a box that another person's may cover."""


class DetectorEyes:
    def __init__(self, framer: Framer) -> None:
        self._framer = framer
        self._people = framer.people.get()
        self.pause = self._people.pause if self._people else 0.0

    def spots(self, frame: Frame) -> list[Spot]:
        image = frame.small
        found, faces = self._vouched(self._people.scan(image) if self._people else [], frame)
        spots = []
        for each in found:
            others = (other.box for other in found if other.sure and other is not each)
            crowded = any(share_inside(each.box, other) > CROWDED for other in others)
            colours, whole = colours_of(image, each.box), is_whole(each.box, bounds(image))
            spots.append(Spot(each.box, each.score, each.sure, colours, False, crowded, whole))
        for face in faces:
            if (box := intersection(face.box, bounds(image))).area:
                spots.append(Spot(box, _score(face), True, colours_of(image, box), face_only=True))
        return spots

    def view(self, frame: Frame, spot: Spot, others: Sequence[Spot]) -> View:
        image = frame.full
        box = intersection(scaled(spot.box, frame.scale), bounds(image))
        if spot.face_only:
            faces = self._framer.faces_in(image, expanded(box, FACE_MARGIN), KNOWN_FACE)
            face = next((face for face in faces if share_inside(face.box, box) >= 0.5), None)
            return View(image, box, face, has_body=False)
        face = self._framer.face_of(image, box)
        rivals = [scaled(s.box, frame.scale) for s in others if s.sure and not s.face_only]
        if face is not None and 0 not in tie([face], [box, *rivals]):
            face = None
        return View(image, box, face, detected_shows_body(box, face))

    def _vouched(self, found: list[Detection], frame: Frame) -> tuple[list[Detection], list[Face]]:
        """A face makes its person's box sure. The faces that have no box are returned too."""
        faces, found = self._faces(frame), list(found)
        for sure in (True, False):
            places = [place for place, each in enumerate(found) if each.sure == sure]
            tied = tie(faces, [found[place].box for place in places])
            for index, face in tied.items():
                each = found[places[index]]
                found[places[index]] = Detection(each.box, max(each.score, _score(face)), True)
            faces = [face for face in faces if all(face is not own for own in tied.values())]
        return found, faces

    def _faces(self, frame: Frame) -> list[Face]:
        """With their boxes in the pixels of `frame.small`."""
        if self._people:
            return self._framer.faces_in(frame.small, bounds(frame.small), NEAR_FACE)
        faces = self._framer.faces_in(frame.full, bounds(frame.full), FAR_FACE)
        return [replace(face, box=scaled(face.box, 1 / frame.scale)) for face in faces]


def _score(face: Face) -> float:
    """One view of a usable face is enough to say that someone is there."""
    return CERTAIN if face.quality >= USABLE_FACE else CERTAIN / 2
