"""Following people through a clip or before a camera, one frame at a time."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from models.geometry import bounds, box_between, corners, scaled, share_inside
from models.sample import Box
from workers.video.background import Background
from workers.video.frame import Frame
from workers.video.linking import Spot, is_whole, link
from workers.video.motion import Change, Glance, is_cut
from workers.video.track import Track, View
from workers.video.zone import Zone

PAUSE = 0.18
"""The least seconds between two looks: five a second, at the usual frame rates."""
STILL_PAUSE = 1.0
"""The same, while everyone stays where they are."""
PATIENCE, LEAST_MISSES = 2.0, 2
"""A track ends once it has been unseen for this many seconds, and in this many looks."""
LONGEST_GAP = 5.0
"""Seconds without a frame, after which whoever is there may be someone else."""


class Eyes(Protocol):
    pause: float
    """The least seconds between two looks that their cost allows."""

    def spots(self, frame: Frame) -> list[Spot]:
        """In the pixels of `frame.small`."""

    def view(self, frame: Frame, spot: Spot, others: Sequence[Spot]) -> View: ...


class Tracker:
    def __init__(self, eyes: Eyes, zone: Zone | None = None) -> None:
        self._eyes, self._zone = eyes, zone
        self._pause = max(PAUSE, 0.9 * eyes.pause)
        self.looks = 0
        self._forget()

    def _forget(self) -> None:
        self._misses: dict[Track, int] = {}
        """Every track, with the number of looks since it was seen."""
        self._between: list[Frame] = []
        self._background: Background | None = None
        self._size = (0, 0)
        self._glanced: Glance | None = None
        self._looked: Glance | None = None
        self._zone_mask: Glance | None = None
        self._glanced_at = self._looked_at = -math.inf

    @property
    def tracks(self) -> list[Track]:
        """The people who are there now."""
        return [track for track in self._misses if track.is_person]

    @property
    def in_view(self) -> list[Track]:
        """Those of them whom the last look found. The rest are hidden, or have just gone."""
        return [track for track in self.tracks if not self._misses[track]]

    def pass_over(self, frame: Frame) -> None:
        """Take a frame for its silhouettes alone."""
        if self.tracks:
            self._between.append(frame)

    def step(self, frame: Frame) -> list[Track]:
        """Returns the tracks that have ended."""
        if frame.time - self._glanced_at < self._pause:
            self.pass_over(frame)
            return []
        ended = self.finish() if self._is_new_scene(frame) else []
        if self._looked is None:
            self._zone_mask = self._zone.mask(bounds(frame.glance)) if self._zone else None
            self._looked = frame.glance
        change = Change(self._looked, frame.glance, self._zone_mask)
        if self._is_worth_a_look(frame, change):
            ended += self._look(frame, change)
        else:
            self._hold(frame)
        self._glanced, self._glanced_at, self._size = frame.glance, frame.time, frame.size
        self._between = []
        return ended

    def finish(self) -> list[Track]:
        """End every track, and start afresh."""
        ended = self.tracks
        self._forget()
        return ended

    def _is_new_scene(self, frame: Frame) -> bool:
        if self._glanced is None:
            return False
        if frame.size != self._size or frame.time - self._glanced_at > LONGEST_GAP:
            return True
        return bool(self.tracks) and is_cut(self._glanced, frame.glance)

    def _is_worth_a_look(self, frame: Frame, change: Change) -> bool:
        if self._background is None or any(self._misses[track] for track in self.tracks):
            return True
        if not change.any:
            return False
        boxes = [_in_glance(track.trail.spot.box, frame) for track in self.tracks]
        is_due = frame.time - self._looked_at >= STILL_PAUSE
        return is_due or change.outside(boxes) or any(map(change.moved, boxes))

    def _hold(self, frame: Frame) -> None:
        """Nothing has moved, so everyone is where they were."""
        held = {track: track.trail.spot for track, misses in self._misses.items() if not misses}
        self._add_silhouettes([frame], held)
        self._misses = dict.fromkeys(held, 0)
        for track, spot in held.items():
            track.trail.extend(spot, frame.time)
            track.weigh(spot, False, frame.time)

    def _look(self, frame: Frame, change: Change) -> list[Track]:
        self.looks += 1
        picture, everyone = bounds(frame.small), self._eyes.spots(frame)
        spots = [s for s in everyone if self._zone is None or self._zone.holds(s.box, picture)]
        found = self._link(spots, frame.time)
        self._add_silhouettes([*self._between, frame], found)
        for track in self._misses:
            self._misses[track] = 0 if track in found else self._misses[track] + 1

        for track, spot in found.items():
            track.trail.extend(spot, frame.time)
            track.weigh(spot, change.moved(_in_glance(spot.box, frame)), frame.time)
            if spot.sure and track.is_person:
                view = self._eyes.view(frame, spot, [s for s in everyone if s is not spot])
                track.add(view, spot, frame.time)

        hidden = [spot.box for spot in (*everyone, *found.values()) if spot.sure]
        hidden += [track.trail.box_at(frame.time) for track in self.tracks]
        if self._background is None:
            self._background = Background(frame.small, hidden)
        else:
            self._background.learn(frame.small, hidden)
        self._looked, self._looked_at = frame.glance, frame.time

        over = [track for track in self._misses if self._is_over(track, frame)]
        for track in over:
            del self._misses[track]
        return [track for track in over if track.is_person]

    def _link(self, spots: list[Spot], time: float) -> dict[Track, Spot]:
        """People choose first, then what may yet turn out to be one. The rest start tracks."""
        free, found = dict(enumerate(spots)), {}
        for group in (self.tracks, [track for track in self._misses if not track.is_person]):
            for index, key in link([track.trail for track in group], free, time).items():
                found[group[index]] = free.pop(key)
        for spot in free.values():
            if spot.sure:
                found[track := Track(spot, time)] = spot
                self._misses[track] = 0
        return found

    def _is_over(self, track: Track, frame: Frame) -> bool:
        if not (misses := self._misses[track]):
            return False
        # Whoever comes in where someone has just gone out is not to be taken for them.
        has_left = share_inside(track.trail.box_at(frame.time), bounds(frame.small)) < 0.5
        is_lost = frame.time - track.trail.time > PATIENCE or not track.is_person
        return has_left or (is_lost and misses >= LEAST_MISSES)

    def _add_silhouettes(self, frames: list[Frame], found: dict[Track, Spot]) -> None:
        """Between two looks, a box is taken to move evenly."""
        walkers = {}
        for track in self.tracks:
            ends = (track.trail.spot, found.get(track))
            is_clear = all(spot and not (spot.crowded or spot.face_only) for spot in ends)
            if is_clear and not self._misses[track] and not track.walk.is_full:
                walkers[track] = found[track].box
            else:
                track.walk.skip()
        if not walkers or self._background is None:
            return
        for frame in frames:
            if frame.size != self._size:
                continue
            boxes = [_on_the_way(t, box, frame.time, frames[-1].time) for t, box in walkers.items()]
            masks = self._background.silhouettes(frame.small, boxes)
            for track, box, mask in zip(walkers, boxes, masks, strict=True):
                is_upright = box.height > box.width and is_whole(box, bounds(frame.small))
                if mask is not None and is_upright:
                    track.walk.add(box, mask)
                else:
                    track.walk.skip()


def _on_the_way(track: Track, goal: Box, time: float, arrival: float) -> Box:
    share = (time - track.trail.time) / (arrival - track.trail.time)
    start = np.array(corners(track.trail.spot.box))
    return box_between(*start + share * (corners(goal) - start))


def _in_glance(box: Box, frame: Frame) -> Box:
    return scaled(box, max(frame.glance.shape) * frame.scale / max(frame.size))
