"""The `default` method: comparable evidence per channel, summed so that none counts twice."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import nnls

from app.fusion.curves import deviate_of
from app.fusion.default_fit import DefaultStatistics, fit_statistics, nearby_people
from app.fusion.method import Indexed, Prepared, Probes
from app.fusion.paper import best_exemplars, divide_scores
from app.fusion.precedence import chosen, fuse_chosen
from app.fusion.reference import Reference, fisher
from app.fusion.samples import Bools, Floats, Ints, People, Samples
from app.fusion.strangers import Strangers
from app.fusion.tails import ORDINARY
from app.fusion.templates import MIN_QUALITY, Templates, left_out_cosines, person_scores
from app.fusion.whitening import Whitening
from models.pool import FLOOR_GALLERY, Channel

OWN_DPRIME = 0.25
"""A few exemplars give a noisy d′, so a person's own moves their weights only this far."""
SECOND_TRY = 0.18
"""The better of two scores gives a stranger two tries. Near a threshold, this halves each."""


class Default:
    stored: ClassVar[tuple[type, ...]] = (DefaultStatistics, Whitening, Strangers, Reference)
    least_holders: ClassVar[int] = FLOOR_GALLERY + 1
    is_normal: ClassVar[bool] = True
    tail_trust: ClassVar[tuple[float, float]] = (1 / 3, 0.0)
    tail_limit: ClassVar[float] = 4.5
    scale_worth: ClassVar[float] = 150.0
    shortlist: ClassVar[int] = 64

    def __init__(self, statistics: DefaultStatistics, cohort: People) -> None:
        self.statistics = statistics
        self.cohort = cohort
        self.lasting = statistics.lasting
        self._views = statistics.views
        # Averages are a person's biometric data, so they are made here and never stored.
        nearby = [cohort.take(nearby_people(cohort, k)) for k in range(len(self._views))]
        self._nearby_keys = [people.keys for people in nearby]
        self._nearby_means = [
            Templates(people, k, self._views[k]).means for k, people in enumerate(nearby)
        ]
        # With one person enrolled there are no pairs to take these from.
        self._mean = np.nan_to_num(statistics.score_mean)
        self._std = np.nan_to_num(statistics.score_std, nan=1)
        self._solved: dict[bytes, Floats] = {}

    @classmethod
    def fit(cls, cohort: People, channels: Sequence[Channel], trusted: Bools) -> Self:
        return cls(fit_statistics(cohort, channels, trusted), cohort)

    def prepare(self, people: People) -> Prepared:
        templates = self._templates(people)
        return Prepared(_factors(templates), tuple(each.weighted for each in templates))

    def index(self, people: People) -> Indexed:
        templates = self._templates(people)
        return Indexed(_factors(templates), tuple(each.entries() for each in templates))

    def _templates(self, people: People) -> list[Templates]:
        return [Templates(people, k, view) for k, view in enumerate(self._views)]

    def weigh(self, people: People, prepared: Prepared) -> tuple[Floats, Floats]:
        """A person's d′ is the channel's strength, scaled by how well their exemplars agree."""
        stats = self.statistics
        cosines = np.column_stack(
            [left_out_cosines(people, k, rows) for k, rows in enumerate(prepared.weighted)]
        )
        mean = people.pool(np.add, np.nan_to_num(cosines)) / np.maximum(people.held, 1)
        relative = np.where(people.held > 1, mean / stats.usual_cosine, 1)
        weights = 1 + OWN_DPRIME * (np.clip(relative, 0, 2) - 1)
        return relative * stats.strength, weights * stats.used

    def query_weights(self, present: Bools, quality: Floats) -> Floats:
        stats = self.statistics
        log_quality = np.log(np.maximum(quality, MIN_QUALITY)) - stats.usual_log_quality
        worth = np.clip(1 + stats.quality_slope * log_quality, 0.1, 1) * (quality > 0)
        solved = [self._weights(channels) for channels in present & stats.used]
        return (np.reshape(solved, worth.shape) * worth).astype(np.float32)

    def _weights(self, channels: Bools) -> Floats:
        """(K,) heads never meet in a sum, so each is weighed without those that it replaces."""
        key, before = channels.tobytes(), self.statistics.precedence
        if key not in self._solved:
            first = chosen(channels.astype(float), before) > 0
            weights = self._solve(first)
            if before is not None and (waiting := channels & ~first).any():
                rest = self._weights(channels & ~(first & before[:, waiting].any(axis=1)))
                weights[waiting] = rest[waiting]
            self._solved[key] = weights
        return self._solved[key]

    def _solve(self, channels: Bools) -> Floats:
        """(K,) the weights w ≥ 0 that best separate people: Rw = strength, for correlation R."""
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
        return weights

    def probe(self, samples: Samples, own: Ints | None = None) -> Probes:
        search, directions = [], []
        offsets, centre = np.zeros((2, *samples.present.shape), np.float32)
        spread = np.ones_like(centre)
        for k, view in enumerate(self._views):
            whitened, _ = view.apply(samples.vectors[k])
            search.append(whitened)
            # Mapping the query back lets it be compared with raw exemplars.
            directions.append(view.damp(whitened))
            offsets[:, k] = directions[k] @ view.centre
            if (strangers := self.statistics.strangers[k]) and samples.present[:, k].any():
                nearby = fisher(whitened @ self._nearby_means[k].T)
                if own is not None:
                    nearby[own[:, None] == self._nearby_keys[k]] = np.nan
                centre[:, k], spread[:, k] = strangers.around(samples.quality[:, k], nearby)
        weights = self.query_weights(samples.present, samples.quality)
        return Probes(samples, weights, tuple(search), tuple(directions), offsets, centre, spread)

    def evidence(self, probes: Probes, people: People, factors: Floats) -> list[Floats]:
        """(N, Q) per channel. For strangers each is close to a standard normal."""
        return [
            self._deviates(
                k,
                exemplars @ probes.directions[k].T - probes.offsets[:, k],
                people,
                factors,
                probes.centre[:, k],
                probes.spread[:, k],
            )
            if probes.weights[:, k].any()
            else np.zeros((len(people), len(probes.weights)), np.float32)
            for k, exemplars in enumerate(people.samples.vectors)
        ]

    def paired_evidence(
        self, probes: Probes, products: list[Floats], people: People, factors: Floats, query: Ints
    ) -> list[Floats]:
        offsets = probes.offsets[query[people.owner], :, None]
        centre, spread = probes.centre[query, :, None], probes.spread[query, :, None]
        return [
            self._deviates(k, each - offsets[:, k], people, factors, centre[:, k], spread[:, k])
            if probes.weights[:, k].any()
            else np.zeros((len(people), 1), np.float32)
            for k, each in enumerate(products)
        ]

    def _deviates(
        self,
        k: int,
        centred: Floats,
        people: People,
        factors: Floats,
        centre: Floats,
        spread: Floats,
    ) -> Floats:
        """From the products of `centred` exemplars in a channel in use, which are overwritten."""
        strangers, present = self.statistics.strangers[k], people.samples.present[:, k]
        assert strangers is not None
        centred *= factors[:, k, 0, None]
        familiarity = self._views[k].familiarity
        scores = fisher(person_scores(centred, people, present, factors[:, k, 1], familiarity))
        return deviate_of(strangers.curve, (scores - centre) / spread).astype(np.float32)

    def fuse(
        self, evidence: list[Floats], people: People, weights: Floats, query_weights: Floats
    ) -> Floats:
        weights = (weights * (people.held > 0)).astype(np.float32)
        return fuse_chosen(self._fuse, self.statistics.precedence, evidence, weights, query_weights)

    def _fuse(self, evidence: list[Floats], weights: Floats, query_weights: Floats) -> Floats:
        """Clothes can add to a face. They cannot take from it, since they may have been changed."""
        fused, lasting = self._sum(evidence, weights, query_weights), self.lasting
        if query_weights[:, lasting].any() and query_weights[:, ~lasting].any():
            alone = self._sum(evidence, weights, query_weights * lasting)
            twice = np.isfinite(alone) & (weights[:, ~lasting] @ query_weights[:, ~lasting].T > 0)
            return np.maximum(fused, alone) - np.float32(SECOND_TRY) * twice
        return fused

    def _sum(self, evidence: list[Floats], weights: Floats, query_weights: Floats) -> Floats:
        """The weighted sum over its impostor deviation, which missing channels cannot widen."""
        total = np.zeros_like(evidence[0])
        for k in np.flatnonzero(query_weights.any(axis=0)):
            total += evidence[k] * weights[:, k, None] * query_weights[:, k]
        correlation = self.statistics.correlation.astype(np.float32).ravel()
        variance = (_products(weights) * correlation) @ _products(query_weights).T
        return divide_scores(total, np.sqrt(variance))

    def explain(self, people: People, cosines: Floats, weights: Floats) -> tuple[Ints, Floats]:
        rows = best_exemplars(people, cosines, weights, self._mean, self._std)
        return rows, people.pool(np.fmax, cosines)

    def contradicts(self, evidence: list[Floats], channel: int) -> bool:
        return bool(evidence[channel].item() < ORDINARY)


def _factors(templates: list[Templates]) -> Floats:
    return np.array([(each.scale, each.share) for each in templates]).transpose(2, 0, 1)


def _products(weights: Floats) -> Floats:
    """(rows, K²): every product of two of a row's weights."""
    return (weights[:, :, None] * weights[:, None, :]).reshape(-1, weights.shape[1] ** 2)
