"""Table A1 of the fusion paper: other ways than Eq. 8 to join a query's weights to a person's."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from app.evaluation.fusion import EQUAL, PAPER, Fusion, QueryWeights
from app.evaluation.metrics import Matcher, Method
from app.evaluation.samples import Labelled
from app.fusion.paper import Paper, divide_scores
from app.fusion.samples import Floats, People

LAMBDAS = (0.25, 0.5, 0.75)
RANK_OFFSET = 60

Join = Callable[[Floats, Floats], Floats]
"""A person's and a query's weights, each adding up to 1 over the channels that they share."""


@dataclass(frozen=True)
class Joined(Paper):
    join: Join

    def fuse(
        self, evidence: list[Floats], people: People, weights: Floats, query_weights: Floats
    ) -> Floats:
        shared = people.samples.present.T[:, :, None] & (query_weights.T > 0)[:, None]
        sides = weights[people.owner].T[:, :, None], query_weights.T[:, None]
        joined = self.join(*(_shares(side.astype(np.float32) * shared) for side in sides))
        fused = divide_scores((joined * np.array(evidence)).sum(axis=0), joined.sum(axis=0))
        return people.pool(np.maximum, fused)


def _shares(weights: Floats) -> Floats:
    total = weights.sum(axis=0)
    return weights / np.where(total > 0, total, 1)


def joined(query: QueryWeights, join: Join) -> Fusion:
    return Fusion("paper", query, lambda paper: Joined(paper.statistics, paper.cohort, join))


def _interpolated(share: float) -> Join:
    return lambda person, query: share * person + (1 - share) * query


def reciprocal_ranks(*methods: Method) -> Method:
    def summed(scores: list[Floats]) -> Floats:
        ranks = rankdata(-np.array(scores), method="dense", axis=2)
        fused = (1 / (RANK_OFFSET + ranks)).sum(axis=0)
        return np.where(np.isfinite(scores).any(axis=0), fused, -np.inf)

    def fit(gallery: Labelled) -> Matcher:
        matchers = [method(gallery) for method in methods]
        # A person's exemplars share that person's score, so dense ranks are those of people.
        return Matcher(
            pairs=lambda queries: summed([each.pairs(queries) for each in matchers]),
            people=lambda queries: summed([each.people(queries) for each in matchers]),
        )

    return fit


def rules(query: QueryWeights) -> dict[str, Method]:
    query_only = replace(EQUAL, query=query)
    return {
        "query only": query_only,
        "identity only": PAPER,
        "product": replace(PAPER, query=query),
        **{f"sum, λ = {share:g}": joined(query, _interpolated(share)) for share in LAMBDAS},
        "geometric mean": joined(query, lambda person, query: np.sqrt(person * query)),
        "reciprocal ranks": reciprocal_ranks(query_only, PAPER),
    }
