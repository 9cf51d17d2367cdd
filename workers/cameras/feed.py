"""A camera's frames: kept connected, decoded when there is time, and dropped when there is not."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

import av

from workers.cameras.site import CameraSpec
from workers.cameras.sources import Arrival, CameraFault, Unauthorized, connect
from workers.video.decoding import SHORTEST_GAP, SMALLEST_SIDE
from workers.video.frame import Frame, pixel_aspect
from workers.video.tracker import PAUSE

LATE = 0.5
"""Seconds. A frame that has waited longer is decoded, since the next needs it, but not used."""
LONGEST_BACKLOG = 2.0
"""Seconds of packets. Beyond it even decoding is given up, until the next key frame."""
FIRST_RETRY, LONGEST_RETRY = 0.5, 5.0
LONGEST_LOGIN_RETRY = 120.0
"""Cameras lock an account after a few wrong passwords in a short time."""


class Feed:
    """Its thread only receives, so the camera is never kept waiting, however busy the cores."""

    def __init__(self, spec: CameraSpec, wake: Callable[[], None]) -> None:
        """`wake` is called when `take` has something to give."""
        self._spec, self._wake = spec, wake
        self._waiting: deque[Arrival] = deque()
        self._lock = threading.Lock()
        self._needs_key = False
        self._woke_at = self._used_at = -math.inf
        self.fault: CameraFault | None = None
        """Why the last connection ended, until another gives something."""
        self.connected_at: float | None = None
        self.decoded_at = -math.inf
        self.received = self.dropped = 0

    def run(self, stop: threading.Event) -> None:
        pause = FIRST_RETRY
        while not stop.is_set():
            try:
                with closing(connect(self._spec)) as arrivals:
                    for arrival in arrivals:
                        if stop.is_set():
                            return
                        self._put(arrival)
                        pause = FIRST_RETRY
            except CameraFault as fault:
                self.fault = fault
            except Exception as error:  # Its text might quote the URL.
                self.fault = CameraFault(f"The stream cannot be read ({type(error).__name__}).")
            self.connected_at = None
            self._wake()
            stop.wait(pause)
            is_login = isinstance(self.fault, Unauthorized)
            pause = min(4 * pause, LONGEST_LOGIN_RETRY if is_login else LONGEST_RETRY)

    def take(self, only_newest: bool) -> list[Frame]:
        """The fresh frames since the last call, for one thread at a time."""
        with self._lock:
            arrivals, self._waiting = self._waiting, deque()
            oldest = min(time.monotonic() - LATE, arrivals[-1].time) if arrivals else 0
            self.dropped += sum(arrival.time < oldest for arrival in arrivals)
        frames = []
        for arrival in arrivals:
            is_spaced = arrival.time >= max(oldest, self._used_at + SHORTEST_GAP)
            is_wanted = arrival is arrivals[-1] or (is_spaced and not only_newest)
            if arrival.decoder.codec.intra_only and not is_wanted:
                continue
            if (source := _decode(arrival)) is None:
                continue
            self.decoded_at = arrival.time
            if is_wanted:
                self._used_at = arrival.time
                aspect = pixel_aspect(arrival.decoder.sample_aspect_ratio)
                frames.append(Frame(source, arrival.time, aspect))
        return frames

    def _put(self, arrival: Arrival) -> None:
        if self.connected_at is None:
            self.connected_at, self.fault = arrival.time, None
        with self._lock:
            self.received += 1
            if self._waiting and arrival.time - self._waiting[0].time > LONGEST_BACKLOG:
                self.dropped += len(self._waiting)
                self._waiting.clear()
                self._needs_key = not arrival.decoder.codec.intra_only
            if self._needs_key and not arrival.packet.is_keyframe:
                self.dropped += 1
                return
            self._needs_key = False
            self._waiting.append(arrival)
        if arrival.time - self._woke_at >= PAUSE:
            self._woke_at = arrival.time
            self._wake()


def _decode(arrival: Arrival) -> av.VideoFrame | None:
    """A damaged packet costs its frame and no more."""
    with suppress(av.FFmpegError):
        for source in arrival.decoder.decode(arrival.packet)[-1:]:
            if min(source.width, source.height) >= SMALLEST_SIDE:
                return source
    return None
