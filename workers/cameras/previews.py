"""Showing operators what a camera sees. Nothing is encoded or sent until one of them asks."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2

from dprime_client.contract.previews import MAX_JPEG, Preview, TrackBox
from models.errors import DprimeError
from models.geometry import bounds, corners, intersection
from models.person import Image
from models.sample import Box
from workers.cameras.courier import Service
from workers.cameras.site import Corners
from workers.video.frame import Frame

PAUSE, RETRY = 0.4, 2.0
"""Seconds between two rounds, however many operators look, and after one that failed."""
QUALITIES = (75, 30, 5)
"""The first that fits is sent. Even pure noise fits at the last."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Scene:
    """A frame, and the people in it."""

    frame: Frame
    people: list[tuple[Box, bool]]
    """Each one's box, in the pixels of `frame.small`, and whether they have been named."""

    def preview(self, camera: str, zone: Corners | None) -> Preview:
        image = self.frame.small
        return Preview.model_validate(
            {
                "camera": camera,
                "captured_at": self.frame.time + time.time() - time.monotonic(),
                "jpeg": _encode(image),
                "zone": zone,
                "boxes": [_in_shares(bounds(image), *person) for person in self.people],
            }
        )


def answer_requests(
    service: Service, previews: Mapping[str, Callable[[], Preview | None]], stop: threading.Event
) -> None:
    """`previews` makes each camera's. If the service is away, the reports say so."""
    while not stop.is_set():
        try:
            for name in service.wanted(list(previews)):
                if not stop.is_set() and (preview := previews[name]()):
                    service.show(preview)
        except DprimeError:
            stop.wait(RETRY)
        except Exception as error:  # Its text might quote the frame.
            if not stop.is_set():
                log.warning("A frame cannot be shown (%s).", type(error).__name__)
            stop.wait(RETRY)
        else:
            stop.wait(PAUSE)


def _encode(image: Image) -> bytes:
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    files = (cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, q))[1] for q in QUALITIES)
    return next(file for file in files if file.size <= MAX_JPEG).tobytes()


def _in_shares(picture: Box, box: Box, is_named: bool) -> TrackBox:
    """Someone who is leaving is followed past the picture's edge."""
    sides = zip(
        corners(intersection(box, picture)), (picture.width, picture.height) * 2, strict=True
    )
    left, top, right, bottom = (round(min(side / whole, 1), 4) for side, whole in sides)
    return TrackBox(left=left, top=top, right=right, bottom=bottom, recognised=is_named)
