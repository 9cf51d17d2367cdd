"""A fusion method joined to tail calibration: the one scoring path of service and evaluation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.fusion.method import Method, Probes
from app.fusion.precedence import chosen
from app.fusion.samples import Bools, Floats, Ints, People, Rows, Samples
from app.fusion.tails import NORMAL_MEAN, NORMAL_STD, TailPrior, Tails, calibrate

FOLDS = 4
LEAST_PRIOR = 200
"""A known tail counts as at least this many scores, so that a few cannot move a person's."""


@dataclass(frozen=True)
class Profiles(Rows):
    dprime: Floats
    """(N, K)"""
    weights: Floats
    """(N, K)"""
    tail_mean: Floats
    """(N,)"""
    tail_std: Floats
    """(N,)"""

    @classmethod
    def empty(cls, people: int, channels: int) -> Self:
        table, column = np.zeros((people, channels), np.float32), np.zeros(people, np.float32)
        return cls(table, table.copy(), column, column.copy())

    def put(self, rows: Ints | slice, other: "Profiles") -> None:
        for name, mine in vars(self).items():
            mine[rows] = getattr(other, name)


@dataclass(frozen=True)
class Fitted:
    """People with all that is needed to score them."""

    people: People
    factors: Floats
    profiles: Profiles


class Impostors:
    """The cohort's exemplars, each posing as a stranger to everyone but its own identity."""

    def __init__(self, method: Method) -> None:
        cohort = method.cohort
        self.method = method
        self.keys = cohort.keys[cohort.owner]
        whole = method.query_weights(cohort.samples.present, np.ones_like(cohort.samples.quality))
        self.probes = replace(method.probe(cohort.samples, self.keys), weights=whole)
        self.folds = cohort.folds(FOLDS)[cohort.owner]

    def fuse(
        self, evidence: list[Floats], people: People, weights: Floats, query_weights: Floats
    ) -> Floats:
        fused = self.method.fuse(evidence, people, weights, query_weights)
        fused[people.keys[:, None] == self.keys] = -np.inf
        return fused

    def tails(self, people: People, factors: Floats, weights: Floats) -> Tails:
        evidence = self.method.evidence(self.probes, people, factors)
        fused = self.fuse(evidence, people, weights, self.probes.weights)
        return Tails.of(np.minimum(fused, self.method.tail_limit))


