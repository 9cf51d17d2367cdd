"""Tracks: what is kept of each person while a clip plays. That is a few views, and their walk."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from models.geometry import bounds, corners, resize, scaled, share_inside, shrink_to
from models.person import VIEWS, Face, Image, Person, spread
from models.sample import Box
from workers.video.background import Mask
from workers.video.decoding import Clip, Frame
from workers.video.following import Follower, Spot, is_whole
from workers.video.linking import Linker
from workers.video.survey import Survey

Viewer = Callable[[Image, Box], Person]
"""The face and body in one box of one frame."""

CROWDED = 0.25
"""The share of a box that another person's may cover."""
VIEW_PAUSE = 0.25
"""Seconds between views of someone who moves. Someone still is viewed a quarter as often."""
LAPSE = 3.0
LONGEST_WALK = 256
SILHOUETTE_SIDE = 128
LOOK_BACK = 3
"""Motion is judged against the frame this many before."""
STRIDE, LEG_CHANGE = 0.05, 0.25
"""A walk moves a side of the box by this share of its height, or changes this much of the legs."""


class Walk:
    """The stretches of frames in which the whole person is seen, and moving."""

    def __init__(self) -> None:
        self._recent: deque[tuple[Box, NDArray[np.bool_]]] = deque(maxlen=LOOK_BACK + 1)
        self._standing: deque[Mask] = deque(maxlen=16)
        self._streak = 0
        self._run: list[Mask] = []
        self._walked: list[Mask] = []

    @property
    def silhouettes(self) -> list[Mask]:
        """Of someone who only stood, a few of those, so that the gait backbone can say so."""
        return self._walked or list(self._standing)

    def add(self, box: Box, mask: Mask) -> None:
        small = shrink_to(mask, SILHOUETTE_SIDE)
        self._recent.append((box, resize(mask, 24, 48)[30:] > 127))
        if len(self._recent) > LOOK_BACK and not self._is_moving():
            self._standing.append(small)
            self.skip()
            return
        self._streak += 1
        self._run.append(small)
        # A frame or two of motion is a fidget, or a flaw in the mask.
        if self._streak > LOOK_BACK + 1:
            self._walked += self._run[: LONGEST_WALK - len(self._walked)]
            self._run = []

    def skip(self) -> None:
        self._streak, self._run = 0, []

    def _is_moving(self) -> bool:
        (then, old_legs), (now, legs) = self._recent[0], self._recent[-1]
        shift = np.abs(np.subtract(corners(now), corners(then))).max()
        change = (legs ^ old_legs).sum() / ((legs | old_legs).sum() + 1)
        return bool(shift > STRIDE * now.height or change > LEG_CHANGE)


class Track:
    def __init__(self, view: Viewer) -> None:
        self._view = view
        self._seen = (math.inf, 0.0)
        self._walk = Walk()
        self._faces: list[Face] = []
        self._bodies: list[tuple[bool, Image]] = []
        self._body_views, self._body_stride = 0, 1
        self._viewed: tuple[float, Box] | None = None
        self._portrait: Person | None = None
        """The view that stands for the track in a reply."""
        self._merit: tuple[float, ...] = ()

    def add(self, frame: Frame, spot: Spot, crowded: bool) -> None:
        """`crowded` says that someone else overlaps the box, so its pixels may be theirs."""
        self._seen = (min(self._seen[0], frame.time), frame.time)
        whole = is_whole(spot.box, bounds(frame.small))
        if spot.mask is not None and whole and not crowded and spot.box.height > spot.box.width:
            self._walk.add(spot.box, spot.mask)
        else:
            self._walk.skip()
        if spot.is_person and self._is_due(frame.time, spot.box):
            self._viewed = (frame.time, spot.box)
            self._keep(self._view(frame.full, scaled(spot.box, frame.scale)), whole, crowded)

    def has_lapsed(self, time: float) -> bool:
        """Whether it has gone so long unconfirmed that a person there now may be someone else."""
        return time - (self._viewed[0] if self._viewed else self._seen[0]) > LAPSE

    def miss(self) -> None:
        self._walk.skip()

    def person(self) -> Person | None:
        """None if the detector never took it for a person: a door, a shadow, a dog."""
        if self._portrait is None:
            return None
        best = max((face.quality for face in self._faces), default=0)
        faces = [face for face in self._faces if face.quality >= best / 2]
        bodies = [body for clear, body in self._bodies if clear] or [b for _, b in self._bodies]
        seen = (round(self._seen[0], 2), round(self._seen[1], 2))
        walk = self._walk.silhouettes
        return replace(
            self._portrait, faces=faces, bodies=spread(bodies), silhouettes=walk, seen=seen
        )

    def _is_due(self, time: float, box: Box) -> bool:
        if self._viewed is None:
            return True
        then, place = self._viewed
        moved = np.abs(np.subtract(corners(box), corners(place))).max() > STRIDE * box.height
        return time - then >= VIEW_PAUSE * (1 if moved else 4)

    def _keep(self, view: Person, whole: bool, crowded: bool) -> None:
        face = next(iter(view.faces), None)
        if face is not None and (not crowded or not self._faces):
            # A face from a crowded box serves only until there is a better one.
            kept = replace(face, quality=face.quality / (3 if crowded else 1))
            self._faces = sorted([*self._faces, kept], key=lambda f: -f.quality)[:VIEWS]
        for body in view.bodies:
            self._add_body(body, whole and not crowded)
        merit = (not crowded, whole, round(face.quality, 1) if face else -1, view.box.area)
        if merit > self._merit:
            self._portrait, self._merit = view, merit

    def _add_body(self, body: Image, clear: bool) -> None:
        """Keeps views spread evenly over a track whose length is not yet known."""
        if self._body_views % self._body_stride == 0:
            self._bodies.append((clear, body))
        self._body_views += 1
        if len(self._bodies) > 2 * VIEWS:
            self._bodies, self._body_stride = self._bodies[::2], 2 * self._body_stride


def follow_tracks(clip: Clip, survey: Survey, view: Viewer) -> Iterator[Track]:
    follower, linker = Follower(survey.background), Linker(clip.rate)
    tracks: dict[int, Track] = {}
    for index, frame in enumerate(clip.frames()):
        if index in survey.cuts:
            yield from tracks.values()
            tracks, linker = {}, Linker(clip.rate)
            follower.forget()
        spots = follower.step(frame.small, survey.keyframes.get(index))
        crowded = [_is_crowded(spot, spots) for spot in spots]
        links = linker.link(frame.small, [spot.box for spot in spots], crowded)
        for number, track in list(tracks.items()):
            if number not in links or track.has_lapsed(frame.time):
                yield tracks.pop(number)
        for number, place in links.items():
            if number not in tracks:
                tracks[number] = Track(view)
            if place is None:
                tracks[number].miss()
            else:
                tracks[number].add(frame, spots[place], crowded[place])
    yield from tracks.values()


def _is_crowded(spot: Spot, spots: list[Spot]) -> bool:
    others = (other for other in spots if other is not spot and other.is_person)
    return any(share_inside(spot.box, other.box) > CROWDED for other in others)
