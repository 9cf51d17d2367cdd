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

GATHER = 0.15
"""Seconds from the first good view to the first look, unless it has a clear face. It lets one more
view in. No two looks are closer."""
LONGEST_WAIT = 2.0
"""Seconds for which a good view is waited for. Someone who comes in is at first only a head, and
that would waste the look with the largest share."""
CLEAR_FACE = 0.5
FACES = VIEWS // 2
BETTER_FACES, MORE_BODIES = 1.6, 3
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
        self.modality: Modality = "rgb"
        self.answer: Visit | None = None
        """As the service last gave it."""
        self._looked_at = -math.inf
        self._faces, self._body_rank, self._body_views = 0.0, 0, 0

    @property
    def is_named(self) -> bool:
        return self.answer is not None and self.answer.decision == "accept"

    def next_look(self, track: Track, now: float) -> Look | None:
        self.seen_at = track.trail.time + self._offset
        faces = sum(face.quality for face in track.faces[:FACES])
        if self.is_named or now - self._looked_at < GATHER or not self._is_due(track, faces, now):
            return None
        self._looked_at, self._faces = now, faces
        self._body_rank, self._body_views = track.body_rank, track.body_views
        return Look(track.person(), self.modality, self.seen_at, is_last=False)

    def last_look(self, track: Track) -> Look:
        self.seen_at = track.trail.time + self._offset
        return Look(track.person(), self.modality, self.seen_at, is_last=True)

    def _is_due(self, track: Track, faces: float, now: float) -> bool:
        if faces >= max(BETTER_FACES * self._faces, CLEAR_FACE):
            return True
        if self._looked_at == -math.inf:
            good = track.first_good_view
            return now >= (track.started + LONGEST_WAIT if good is None else good + GATHER)
        more_views = 0 < MORE_BODIES * self._body_views <= min(track.body_views, ENOUGH_BODIES)
        return more_views or track.body_rank > self._body_rank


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
