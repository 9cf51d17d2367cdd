"""The `default` method: comparable evidence per channel, summed so that none counts twice."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import nnls

from app.fusion.default_fit import DefaultStatistics, fit_statistics, reference_people
from app.fusion.method import Prepared, Probes
from app.fusion.paper import best_exemplar, divide_scores
from app.fusion.samples import Bools, Floats, Ints, People, Samples
from app.fusion.templates import (
    MIN_QUALITY,
    Templates,
    apply_curve,
    crowding,
    left_out_cosines,
    person_scores,
)

OWN_DPRIME = 0.25
"""A few exemplars give a noisy d′, so a person's own moves their weights only this far."""
ORDINARY = 2.33
"""One stranger in a hundred reaches this evidence in a channel."""
MIN_REFERENCE = 3


class Default:
    tail_trust: ClassVar[tuple[float, float]] = (1 / 3, 0.0)
    tail_limit: ClassVar[float] = 4.5
    rows_per_entry: ClassVar[int] = 6
    shortlist: ClassVar[int] = 64

    def __init__(self, statistics: DefaultStatistics, cohort: People) -> None:
        self.statistics = statistics
        self.cohort = cohort
        self._views = statistics.views
        # Averages are a person's biometric data, so they are made here and never stored.
        references = [reference_people(cohort, k) for k in range(len(self._views))]
        self._reference_keys = [people.keys for people in references]
        self._reference_means = [
            Templates(people, k, self._views[k]).means for k, people in enumerate(references)
        ]
        self._used = statistics.used & [len(people) >= MIN_REFERENCE for people in references]
        self._solved: dict[bytes, Floats] = {}

    @classmethod
    def fit(cls, cohort: People, supporting: Sequence[bool]) -> Self:
        return cls(fit_statistics(cohort, supporting), cohort)

    def prepare(self, people: People) -> Prepared:
        templates = [Templates(people, k, view) for k, view in enumerate(self._views)]
        factors = np.array([(each.scale, each.share) for each in templates]).transpose(2, 0, 1)
        return Prepared(factors, tuple(each.weighted for each in templates))

    def weigh(self, people: People, prepared: Prepared) -> tuple[Floats, Floats]:
        """A person's d′ is the channel's strength, scaled by how well their exemplars agree."""
        stats = self.statistics
        cosines = np.column_stack(
            [left_out_cosines(people, k, rows) for k, rows in enumerate(prepared.entries)]
        )
        mean = people.pool(np.add, np.nan_to_num(cosines)) / np.maximum(people.held, 1)
        relative = np.where(people.held > 1, mean / stats.usual_cosine, 1)
        weights = 1 + OWN_DPRIME * (np.clip(relative, 0, 2) - 1)
        return relative * stats.strength, weights * stats.used

    def query_weights(self, present: Bools, quality: Floats) -> Floats:
        stats = self.statistics
        log_quality = np.log(np.maximum(quality, MIN_QUALITY)) - stats.usual_log_quality
        worth = np.maximum(1 + stats.quality_slope * log_quality, 0.1) * (quality > 0)
        solved = [self._solve(channels) for channels in present & self._used]
        return (np.reshape(solved, worth.shape) * worth).astype(np.float32)

    def _solve(self, channels: Bools) -> Floats:
        """(K,) the weights w ≥ 0 that best separate people: Rw = strength, for correlation R."""
        key = channels.tobytes()
        if key not in self._solved:
            weights = np.zeros(len(channels))
            if channels.any():
                strength = self.statistics.strength[channels]
                correlation = self.statistics.correlation[np.ix_(channels, channels)]
                values, vectors = np.linalg.eigh(correlation)
                # The floor keeps this solvable when two channels are one model.
                root = np.sqrt(np.maximum(values, 0.02))
                best, _ = nnls(root[:, None] * vectors.T, vectors.T @ strength / root)
                # A redundant channel keeps a little, for people who have no other.
                weights[channels] = np.maximum(best, 0.02 * strength)
            self._solved[key] = weights
        return self._solved[key]

    def probe(self, samples: Samples, own: Ints | None = None) -> Probes:
        search, directions = [], []
        offsets, crowded = np.zeros((2, *samples.present.shape), np.float32)
        for k, view in enumerate(self._views):
            whitened, _ = view.apply(samples.vectors[k])
            search.append(whitened)
            # Mapping the query back lets it be compared with raw exemplars.
            directions.append(view.damp(whitened))
            offsets[:, k] = directions[k] @ view.centre
            if self._used[k]:
                nearby = whitened @ self._reference_means[k].T
                if own is not None:
                    nearby[own[:, None] == self._reference_keys[k]] = -np.inf
                crowded[:, k] = crowding(nearby, view)
        weights = self.query_weights(samples.present, samples.quality)
        return Probes(samples, weights, tuple(search), tuple(directions), offsets, crowded)

    def evidence(self, probes: Probes, people: People, factors: Floats) -> list[Floats]:
        """(N, Q) per channel. For strangers each is close to a standard normal."""
        result = []
        for k, exemplars in enumerate(people.samples.vectors):
            cosines = exemplars @ probes.directions[k].T
            cosines -= probes.offsets[:, k]
            cosines *= factors[:, k, 0, None]
            scores = person_scores(cosines, people, people.samples.present[:, k], factors[:, k, 1])
            result.append(apply_curve(self.statistics.curves[k], scores - probes.crowding[:, k]))
        return result

    def fuse(
        self, evidence: list[Floats], people: People, weights: Floats, query_weights: Floats
    ) -> Floats:
        """The weighted sum over its impostor deviation, which missing channels cannot widen."""
        weights = (weights * (people.held > 0)).astype(np.float32)
        total = np.zeros_like(evidence[0])
        for k in np.flatnonzero(query_weights.any(axis=0)):
            total += evidence[k] * weights[:, k, None] * query_weights[:, k]
        correlation = self.statistics.correlation.astype(np.float32).ravel()
        variance = (_products(weights) * correlation) @ _products(query_weights).T
        return divide_scores(total, np.sqrt(variance))

    def explain(self, cosines: Floats, weights: Floats) -> tuple[int, Floats]:
        row = best_exemplar(cosines, weights, self.statistics.score_mean, self.statistics.score_std)
        return row, np.fmax.reduce(cosines, axis=0)

    def contradicts(self, evidence: list[Floats], channel: int) -> bool:
        return bool(evidence[channel].item() < ORDINARY)


def _products(weights: Floats) -> Floats:
    """(rows, K²): every product of two of a row's weights."""
    return (weights[:, :, None] * weights[:, None, :]).reshape(-1, weights.shape[1] ** 2)
