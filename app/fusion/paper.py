"""The `paper` method: identity-conditioned score fusion, Eq. 2–5 and 8."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import softmax

from app.fusion.method import Entries, Indexed, Prepared, Probes
from app.fusion.precedence import Precedence, fuse_chosen, precedence_of
from app.fusion.samples import MIN_HOLDERS, Bools, Floats, Ints, People, Samples
from app.fusion.separation import dprime, impostor_statistics, typical
from models.pool import Channel


@dataclass(frozen=True)
class PaperStatistics:
    used: Bools
    score_mean: Floats
    score_std: Floats
    typical_dprime: Floats
    alpha: float = 0.5
    """0 gives equal weights."""
    tau: float = 0.5
    precedence: Precedence = None


def best_exemplars(
    people: People, cosines: Floats, weights: Floats, mean: Floats, std: Floats
) -> Ints:
    """(N,) the row of (R, K) cosines that wins Eq. 5 for each person, under (N, K) weights."""
    shared = np.where(np.isnan(cosines), 0, weights[people.owner])
    terms = shared * (cosines - mean) / std
    fused = divide_scores(terms.sum(axis=1, where=~np.isnan(terms)), shared.sum(axis=1))
    return np.lexsort((-fused, people.owner))[people.starts]


def divide_scores(total: Floats, scale: Floats) -> Floats:
    """total / scale, and no score where nothing had any weight."""
    return np.divide(total, scale, out=np.full_like(total, -np.inf), where=scale > 0)


@dataclass(frozen=True)
class Paper:
    stored: ClassVar[tuple[type, ...]] = (PaperStatistics,)
    least_holders: ClassVar[int] = MIN_HOLDERS
    is_normal: ClassVar[bool] = False
    tail_trust: ClassVar[tuple[float, float]] = (1.0, 1.0)
    tail_limit: ClassVar[float] = np.inf
    scale_worth: ClassVar[float] = 0.5
    # Eq. 5 rests on one exemplar, and Eq. 7 can lift an identity from far down any one channel.
    shortlist: ClassVar[int] = 512

    statistics: PaperStatistics
    cohort: People

    @classmethod
    def fit(cls, cohort: People, channels: Sequence[Channel], trusted: Bools) -> Self:
        used = (cohort.held > 0).sum(axis=0) >= cls.least_holders
        mean, std = impostor_statistics(cohort)
        usual = typical(dprime(cohort, cohort))
        statistics = PaperStatistics(used, mean, std, usual, precedence=precedence_of(channels))
        return cls(statistics, cohort)

    @property
    def lasting(self) -> Bools:
        return np.ones_like(self.statistics.used)

    def prepare(self, people: People) -> Prepared:
        factors = np.zeros((*people.samples.present.shape, 2), np.float32)
        return Prepared(factors, people.samples.vectors)

    def index(self, people: People) -> Indexed:
        """Each exemplar is an entry."""
        channels = zip(people.samples.vectors, people.samples.present.T, strict=True)
        entries = (Entries(people.owner[present], rows[present]) for rows, present in channels)
        return Indexed(self.prepare(people).factors, tuple(entries))

    def weigh(self, people: People, prepared: Prepared) -> tuple[Floats, Floats]:
        """Eq. 2 and 3."""
        return self.profile(dprime(people, self.cohort))

    def profile(self, own: Floats) -> tuple[Floats, Floats]:
        """(N, K) separations with their gaps filled, and Eq. 3 of them over the channels in use."""
        stats = self.statistics
        dprimes = np.where(np.isnan(own), stats.typical_dprime, own)
        preference = softmax(np.where(stats.used, dprimes / stats.tau, -np.inf), axis=1)
        return dprimes, (1 - stats.alpha) * stats.used / stats.used.sum() + stats.alpha * preference

    def query_weights(self, present: Bools, quality: Floats) -> Floats:
        return (quality * (present & self.statistics.used)).astype(np.float32)

    def probe(self, samples: Samples, own: Ints | None = None) -> Probes:
        weights = self.query_weights(samples.present, samples.quality)
        stats, none = self.statistics, np.zeros_like(weights)
        centre = none + np.nan_to_num(stats.score_mean).astype(np.float32)
        spread = none + np.where(stats.used, stats.score_std, 1).astype(np.float32)
        return Probes(samples, weights, samples.vectors, samples.vectors, none, centre, spread)

    def evidence(self, probes: Probes, people: People, factors: Floats) -> list[Floats]:
        """Eq. 4: (R, Q) per channel."""
        return [
            (exemplars @ probes.directions[k].T - probes.centre[:, k]) / probes.spread[:, k]
            for k, exemplars in enumerate(people.samples.vectors)
        ]

    def paired_evidence(
        self, probes: Probes, products: list[Floats], people: People, factors: Floats, query: Ints
    ) -> list[Floats]:
        rows = query[people.owner]
        centre, spread = probes.centre[rows, :, None], probes.spread[rows, :, None]
        return [(each - centre[:, k]) / spread[:, k] for k, each in enumerate(products)]

    def fuse(
        self, evidence: list[Floats], people: People, weights: Floats, query_weights: Floats
    ) -> Floats:
        """Eq. 5 with the weights of Eq. 8, renormalised over the channels that a pair shares."""

        def fuse(evidence: list[Floats], weights: Floats, asked: Floats) -> Floats:
            row_weights = (weights[people.owner] * people.samples.present).astype(np.float32)
            total = np.zeros_like(evidence[0])
            for k in np.flatnonzero(asked.any(axis=0)):
                total += evidence[k] * row_weights[:, k, None] * asked[:, k]
            return people.pool(np.maximum, divide_scores(total, row_weights @ asked.T))

        weights = weights * (people.held > 0)
        return fuse_chosen(fuse, self.statistics.precedence, evidence, weights, query_weights)

    def explain(self, people: People, cosines: Floats, weights: Floats) -> tuple[Ints, Floats]:
        stats = self.statistics
        rows = best_exemplars(people, cosines, weights, stats.score_mean, stats.score_std)
        return rows, cosines[rows]

    def contradicts(self, evidence: list[Floats], channel: int) -> bool:
        """The paper lets no channel overrule the sum."""
        return False