@dataclass(frozen=True)
class Scorer:
    method: Method
    prior: TailPrior

    @classmethod
    def fit(cls, method: Method) -> Self | None:
        """None if the cohort is too small for a tail."""
        if method.is_normal:
            return cls.on_normal_scale(method)
        if not method.statistics.used.any():
            return None
        prepared = method.prepare(method.cohort)
        _, weights = method.weigh(method.cohort, prepared)
        prior = TailPrior.pool(Impostors(method).tails(method.cohort, prepared.factors, weights))
        return cls(method, prior) if prior else None

    @classmethod
    def on_normal_scale(cls, method: Method) -> Self:
        count = max(len(method.cohort.samples), LEAST_PRIOR)
        return cls(method, TailPrior(NORMAL_MEAN, NORMAL_STD, count))

    @cached_property
    def impostors(self) -> Impostors:
        return Impostors(self.method)

    def warm_up(self) -> None:
        """Do the slow part of the first `profile` now, as a caller may before it takes a lock."""
        _ = self.impostors

    @cached_property
    def whole_weights(self) -> Floats:
        """(K,) those of a query that has every channel, at full quality."""
        whole = np.ones((1, len(self.method.statistics.used)), np.float32)
        return self.method.query_weights(whole > 0, whole)[0]

    @cached_property
    def usual_weights(self) -> Floats:
        """(K,) its shares, with a person who has every channel too."""
        weights = self.chosen(self.whole_weights)
        return weights / (weights.sum() or 1)

    def chosen(self, weights: Floats) -> Floats:
        """Of the (..., K) weights that a query and a person share, those that count."""
        return chosen(weights, self.method.statistics.precedence)

    def profile(self, people: People, factors: Floats, dprime: Floats, weights: Floats) -> Profiles:
        """Fit these people's tails, at a cost that does not depend on the gallery's size."""
        tails = self.impostors.tails(people, factors, weights)
        return Profiles(dprime, weights, *self.prior.shrink(tails, self.method.tail_trust))

    def score(self, probes: Probes, fitted: Fitted) -> Floats:
        """(N, Q) final scores."""
        people, profiles = fitted.people, fitted.profiles
        evidence = self.method.evidence(probes, people, fitted.factors)
        fused = self.method.fuse(evidence, people, profiles.weights, probes.weights)
        return calibrate(fused, profiles.tail_mean, profiles.tail_std)

    def score_paired(
        self, probes: Probes, products: list[Floats], fitted: Fitted, query: Ints
    ) -> Floats:
        """(N,) final scores, each against its own query, as in `Method.paired_evidence`."""
        people, profiles = fitted.people, fitted.profiles
        evidence = self.method.paired_evidence(probes, products, people, fitted.factors, query)
        # Only the products of the two sides' weights count, so the person's side can carry both.
        weights = profiles.weights * probes.weights[query]
        fused = self.method.fuse(evidence, people, weights, np.ones_like(probes.weights[:1]))
        return calibrate(fused, profiles.tail_mean, profiles.tail_std)[:, 0]

    def score_views(self, probes: Probes, fitted: Fitted) -> Floats:
        """(1 + K, N, Q) final scores: with all of a query's channels, then with each alone."""
        people, profiles = fitted.people, fitted.profiles
        evidence = self.method.evidence(probes, people, fitted.factors)
        fused = (
            self.method.fuse(evidence, people, profiles.weights, view)
            for view in _views(probes.weights)
        )
        return np.array([calibrate(each, profiles.tail_mean, profiles.tail_std) for each in fused])

    def score_pairs(self, probes: Probes, others: Samples, *channels: Bools) -> Floats:
        """(sets of channels, R, Q) final scores, with each of `others` as a usual person."""
        rows = np.arange(len(others))
        people = People(others, np.ones_like(rows), rows)
        evidence = self.method.evidence(probes, people, self.method.prepare(people).factors)
        usual = np.ones_like(others.quality)
        fused = [self.method.fuse(evidence, people, usual, probes.weights * k) for k in channels]
        return (np.array(fused) - self.prior.mean) / self.prior.std

    def score_exemplars(self, probes: Probes, fitted: Fitted) -> Floats:
        """(R, Q) final scores of each exemplar alone under its identity's profile."""
        people = fitted.people
        alone = People(people.samples, np.ones_like(people.owner), people.keys[people.owner])
        single = Fitted(
            alone, self.method.prepare(alone).factors, fitted.profiles.take(people.owner)
        )
        return self.score(probes, single)

    def rehearse(self, people: People) -> tuple[Fitted, Floats]:
        """Fit these people, and find each impostor's best score among them.

        The scores are (1 + K, cohort rows): with all of the impostor's channels, then with each
        alone. No impostor is scored by a tail that it helped to shape, which would hide its best.
        """
        impostors, trust = self.impostors, self.method.tail_trust
        prepared = self.method.prepare(people)
        dprime, weights = self.method.weigh(people, prepared)
        evidence = self.method.evidence(impostors.probes, people, prepared.factors)
        fused = impostors.fuse(evidence, people, weights, impostors.probes.weights)
        limited = np.minimum(fused, self.method.tail_limit)
        tails = Tails.of(limited)

        mean, std = np.zeros((2, len(people), FOLDS), np.float32)
        for fold in range(FOLDS):
            rest = Tails.of(np.where(impostors.folds == fold, -np.inf, limited), least=1)
            rest = replace(rest, count=tails.count * (rest.count > 0))
            mean[:, fold], std[:, fold] = self.prior.shrink(rest, trust)
        mean, std = mean[:, impostors.folds], std[:, impostors.folds]

        _, *views = _views(impostors.probes.weights)
        alone = [impostors.fuse(evidence, people, weights, view) for view in views]
        best = np.array([((scores - mean) / std).max(axis=0) for scores in (fused, *alone)])
        profiles = Profiles(dprime, weights, *self.prior.shrink(tails, trust))
        return Fitted(people, prepared.factors, profiles), best


def _views(weights: Floats) -> list[Floats]:
    """Queries' (Q, K) weights as they are, then with each channel alone."""
    return [weights, *(weights * one for one in np.eye(weights.shape[1], dtype=np.float32))]
