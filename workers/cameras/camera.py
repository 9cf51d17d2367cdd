"""One watched camera: from its frames to its visits, and how it is doing."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from dprime_client.contract.cameras import CameraReport, ReportedState
from dprime_client.contract.previews import Preview
from models.sample import Modality
from workers.cameras.courier import Courier
from workers.cameras.feed import Feed
from workers.cameras.night import modality_of
from workers.cameras.previews import Scene
from workers.cameras.site import CameraSpec
from workers.cameras.sources import Unauthorized
from workers.cameras.visit import OpenVisit
from workers.video.frame import Frame
from workers.video.track import Track
from workers.video.tracker import LONGEST_GAP, Eyes, Tracker
from workers.video.zone import Zone

WINDOW = 15.0
"""Seconds over which rates are taken."""
OVERLOAD = 0.05
"""The share of frames that may be dropped before the camera says so."""
LONGEST_BLIND = 20.0
"""Seconds without a picture from a stream that flows. A key frame comes sooner."""


class _Counts(NamedTuple):
    time: float
    received: int
    dropped: int
    looks: int


class Camera:
    def __init__(
        self,
        name: str,
        spec: CameraSpec,
        eyes: Eyes,
        courier: Courier,
        wake: Callable[["Camera"], None],
    ) -> None:
        self.name, self._spec, self._courier = name, spec, courier
        self.feed = Feed(spec, lambda: wake(self))
        self._tracker = Tracker(eyes, Zone(spec.zone) if spec.zone else None)
        self._visits: dict[Track, OpenVisit] = {}
        self._size: tuple[int, int] | tuple[None, None] = (None, None)
        self._modality: Modality = spec.modality or "rgb"
        self._history = deque([self._counts()])
        self._scene: Scene | None = None
        self._frames_in_use = threading.Lock()
        """A frame has one scaler, which two threads must not use at once."""

    def work(self) -> None:
        """Catch up with the feed. Only its newest frame is looked at. One thread at a time."""
        frames = self.feed.take(only_newest=not self._visits)
        if self.feed.connected_at is None:
            self.finish()
        elif frames:
            with self._frames_in_use:
                self._follow(frames)

    def finish(self) -> None:
        self._scene = None
        self._end(self._tracker.finish())

    def preview(self) -> Preview | None:
        """Of the newest frame, unless the stream has stalled since."""
        with self._frames_in_use:
            scene = self._scene
            if scene is None or time.monotonic() - scene.frame.time > LONGEST_GAP:
                return None
            return scene.preview(self.name, self._spec.zone)

    def report(self) -> CameraReport:
        self._history.append(now := self._counts())
        while now.time - self._history[1].time > WINDOW:
            self._history.popleft()
        seconds, received, dropped, looks = (
            new - old for new, old in zip(now, self._history[0], strict=True)
        )
        state, problem = self._state(now.time, dropped / max(received, 1))
        problems = filter(None, (problem, self._courier.refusals.get(self.name)))
        return CameraReport(
            name=self.name,
            state=state,
            problem=" ".join(problems) or None,
            fps=round(received / max(seconds, 1), 1) if self.feed.connected_at else 0,
            looks_per_second=round(looks / max(seconds, 1), 1),
            frames=now.received,
            dropped_frames=now.dropped,
            width=self._size[0],
            height=self._size[1],
            modality=self._modality,
            tracks=self._courier.tracks(self.name),
        )

    def _state(self, now: float, dropped_share: float) -> tuple[ReportedState, str | None]:
        connected_at, fault = self.feed.connected_at, self.feed.fault
        if connected_at is None:
            if fault is None:
                return "connecting", None
            return "unauthorized" if isinstance(fault, Unauthorized) else "offline", str(fault)
        if dropped_share > OVERLOAD:
            return "overloaded", (
                "Frames are dropped for want of CPU time. Use the cameras' smaller streams, "
                "or watch some of them from another machine."
            )
        if now - max(connected_at, self.feed.decoded_at) > LONGEST_BLIND:
            return "offline", "The stream flows, but no frame of it can be decoded."
        return "live" if self.feed.decoded_at >= connected_at else "connecting", None

    def _counts(self) -> _Counts:
        return _Counts(time.monotonic(), self.feed.received, self.feed.dropped, self._tracker.looks)

    def _follow(self, frames: list[Frame]) -> None:
        *earlier, frame = frames
        for each in earlier:
            self._tracker.pass_over(each)
        looks = self._tracker.looks
        self._end(self._tracker.step(frame))
        if self._tracker.looks > looks:
            self._size = frame.size
            self._modality = self._spec.modality or modality_of(frame.small)
        self._update_visits(frame.time)
        named = {track for track, visit in self._visits.items() if visit.is_named}
        people = [(each.trail.box_at(frame.time), each in named) for each in self._tracker.in_view]
        self._scene = Scene(frame, people)

    def _update_visits(self, now: float) -> None:
        for track in self._tracker.tracks:
            if track.box is None:
                continue
            if track not in self._visits:
                self._visits[track] = OpenVisit(self.name, track)
            visit = self._visits[track]
            if track.trail.time == now:
                visit.modality = self._modality
            self._courier.send(visit, visit.next_look(track, now))

    def _end(self, tracks: list[Track]) -> None:
        for track in tracks:
            if visit := self._visits.pop(track, None):
                self._courier.send(visit, visit.last_look(track))
