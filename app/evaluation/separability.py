"""Table A2 of the fusion paper: other measures than d′ of how a channel sets one person apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from app.evaluation.baselines import equal_error_rate
from app.evaluation.fusion import EQUAL, PAPER, Fusion
from app.fusion.method import Prepared
from app.fusion.paper import Paper
from app.fusion.samples import MIN_DEVIATION, Floats, People
from app.fusion.separation import dprime

RIDGE = 1e-2
"""One person's few pairs are often separable, which leaves an unpenalised fit without a bound."""
FITTED_PAIRS = 500
"""Of each kind, for one person."""

Measure = Callable[[Floats, Floats], float]
"""Of one channel's genuine cosines, and its impostor cosines in order."""
Classifier = Callable[[Floats, Floats], Floats]
"""(pairs, K) genuine and impostor z-scores → (K,) coefficients."""


def auc(genuine: Floats, impostor: Floats) -> float:
    return float(np.searchsorted(impostor, genuine).mean() / len(impostor))


def discriminant(genuine: Floats, impostor: Floats) -> Floats:
    scatter = sum(np.cov(each, rowvar=False, bias=True) for each in (genuine, impostor)) / 2
    gap = genuine.mean(axis=0) - impostor.mean(axis=0)
    return np.linalg.solve(scatter + RIDGE * np.eye(len(gap)), gap)


def logistic(genuine: Floats, impostor: Floats) -> Floats:
    """The two kinds of pair count the same."""
    with_bias = [np.column_stack([each, np.ones(len(each))]) for each in (genuine, impostor)]
    signed = np.concatenate([with_bias[0], -with_bias[1]])
    share = np.concatenate([np.full(len(each), 0.5 / len(each)) for each in with_bias])

    def loss(numbers: Floats) -> tuple[float, Floats]:
        margin, slopes = signed @ numbers, np.append(numbers[:-1], 0)
        value = share @ np.logaddexp(0, -margin) + RIDGE * slopes @ slopes / 2
        return value, RIDGE * slopes - (share * expit(-margin)) @ signed

    return minimize(loss, np.zeros(signed.shape[1]), jac=True, method="L-BFGS-B").x[:-1]


def _pairs(people: People, cohort: People) -> Iterator[tuple[Floats, Floats]]:
    """Each person's (pairs, K) genuine and impostor cosines, with NaN for a missing channel."""
    for key, span in zip(people.keys, people.spans(), strict=True):
        own = people.samples.take(span)
        others = own.cosines(cohort.samples)[:, cohort.keys[cohort.owner] != key]
        yield own.cosines(own)[np.triu_indices(len(own), 1)], others.reshape(-1, others.shape[2])


@dataclass(frozen=True)
class Measured(Paper):
    """Eq. 3 of another measure, once it has the mean and variance of the cohort's d′."""

    measure: Measure

    def weigh(self, people: People, prepared: Prepared) -> tuple[Floats, Floats]:
        slope, offset = self._scale
        return self.profile(slope * self._of(people) + offset)

    @cached_property
    def _scale(self) -> tuple[float, float]:
        mine, usual = self._of(self.cohort), dprime(self.cohort, self.cohort)
        if not (known := np.isfinite(mine + usual)).any():
            return 1, 0
        slope = usual[known].std() / max(mine[known].std(), MIN_DEVIATION)
        return slope, usual[known].mean() - slope * mine[known].mean()

    def _of(self, people: People) -> Floats:
        found = np.full(people.held.shape, np.nan)
        for row, pairs in zip(found, _pairs(people, self.cohort), strict=True):
            for k in range(len(row)):
                genuine, impostor = (each[~np.isnan(each[:, k]), k] for each in pairs)
                if len(genuine) and len(impostor):
                    row[k] = self.measure(genuine, np.sort(impostor))
        return found


@dataclass(frozen=True)
class Classified(Paper):
    """Weights fitted on each person's pairs, and shrunk to those of all pairs as in Eq. 6."""

    classifier: Classifier

    def weigh(self, people: People, prepared: Prepared) -> tuple[Floats, Floats]:
        shared, usual_count = self._prior
        weights = np.zeros(people.held.shape)
        for row, (genuine, impostor) in zip(weights, self._z_scores(people), strict=True):
            trust = len(genuine) / (len(genuine) + usual_count)
            row[self.statistics.used] = trust * self._fit(genuine, impostor) + (1 - trust) * shared
        return super().weigh(people, prepared)[0], weights

    @cached_property
    def _prior(self) -> tuple[Floats, float]:
        genuine, impostor = zip(*self._z_scores(self.cohort), strict=True)
        count = np.median([len(each) for each in genuine if len(each)] or [1])
        return self._fit(np.concatenate(genuine), np.concatenate(impostor)), float(count)

    def _z_scores(self, people: People) -> Iterator[list[Floats]]:
        """Of the pairs that have every channel in use, evenly thinned."""
        stats = self.statistics
        for pairs in _pairs(people, self.cohort):
            scores = (
                ((each - stats.score_mean) / stats.score_std)[:, stats.used] for each in pairs
            )
            whole = (each[~np.isnan(each).any(axis=1)] for each in scores)
            yield [each[:: len(each) // FITTED_PAIRS + 1] for each in whole]

    def _fit(self, genuine: Floats, impostor: Floats) -> Floats:
        """No weight is quite zero, so that a pair with only that channel still has a score."""
        found: Floats = np.zeros(genuine.shape[1])
        if len(genuine) and len(impostor):
            found = self.classifier(genuine, impostor)
        weights = np.maximum(found, 1e-4)
        return weights / weights.sum()


def _with(kind: Callable[..., Paper]) -> Fusion:
    return replace(PAPER, adapt=lambda paper: kind(paper.statistics, paper.cohort))


MEASURES: dict[str, Measure] = {
    "genuine mean": lambda genuine, _: float(genuine.mean()),
    "genuine − impostor mean": lambda genuine, impostor: float(genuine.mean() - impostor.mean()),
    "AUC": auc,
    "1 − EER": lambda genuine, impostor: 1 - equal_error_rate(genuine, impostor),
}
APPROACHES = {
    "equal weights": EQUAL,
    "d′": PAPER,
    **{name: _with(partial(Measured, measure=each)) for name, each in MEASURES.items()},
    "LDA": _with(partial(Classified, classifier=discriminant)),
    "logistic regression": _with(partial(Classified, classifier=logistic)),
}
