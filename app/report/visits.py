"""From looks and verdicts to what the report counts: one row for each visit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from app.fusion.samples import Bools, Floats, Ints, Rows
from app.gallery.rules import CLEAR
from app.settings import DAY
from app.store.looks import Look, Ruled
from dprime_client.contract.report import View

VIEWS: tuple[View, ...] = get_args(View)
CLEAR_FACE, FAIR_FACE, POOR_FACE, NO_FACE, NOT_COMPARED = range(len(VIEWS))
POOR = 0.25
"""The quality of a sharp face that is 25 pixels wide."""
VISIT_SHARE = 0.65
"""Of the target rate. A visit's looks spend from 0.5 to 0.82 of it."""

Names = NDArray[np.object_]


@dataclass(frozen=True)
class Visits(Rows):
    """An empty name stands for none."""

    at: Floats
    day: Floats
    camera: Names
    named: Names
    """The person whom the service took it for."""
    rarity: Floats
    """Of the look that named someone, or else of the best view. NaN if nobody was compared."""
    rarity_quality: Floats
    """Of the face in that look."""
    face_quality: Floats
    """Of the best face, or 0."""
    face_width: Floats
    chance: Floats
    """That a stranger would have had of being named."""
    ruled: Names
    """The person whom a verdict named."""
    is_wrong: Bools
    """A verdict took the service's name away."""

    @classmethod
    def of(cls, looks: Sequence[Look], verdicts: Sequence[Ruled], target: float) -> Self:
        grouped, ruled = defaultdict(list), defaultdict(list)
        key_of = {look.id: look.visit_id or look.id for look in looks}
        for look in looks:
            grouped[key_of[look.id]].append(look)
        for verdict in verdicts:
            ruled[key_of.get(verdict.event_id)].append(verdict)
        rows = [_row(own, ruled.get(key, ()), target) for key, own in grouped.items()]
        kinds = (float, float, object, object, float, float, float, float, float, object, bool)
        return cls(*(np.array([row[k] for row in rows], kind) for k, kind in enumerate(kinds)))

    def __len__(self) -> int:
        return len(self.at)

    @property
    def is_named(self) -> Bools:
        return self.named != ""

    @property
    def is_ruled_missed(self) -> Bools:
        return (self.ruled != "") & (self.ruled != self.named)

    @property
    def view(self) -> Ints:
        quality = self.face_quality
        cases = np.isnan(self.rarity), quality == 0, quality < POOR, quality < CLEAR
        return np.select(cases, (NOT_COMPARED, NO_FACE, POOR_FACE, FAIR_FACE), CLEAR_FACE)

    def occasions(self) -> float:
        """How many independent pieces of evidence the named visits make.

        One person's visits of one day are one piece, and a few busy people outweigh the rest.
        """
        named = self.take(self.is_named)
        sizes = Counter(zip(named.named.tolist(), named.day.tolist(), strict=True))
        return len(named) ** 2 / max(sum(size**2 for size in sizes.values()), 1)


def _row(looks: list[Look], verdicts: Sequence[Ruled], target: float) -> tuple[Any, ...]:
    # Chosen with no regard to its score, so that a stranger's is that of a single try.
    best = max(looks, key=lambda look: (look.rarity is not None, look.face_quality, look.at))
    naming = [look for look in looks if (look.named_visit if look.visit_id else look.person)]
    told = naming[0] if naming else best
    named = (told.person if naming else None) or ""
    ruled, is_wrong = "", False
    for verdict, _, person in verdicts:
        if verdict != "deny":
            ruled, is_wrong = person, named not in ("", person)
        elif person in (named, ruled):
            ruled, is_wrong = "", bool(named)
    chance = (best.target_fpir or target) * (VISIT_SHARE if best.visit_id else 1)
    return (
        best.at,
        (best.captured_at or best.at) // DAY,
        best.camera or "",
        named,
        told.rarity,
        told.face_quality,
        best.face_quality,
        best.face_width,
        chance * (best.rarity is not None),
        ruled,
        is_wrong,
    )
