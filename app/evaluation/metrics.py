"""Verification and open-set rates. All run from 0 to 1, and are NaN where nothing was counted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.evaluation.retrieval import blocks
from app.evaluation.samples import Labelled, Split
from app.fusion.samples import Bools, Floats

PairScorer = Callable[[Labelled], Floats]
"""Queries → (queries, exemplars) scores. A pair that cannot be compared is NaN or −inf."""

RATE = 0.01
"""The false-alarm rate at which the paper states its figures."""


@dataclass(frozen=True)
class Matcher:
    pairs: PairScorer
    """Scores each exemplar alone."""
    people: PairScorer
    """Gives scores whose maximum over an identity's exemplars is that identity's score."""


Method = Callable[[Labelled], Matcher]
"""Fits on a gallery alone."""


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float
    """The sample deviation over trials."""

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        known = [value for value in values if not np.isnan(value)]
        mean = np.mean(known) if known else np.nan
        return cls(float(mean), float(np.std(known, ddof=1) if len(known) > 1 else np.nan))


def share(flags: Bools) -> float:
    return float(flags.mean()) if len(flags) else float("nan")


@dataclass(frozen=True)
class Searches:
    """The outcome of searching one gallery with each query."""

    best: Floats
    """The top score, or −inf."""
    right: Bools
    """The query's own identity ranks first."""
    mated: Bools

    def threshold(self, fpir: float = RATE) -> float:
        """Of M non-mated queries, the ⌊fpir · M⌋-th highest score; at least the highest.

        If the next one ties with it, reaching it would let in more, so it must be exceeded.
        """
        strangers = np.sort(self.best[~self.mated])[::-1]
        if not len(strangers):
            return float("nan")
        last, *refused = strangers[max(_count(fpir, len(strangers)), 1) - 1 :][:2]
        is_tied = np.isfinite(last) and refused == [last]
        return float(np.nextafter(last, np.inf, dtype=last.dtype) if is_tied else last)

    def fnir(self, fpir: float = RATE) -> float:
        if np.isnan(threshold := self.threshold(fpir)):
            return threshold
        return 1 - share((self.right & (self.best >= threshold))[self.mated])


def _count(rate: float, total: int) -> int:
    # In floating point, 0.07 × 100 is above 7 and 0.29 × 100 is below 29.
    return int(rate * total + 1e-9)


def scored_blocks(scorer: PairScorer, split: Split) -> Iterable[tuple[Floats, Bools]]:
    """Scores, with −inf for NaN, and which of the pairs are genuine."""
    _, codes = np.unique(
        np.concatenate([split.queries.identity, split.gallery.identity]), return_inverse=True
    )
    asked, enrolled = np.split(codes, [len(split.queries)])
    for rows in blocks(np.arange(len(asked)), len(enrolled)):
        yield np.fmax(scorer(split.queries.take(rows)), -np.inf), asked[rows, None] == enrolled


def search(scorer: PairScorer, split: Split) -> Searches:
    own, other = [], []
    for scores, genuine in scored_blocks(scorer, split):
        own.append(scores.max(axis=1, where=genuine, initial=-np.inf))
        other.append(scores.max(axis=1, where=~genuine, initial=-np.inf))
    mate, rival = np.concatenate(own), np.concatenate(other)
    return Searches(np.maximum(mate, rival), mate > rival, split.mated)


def true_accept_rate(scorer: PairScorer, split: Split, far: float = RATE) -> float:
    """Over all query–exemplar pairs. Only the highest impostor scores are kept in memory."""
    enough = _count(far, len(split.queries) * len(split.gallery)) + 1
    genuine_scores, highest, impostors = [], np.empty(0, dtype=np.float32), 0
    for scores, genuine in scored_blocks(scorer, split):
        genuine_scores.append(scores[genuine])
        impostors += int((~genuine).sum())
        highest = np.concatenate([highest, scores[~genuine]])
        if len(highest) > enough:
            highest = np.partition(highest, -enough)[-enough:]
    first_refused = np.sort(highest)[::-1][_count(far, impostors)]
    return share(np.concatenate(genuine_scores) > first_refused)
