"""What is kept of one person while they are followed: a few views, and their walk."""

from dataclasses import dataclass

from models.detectors.faces import cut_out
from models.geometry import crop, expanded, shrink_to
from models.person import VIEWS, Face, Image, Person, spread
from models.sample import Box
from workers.video.linking import Spot, Trail
from workers.video.walk import Walk

BODY_SIDE, PORTRAIT_SIDE = 384, 256
PORTRAIT_MARGIN = 0.15
USABLE_FACE = 0.2
CERTAIN = 0.8
"""What the scores of a track's sure spots must add up to, before it is taken for a person."""


@dataclass(frozen=True, slots=True)
class View:
    """One person in one frame. The box is in the pixels of `image`."""

    image: Image
    box: Box
    face: Face | None
    has_body: bool


class Track:
    def __init__(self, spot: Spot, time: float) -> None:
        self.trail = Trail(spot, time)
        self.walk = Walk()
        self.started = time
        self._evidence = 0.0
        """That it is a person, and not a coat on a hook."""
        self.faces: list[Face] = []
        """The best so far, best first."""
        self.body_rank, self.body_views = -1, 0
        """The best kind of view that the body has had, and how many of that kind."""
        self.first_good_view: float | None = None
        """When a usable face was first seen, or the whole body with nobody in its box."""
        self.box: Box | None = None
        """Of the view that stands for the track in a reply. None until it has a view."""
        self.portrait: Image | None = None
        self._merit: tuple[float, ...] = ()
        self._bodies: list[Image] = []
        self._stride = 1

    @property
    def is_person(self) -> bool:
        return self._evidence >= CERTAIN

    def weigh(self, spot: Spot, moved: bool, time: float) -> None:
        """A thing that is taken for a person once is so again, so only moving boxes add up."""
        if self.is_person:
            return
        if spot.score >= CERTAIN or (spot.sure and moved and not spot.crowded):
            self._evidence += spot.score
        elif not moved:
            self._evidence, self.started = 0.0, time

    def add(self, view: View, spot: Spot, time: float) -> None:
        face, whole, crowded = view.face, spot.whole, spot.crowded
        if face is None and not view.has_body:
            return
        good_face = face is not None and face.quality >= USABLE_FACE
        good_body = view.has_body and whole and not crowded
        if (good_face or good_body) and self.first_good_view is None:
            self.first_good_view = time
        if face and (len(self.faces) < VIEWS or face.quality > self.faces[-1].quality):
            self.faces = sorted([*self.faces, cut_out(face)], key=lambda f: -f.quality)[:VIEWS]
        if view.has_body:
            self._add_body(view, rank=2 * (not crowded) + whole)
        merit = (not crowded, whole, round(face.quality, 1) if face else -1, view.box.area)
        if merit > self._merit:
            self._merit, self.box = merit, view.box
            around = crop(view.image, expanded(view.box, PORTRAIT_MARGIN))
            self.portrait = shrink_to(around, PORTRAIT_SIDE)

    def person(self) -> Person:
        best = max((face.quality for face in self.faces), default=0)
        return Person(
            faces=[face for face in self.faces if face.quality >= best / 2],
            bodies=spread(self._bodies),
            silhouettes=list(self.walk.silhouettes),
            seen=(round(self.started, 2), round(self.trail.time, 2)),
        )

    def _add_body(self, view: View, rank: int) -> None:
        """Keeps views of the best rank, spread evenly over a track of a length not yet known."""
        if rank < self.body_rank:
            return
        if rank > self.body_rank:
            self._bodies, self.body_rank, self.body_views, self._stride = [], rank, 0, 1
        if self.body_views % self._stride == 0:
            self._bodies.append(shrink_to(crop(view.image, view.box), BODY_SIDE))
        self.body_views += 1
        if len(self._bodies) > 2 * VIEWS:
            self._bodies, self._stride = self._bodies[::2], 2 * self._stride
