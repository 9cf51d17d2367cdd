"""How strangers score against one person, in one channel: the scale of the `default` method.

The reference says what to expect. The gallery's own pairs correct it for this site, and a query's
scores against everyone else correct it for that sighting.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from app.fusion.curves import of_strangers, refine, score_at
from app.fusion.reference import Reference
from app.fusion.samples import MIN_DEVIATION, Floats, Ints, Rows
from models.pool import FLOOR_GALLERY

NEARBY_PEOPLE = 512
"""A query's own scores are taken against this many of the cohort's people, so the cost is fixed."""
CENTRE_WORTH = 1.0
"""The reference's centre counts as this many enrolled people."""
SHAPE_WORTH = 50.0
"""Its shape counts as this many pairs beyond each step of the curve."""
OWN_CENTRE, OWN_SPREAD, OWN_CROWDING = 2.0, 12.0, 30.0
"""With this many other people to compare with, a query's own scores count as much as the rest."""
NEIGHBOURS = 7
DOUBT = 100.0
"""Widens a spread that rests on few scores, since its errors let in more than they keep out."""
LEAST_STRETCH = 0.72
"""Of the spread in a channel that only cameras have taught, since they could have sent noise."""
TWIN = 6.0
"""A score counts only up to this many deviations, since one person may be enrolled twice."""


@dataclass(frozen=True)
class Pairs(Rows):
    """Exemplars that pose as strangers, each against everyone but its own identity.

    The tables are (exemplars, people), through `fisher`, with NaN where there is no such pair.
    """

    plain: Floats
    """With one exemplar of the person, as the network gives it. A reference describes these."""
    nearby: Floats
    """With the person's average, in the gallery's view."""
    scores: Floats
    """As the method scores a person."""
    quality: Floats
    """(exemplars,)"""
    owner: Ints
    """(exemplars,)"""


