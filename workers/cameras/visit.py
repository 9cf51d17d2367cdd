"""One track on one camera, and when its views are worth showing to the service.

Each look spends some of the visit's share of false accepts, and costs the service time. So there
is another only when the evidence has grown by a good deal, and none once the person is named.
"""

import math
import time
import uuid
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from dprime_client.contract.visits import Visit
from models.geometry import resize
from models.person import VIEWS, Image, Person
from models.sample import Modality
from workers.video.track import Track

GATHER = 0.5
"""Seconds for which views are gathered before a look, unless the first has a clear face."""
CLEAR_FACE = 0.5
FACES = VIEWS // 2
BETTER_FACES, MORE_BODIES = 1.6, 4
"""The factors by which the faces' summed quality, or the number of body views, must grow."""
ENOUGH_BODIES = 20
"""Views, after which the body has shown all that it will."""


@dataclass(frozen=True, slots=True)
class Look:
    person: Person
    modality: Modality
    captured_at: float
    is_last: bool
    """It has the best views and the walk, and is the only one that may teach the gallery."""

    def frames(self) -> list[bytes]:
        faces = [_square(face.image) for face in self.person.faces[:FACES]]
        bodies, room = self.person.bodies, VIEWS - len(faces)
        places = np.linspace(len(bodies) - 1, 0, min(len(bodies), room)).round().astype(int)
        views = [*faces, *(_upright(bodies[place]) for place in places)]
        return [_encode(".jpg", cv2.cvtColor(view, cv2.COLOR_RGB2BGR)) for view in views]

    def silhouettes(self) -> list[bytes]:
        return [_encode(".png", mask) for mask in self.person.silhouettes] if self.is_last else []


class OpenVisit:
    def __init__(self, camera: str, track: Track) -> None:
        self.camera = camera
        self.track_id = uuid.uuid4().hex
        self._offset = time.time() - time.monotonic()
        self.started_at = self.seen_at = track.started + self._offset
        self.first_view_at = (track.first_view or track.started) + self._offset
        self.modality: Modality = "rgb"
        self.answer: Visit | None = None
        """As the service last gave it."""
        self._looked_at = -math.inf
        self._faces, self._bodies = 0.0, 0

    @property
    def is_named(self) -> bool:
        return self.answer is not None and self.answer.decision == "accept"

    def next_look(self, track: Track, now: float) -> Look | None:
        self.seen_at = track.trail.time + self._offset
        if self.is_named or now - self._looked_at < GATHER:
            return None
        faces = sum(face.quality for face in track.faces[:FACES])
        if self._looked_at == -math.inf:
            is_due = faces >= CLEAR_FACE or now + self._offset - self.first_view_at >= GATHER
        else:
            more_bodies = MORE_BODIES * self._bodies < min(track.body_views, ENOUGH_BODIES)
            is_due = more_bodies or faces >= max(BETTER_FACES * self._faces, CLEAR_FACE)
        if not is_due:
            return None
        self._looked_at, self._faces, self._bodies = now, faces, track.body_views
        return Look(track.person(), self.modality, self.seen_at, is_last=False)

    def last_look(self, track: Track) -> Look:
        self.seen_at = track.trail.time + self._offset
        return Look(track.person(), self.modality, self.seen_at, is_last=True)


# The service tells a face's crop from a body's by its shape.
def _square(face: Image) -> Image:
    pad = max(face.shape[0] - face.shape[1], 0) // 2
    return cast(Image, cv2.copyMakeBorder(face, 0, 0, pad, pad, cv2.BORDER_REPLICATE))


def _upright(body: Image) -> Image:
    """Someone who sits or bends is narrowed here, as the body's network would narrow them."""
    height, width = body.shape[:2]
    return body if height >= 2 * width else resize(body, height // 2, height)


def _encode(kind: str, pixels: np.ndarray) -> bytes:
    return cv2.imencode(kind, pixels)[1].tobytes()
