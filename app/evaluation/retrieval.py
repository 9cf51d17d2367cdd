"""Closed-set ranking: Rank-1 and mAP, with the exclusions that re-ID benchmarks use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from app.evaluation.datasets import UNKNOWN_CAMERA, Item
from app.fusion.samples import Bools, Floats
from models.sample import unit

Term = Literal["any", "short", "long"]
Scorer = Callable[[NDArray[np.intp]], Floats]
"""Query rows → their (rows, gallery) scores. A pair that cannot be compared is NaN or −inf."""

BLOCK_SCORES = 2_000_000
"""Scores held at once, whatever the number of queries."""


@dataclass(frozen=True)
class Labels:
    """What is known of each row of a query set or a gallery."""

    identity: NDArray[Any]
    camera: NDArray[Any]
    outfit: NDArray[Any]
    modality: NDArray[Any]

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self:
        names = ("identity", "camera", "outfit", "modality")
        return cls(*(np.array([getattr(item, name) for item in items]) for name in names))

    def __len__(self) -> int:
        return len(self.identity)


@dataclass(frozen=True)
class Ranking:
    """Rates from 0 to 1, over the queries that have a match left after the exclusions."""

    rank1: float
    mean_ap: float
    queries: int


def retrieval(
    query_vectors: Floats,
    gallery_vectors: Floats,
    query: Labels,
    gallery: Labels,
    term: Term = "any",
    cross_modality: bool = False,
) -> Ranking:
    """Rank (gallery, dim) vectors by their cosine with each of (queries, dim) vectors."""
    probes, exemplars = unit(query_vectors), unit(gallery_vectors)
    return rank(lambda rows: probes[rows] @ exemplars.T, query, gallery, term, cross_modality)


def rank(
    scorer: Scorer,
    query: Labels,
    gallery: Labels,
    term: Term = "any",
    cross_modality: bool = False,
    parts: Sequence[Bools] | None = None,
    blind: tuple[int, int] | None = None,
) -> Ranking:
    """Gallery rows of the query's person and camera never count.

    The `short` term also drops that person's other outfits, and `long` the same outfit.
    `cross_modality` drops everyone's rows in the query's own modality. `parts` are masks of the
    gallery, each searched as a gallery of its own. Queries from the first camera of `blind` meet
    no row from the second.
    """
    if parts is None:
        parts = [np.ones(len(gallery), dtype=bool)]
    rows_of: dict[Any, list[int]] = {}
    for index, identity in enumerate(gallery.identity.tolist()):
        rows_of.setdefault(identity, []).append(index)
    mated = np.flatnonzero([identity in rows_of for identity in query.identity.tolist()])
    comparable = {
        modality: (gallery.modality != modality) | (not cross_modality)
        for modality in np.unique(query.modality)
    }

    outcomes = []
    for block in blocks(mated, len(gallery)):
        for row, scores in zip(block, scorer(block), strict=True):
            own = np.array(rows_of[query.identity[row]])
            others = comparable[query.modality[row]].copy()
            if blind and query.camera[row] == blind[0]:
                others &= gallery.camera != blind[1]
            counted = others[own]
            others[own] = False
            if query.camera[row] != UNKNOWN_CAMERA:
                counted &= gallery.camera[own] != query.camera[row]
            if term != "any":
                counted &= (gallery.outfit[own] == query.outfit[row]) == (term == "short")
            for part in parts:
                if len(matches := own[counted & part[own]]):
                    outcomes.append(_first_and_precision(scores[matches], scores[others & part]))
    if not outcomes:
        return Ranking(float("nan"), float("nan"), 0)
    rank1, mean_ap = np.mean(outcomes, axis=0)
    return Ranking(float(rank1), float(mean_ap), len(outcomes))


def blocks(rows: NDArray[np.intp], width: int) -> list[NDArray[np.intp]]:
    """Cut query rows into runs whose scores against `width` exemplars fit in memory."""
    step = max(BLOCK_SCORES // max(width, 1), 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def _first_and_precision(right: Floats, wrong: Floats) -> tuple[bool, float]:
    """Ties go to the wrong person, and a match without a score is never found."""
    found = np.sort(right[right > -np.inf])[::-1]
    if not len(found):
        return False, 0.0
    rivals = np.sort(wrong[wrong >= found[-1]])
    ahead = len(rivals) - np.searchsorted(rivals, found, side="left")
    place = np.arange(1, len(found) + 1)
    return bool(ahead[0] == 0), float((place / (place + ahead)).sum() / len(right))