@dataclass(frozen=True)
class Strangers:
    expected: Reference
    """In the gallery's view, before the query's own scores are seen."""
    curve: Floats
    """Of (score − centre) / spread, once they are."""
    familiarity: float = 0.0
    lift: float = 0.0
    widen: float = 1.0
    """How a person's score differs from the cosine with their average, in centre and spread."""
    least_stretch: float = 0.0
    face: bool = False
    """If so, a query's shift and stretch count only as far as it is blurred."""

    @classmethod
    def fit(
        cls, reference: Reference, pairs: Pairs, familiarity: float, vouched: bool, face: bool
    ) -> Self:
        """Pairs that no operator `vouched` for can only make the reference stricter."""
        plain, nearby, scores = map(bulk, (pairs.plain, pairs.nearby, pairs.scores))
        centre, spread = (float(each.mean()) for each in reference.at(pairs.quality))
        people = len(np.unique(pairs.owner))
        # The view changes every score, so only what the pairs say of plain cosines is weighed.
        scale = scores[1] / plain[1]
        shift = _blend(centre, plain[0], people, CENTRE_WORTH) - plain[0]
        stretch = _blend(1, plain[1] / spread, people, reference.worth)
        expected = replace(
            reference,
            centre=scores[0] + scale * (shift + reference.centre - centre),
            spread=scale * (stretch if vouched else max(stretch, 1)) * reference.spread,
        )
        first = cls(
            expected,
            reference.shape,
            familiarity,
            scores[0] - nearby[0],
            scores[1] / nearby[1],
            0 if vouched else LEAST_STRETCH,
            face,
        )

        standard = first.standardise(pairs)
        standard = standard[~np.isnan(standard)]
        evidence = len(standard) / 2  # Two people meet in both directions.
        standard = standard[of_strangers(reference.shape, standard, evidence, SHAPE_WORTH)]
        curve = refine(reference.shape, standard, evidence, SHAPE_WORTH)
        return replace(first, curve=curve if vouched else np.maximum(curve, reference.shape))

    def standardise(self, pairs: Pairs) -> Floats:
        """Each pair as it would be judged if that person were the best candidate."""
        parts = []
        for some in (pairs.take(rows) for rows in _blocks(len(pairs.owner))):
            centre, spread = self._around(some.quality, some.nearby, some.nearby)
            parts.append((some.scores - centre) / spread)
        return np.concatenate(parts)

    def around(self, quality: Floats, nearby: Floats) -> tuple[Floats, Floats]:
        """The (Q,) centre and spread of each query's scores, were it a stranger.

        `nearby` is (Q, people). NaN marks those to leave out. The nearest, who may be them, is too.
        """
        nearest = np.fmax.reduce(nearby, axis=1, keepdims=True, initial=np.nan)
        parts = [self._around(quality[at], nearby[at], nearest[at]) for at in _blocks(len(nearby))]
        centre, spread = np.concatenate(parts, axis=1)
        return centre[:, 0], spread[:, 0]

    def _around(self, quality: Floats, nearby: Floats, left_out: Floats) -> tuple[Floats, Floats]:
        """From all of a row of `nearby` but one value. There is a result for each in `left_out`."""
        centre, spread = self.expected.at(quality[:, None])
        if nearby.shape[1] <= FLOOR_GALLERY:
            return centre, spread
        # From here on, scores are in deviations from the expected centre.
        origin, unit = centre - self.lift, spread / self.widen
        own, left_out = (np.minimum((each - origin) / unit, TWIN) for each in (nearby, left_out))
        others = (~np.isnan(own)).sum(axis=1, keepdims=True) - 1
        shift, stretch, doubt = self._camera(own, left_out, others)
        if self.face:
            # A clear face that is far from most people is no sign of another camera. It belongs
            # to a minority, and is no further from the few who are like it.
            blur = 1 - quality[:, None]
            shift, stretch, doubt = blur * shift, stretch**blur, doubt**blur

        # Blurred faces and common clothes crowd a few people, whatever their scores with the rest.
        few = min(NEIGHBOURS, (nearby.shape[1] - 1) // 3)
        top = -np.sort(-own, axis=1)[:, : few + 1]
        crowding = (top.sum(axis=1, keepdims=True) - np.maximum(left_out, top[:, -1:])) / few
        usual = self._usual_crowding[others, few - 1]
        shift = _blend(shift, crowding - stretch * usual, others, OWN_CROWDING)
        return centre + spread * shift, spread * stretch * doubt

    def _camera(self, own: Floats, left_out: Floats, others: Ints) -> tuple[Floats, Floats, Floats]:
        """The shift and stretch of all of a query's scores, and the doubt in the stretch."""
        mean = (np.nansum(own, axis=1, keepdims=True) - left_out) / others
        squares = np.nansum(own**2, axis=1, keepdims=True) - left_out**2
        deviation = np.sqrt(np.maximum(squares - others * mean**2, 0) / (others - 1))
        # A whitened view has already taken out about half of what a camera does to the spread.
        stretch = 1 + (1 - self.familiarity / 2) * (_blend(1, deviation, others, OWN_SPREAD) - 1)
        return (
            _blend(0, mean, others, OWN_CENTRE),
            np.maximum(stretch, self.least_stretch),
            np.sqrt(1 + DOUBT * others / (others + OWN_SPREAD) ** 3),
        )

    @cached_property
    def _usual_crowding(self) -> Floats:
        """By how many others there are, and by n − 1: the mean of a stranger's best n scores."""
        others, rank = np.arange(NEARBY_PEOPLE)[:, None], np.arange(NEIGHBOURS)
        # Blom's positions of the best of that many normal scores.
        deviates = -ndtri(np.minimum((rank + 0.625) / (others + 0.25), 0.5))
        return score_at(self.expected.shape, deviates).cumsum(axis=1) / (rank + 1)


def _blocks(rows: int, size: int = 128) -> list[slice]:
    """At least one. A whole cohort's tables, a dozen at once, would take hundreds of megabytes."""
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def _blend(before: Any, seen: Any, evidence: Any, worth: float) -> Any:
    return before + evidence / (evidence + worth) * (seen - before)


def bulk(scores: Floats) -> tuple[float, float]:
    """The mean and deviation, which one person who is enrolled twice cannot carry away."""
    values = scores[~np.isnan(scores)]
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84])
    values = np.minimum(values, middle + TWIN * (high - low) / 2)
    return float(values.mean()), max(float(values.std()), MIN_DEVIATION)
