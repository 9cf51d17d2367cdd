"""Taking looks to the service, and keeping them while it is away. Cameras never wait for it."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from dprime_client.contract.cameras import MAX_TRACKS, CameraReport, TrackReport
from dprime_client.contract.previews import Preview
from dprime_client.contract.visits import Visit
from models.errors import BadInput, DprimeError
from workers.cameras.visit import Look, OpenVisit

RETRY = 1.0
MOST_ENDED = 200
"""Visits that may wait for their last look. Each holds its views, which is a few megabytes."""
LONGEST_WAIT = 600.0
"""Seconds after which a look is given up."""

log = logging.getLogger(__name__)


class Service(Protocol):
    """Each raises `BadInput` if sending the same again cannot help, or another `DprimeError`."""

    def identify(self, visit: OpenVisit, look: Look) -> Visit | None: ...

    def report(self, cameras: list[CameraReport]) -> None: ...

    def wanted(self, cameras: list[str]) -> Sequence[str]:
        """Wait a while for an operator to ask for a frame of any of them."""

    def show(self, preview: Preview) -> None: ...


@dataclass
class _Errand:
    look: Look | None = None
    """A newer one takes its place, since that has all the evidence so far."""
    since: float = 0.0
    is_out: bool = False
    is_over: bool = False

    @property
    def is_done(self) -> bool:
        return self.is_over and self.look is None and not self.is_out


class Courier:
    def __init__(self, service: Service, on_news: Callable[[OpenVisit, bool], None]) -> None:
        """`on_news` hears when a visit is named, and, with True, when it has ended."""
        self._service, self._on_news = service, on_news
        self._errands: dict[OpenVisit, _Errand] = {}
        self._changed = threading.Condition()
        self.refusals: dict[str, str] = {}
        """By camera: why the service refused its latest look."""

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return all(errand.is_done for errand in self._errands.values())

    def send(self, visit: OpenVisit, look: Look | None) -> None:
        """With no look, the visit is only reported."""
        with self._changed:
            errand = self._errands.setdefault(visit, _Errand())
            if look is None:
                return
            errand.look, errand.since, errand.is_over = look, time.monotonic(), look.is_last
            ended = [v for v, each in self._errands.items() if each.is_over and not each.is_out]
            for oldest in ended[:-MOST_ENDED]:
                del self._errands[oldest]
                log.warning("A visit to %r is lost: too many wait for the service.", oldest.camera)
            self._changed.notify()

    def tracks(self, camera: str) -> list[TrackReport]:
        """A visit is reported as ended only after its last look."""
        with self._changed:
            return [
                TrackReport.model_validate(
                    {
                        "track_id": visit.track_id,
                        "started_at": visit.started_at,
                        "seen_at": visit.seen_at,
                        "ended": errand.is_done,
                    }
                )
                for visit, errand in self._errands.items()
                if visit.camera == camera
            ][:MAX_TRACKS]

    def reported(self, cameras: list[CameraReport]) -> None:
        ended = {track.track_id for camera in cameras for track in camera.tracks if track.ended}
        with self._changed:
            self._errands = {v: e for v, e in self._errands.items() if v.track_id not in ended}

    def run(self, stop: threading.Event) -> None:
        """Several threads may run this."""
        while not stop.is_set():
            with self._changed:
                if (visit := self._changed.wait_for(self._next, RETRY)) is None:
                    continue
                errand = self._errands[visit]
                look, errand.look, errand.is_out = errand.look, None, True
            assert look is not None
            is_settled = self._deliver(visit, look)
            if not is_settled:
                stop.wait(RETRY)
            with self._changed:
                errand.is_out = False
                if not is_settled and time.monotonic() - errand.since < LONGEST_WAIT:
                    errand.look = errand.look or look
                    # To the back of the queue, so that one bad look cannot hold up the rest.
                    self._errands[visit] = self._errands.pop(visit)
                is_done = errand.is_done
            if is_done:
                self._on_news(visit, True)

    def _next(self) -> OpenVisit | None:
        """Whoever is at the door now comes before whoever has gone."""
        ready = [v for v, errand in self._errands.items() if errand.look and not errand.is_out]
        return min(ready, key=lambda visit: self._errands[visit].is_over, default=None)

    def _deliver(self, visit: OpenVisit, look: Look) -> bool:
        if visit.is_named and not look.is_last:
            return True
        was_named = visit.is_named
        try:
            visit.answer = self._service.identify(visit, look) or visit.answer
        except BadInput as error:
            self.refusals[visit.camera] = f"The service refuses its pictures. {error.detail}"
            return True
        except DprimeError:
            return False
        self.refusals.pop(visit.camera, None)
        if visit.is_named and not was_named:
            self._on_news(visit, False)
        return True
