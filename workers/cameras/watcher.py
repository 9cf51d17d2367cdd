"""Watching a site's cameras until told to stop: the threads, and the reports to the service."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from dprime_client.contract.cameras import CameraReport
from models.errors import DprimeError
from workers.cameras.camera import Camera
from workers.cameras.courier import Courier, Service
from workers.cameras.previews import answer_requests
from workers.cameras.site import Site
from workers.cameras.turns import Turns
from workers.cameras.visit import OpenVisit
from workers.video.tracker import Eyes

COURIERS = 4
BUSY_REPORTS, IDLE_REPORTS = 1.0, 3.0
"""Seconds between reports, with and without anyone in view."""
FAREWELL = 5.0
"""Seconds for which the last looks are waited for at the end."""

log = logging.getLogger(__name__)


class Watcher:
    def __init__(
        self,
        site: Site,
        eyes: Eyes,
        service: Service,
        on_news: Callable[[OpenVisit, bool], None] = lambda visit, has_ended: None,
    ) -> None:
        self._service, self._on_news = service, on_news
        self._courier = Courier(service, self._hear)
        self._turns: Turns[Camera] = Turns()
        self._report_now = threading.Event()
        self._said: dict[str | None, str] = {}
        self.cameras = [
            Camera(name, spec, eyes, self._courier, self._turns.ask)
            for name, spec in site.cameras.items()
        ]

    def run(self, stop: threading.Event) -> None:
        done = threading.Event()
        feeds = [_start(partial(camera.feed.run, stop)) for camera in self.cameras]
        workers = [_start(self._work) for _ in range(min(_cores(), len(self.cameras)))]
        for _ in range(COURIERS):
            _start(partial(self._courier.run, done))
        previews = {camera.name: camera.preview for camera in self.cameras}
        _start(partial(answer_requests, self._service, previews, stop))
        _start(partial(self._wake_on, stop))
        while not stop.is_set():
            self._report_now.clear()
            self._report(reports := [camera.report() for camera in self.cameras])
            is_busy = any(each.tracks or each.state == "connecting" for each in reports)
            if not stop.is_set():
                self._report_now.wait(BUSY_REPORTS if is_busy else IDLE_REPORTS)

        self._turns.close()
        for thread in workers:
            thread.join()
        self._say_farewell()
        done.set()
        # One that waits for a dead camera is left behind.
        deadline = time.monotonic() + 1
        for thread in feeds:
            thread.join(max(deadline - time.monotonic(), 0))

    def _wake_on(self, stop: threading.Event) -> None:
        stop.wait()
        self._report_now.set()

    def _work(self) -> None:
        while camera := self._turns.begin():
            try:
                camera.work()
            except Exception:  # One camera's odd frame must not blind the rest.
                log.exception("Camera %r starts afresh after an error.", camera.name)
                camera.finish()
            self._turns.end(camera)

    def _hear(self, visit: OpenVisit, has_ended: bool) -> None:
        if has_ended:
            self._report_now.set()
        self._on_news(visit, has_ended)

    def _report(self, reports: list[CameraReport]) -> None:
        for each in reports:
            words = f"Camera {each.name!r} is {each.state}. {each.problem or ''}".strip()
            self._say(each.name, words, logging.WARNING if each.problem else logging.INFO)
        try:
            self._service.report(reports)
        except DprimeError as error:
            if error.code != "too_many_cameras":
                self._say(None, f"Visits wait for the service. {error.detail}", logging.WARNING)
                return
            # The service keeps the tracks of a camera that it has no room to list.
            self._say(None, error.detail, logging.WARNING)
        else:
            if self._said.pop(None, None):
                log.info("The service answers again.")
        self._courier.reported(reports)

    def _say(self, topic: str | None, words: str, level: int) -> None:
        """Only what has changed."""
        if self._said.get(topic) != words:
            self._said[topic] = words
            log.log(level, "%s", words)

    def _say_farewell(self) -> None:
        for camera in self.cameras:
            camera.finish()
        deadline = time.monotonic() + FAREWELL
        while not self._courier.is_idle and time.monotonic() < deadline:
            time.sleep(0.05)
        stopped = {"state": "stopped", "problem": None, "fps": 0, "looks_per_second": 0}
        with suppress(DprimeError):
            self._service.report([c.report().model_copy(update=stopped) for c in self.cameras])


def _start(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
