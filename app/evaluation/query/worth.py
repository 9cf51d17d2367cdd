"""QME's quality estimator: how likely one channel is to put a query's own person first."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit

from app.evaluation.fusion import QueryWeights
from app.evaluation.metrics import scored_blocks
from app.evaluation.query.perceptron import Perceptron, train
from app.evaluation.samples import Labelled, Split
from app.fusion.samples import Floats

WORTHLESS_RANK = 3
COMPONENTS = 4
"""Of the vector's principal ones. They show blur or a coat, and more would show who it is."""
UNITS = 8


@cache
def learn_worth(teachers: Split) -> QueryWeights:
    """From 0 to 1 for each channel, and 0 for one that is missing."""
    mated = Split(teachers.gallery, teachers.queries.take(teachers.mated))
    estimators = [_learn(mated, k) for k in range(len(teachers.gallery.channels))]
    return lambda queries: np.column_stack([e(queries) for e in estimators]) * queries.present


def rank_target(split: Split, k: int) -> Floats:
    """1 where the query's own person ranks first, a half for second, and else 0."""
    gallery, ranks = split.gallery, []
    _, starts = np.unique(gallery.identity, return_index=True)
    for scores, genuine in scored_blocks(lambda queries: queries.cosines(gallery)[..., k], split):
        best = np.maximum.reduceat(scores, starts, axis=1)
        ranks.append((best >= best[genuine[:, starts]][:, None]).sum(axis=1))
    return np.maximum(0, (WORTHLESS_RANK - np.concatenate(ranks)) / (WORTHLESS_RANK - 1))


def _learn(mated: Split, k: int) -> Callable[[Labelled], Floats]:
    asked = mated.queries.take(mated.queries.present[:, k])
    if not len(asked):
        return lambda queries: np.full(len(queries), 0.5)
    target = rank_target(Split(mated.gallery, asked), k)
    centred = asked.vectors[k] - asked.vectors[k].mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:COMPONENTS]

    def features(queries: Labelled) -> Floats:
        return np.column_stack([queries.quality[:, k], queries.vectors[k] @ axes.T])

    def squared_error(outputs: Floats) -> tuple[float, Floats]:
        worth = expit(outputs)
        error = worth - target
        return float((error**2).mean()), 2 * error * worth * (1 - worth) / len(target)

    known = features(asked).astype(np.float64)
    untrained = Perceptron.start(known, UNITS, np.random.default_rng(0))
    [network] = train([untrained], known, squared_error)
    # It knows nothing beyond its examples, whose qualities may all have been the same.
    low, high = known.min(axis=0), known.max(axis=0)
    return lambda queries: expit(network(np.clip(features(queries), low, high)))
