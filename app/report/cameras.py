"""What each camera sees of faces, and its share of the errors."""

from collections import Counter

import numpy as np

from app.report.errors import Errors
from app.report.visits import POOR, Visits
from dprime_client.contract.cameras import MAX_CAMERAS
from dprime_client.contract.report import CameraProblem, CameraTally

LEAST_VISITS = 20
"""Before anything is said against a camera. For its faces, half as many of those."""
LARGE_ENOUGH = 40
"""Pixels. A poor face that is wider than this is poor through blur or pose."""


def by_camera(visits: Visits, unseen: float) -> list[CameraTally]:
    sizes = Counter(visits.camera.tolist())
    busiest = sorted(sizes, key=lambda name: (-sizes[name], name))[:MAX_CAMERAS]
    return [_tally(name, visits.take(visits.camera == name), unseen) for name in busiest]


def _tally(name: str, visits: Visits, unseen: float) -> CameraTally:
    faces = visits.take(visits.face_quality > 0)
    widths = faces.face_width[~np.isnan(faces.face_width)]
    quality = round(float(np.median(faces.face_quality)), 3) if len(faces) else None
    width = float(np.median(widths)) if len(widths) else None
    problems: list[CameraProblem] = []
    if len(visits) >= LEAST_VISITS and 2 * len(faces) < len(visits):
        problems.append("few_faces")
    if 2 * len(faces) >= LEAST_VISITS and quality is not None and quality < POOR:
        problems.append("blurred_faces" if width and width > LARGE_ENOUGH else "small_faces")
    errors = Errors.of(visits, unseen)
    return CameraTally(
        camera=name or None,
        visits=len(visits),
        recognised=visits.is_named.sum(),
        **(errors.figures() if errors else {}),
        with_face=round(len(faces) / len(visits), 3),
        face_quality=quality,
        face_width=width,
        problems=problems,
    )
