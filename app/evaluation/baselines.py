"""The fusion rules that dprime is compared with. Each is fitted on the gallery's own pairs.

A rule maps (channels, ...) cosines to (...) scores. It uses the channels that a pair has, and gives
NaN for a pair with none.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from app.evaluation.metrics import RATE, Matcher, Method, PairScorer
from app.evaluation.samples import Labelled
from app.fusion.samples import Floats

Rule = Callable[[Floats], Floats]

FITTED_EXEMPLARS = 2000
FITTED_IMPOSTORS = 100_000
GRID_POINTS = 100
LEAST_SCALE = 1e-6
ASYMMETRY = 1.2


class GalleryPairs:
    """The (channels, pairs) cosines of a gallery's distinct pairs: all, or a seeded sample."""

    def __init__(self, gallery: Labelled) -> None:
        rng = np.random.default_rng(0)
        # Whole people are drawn, so that a large gallery keeps its genuine pairs.
        _, person = np.unique(gallery.identity, return_inverse=True)
        order = np.argsort(rng.permutation(person.max() + 1)[person], kind="stable")
        rows = order[:FITTED_EXEMPLARS]
        sample = gallery.take(rows)
        cosines = _by_channel(sample, sample).reshape(len(sample.channels), -1)
        same = person[rows, None] == person[rows]
        genuine, impostor = np.flatnonzero(np.triu(same, 1)), np.flatnonzero(np.triu(~same, 1))
        if len(impostor) > FITTED_IMPOSTORS:
            impostor = rng.choice(impostor, FITTED_IMPOSTORS, replace=False)
        self.scores = self.genuine, self.impostor = cosines[:, genuine], cosines[:, impostor]


def _by_channel(queries: Labelled, gallery: Labelled) -> Floats:
    """NumPy reduces over a short axis far faster when it is the first."""
    return np.ascontiguousarray(np.moveaxis(queries.cosines(gallery), -1, 0))


def _each(statistic: Callable[[Floats], np.floating], scores: Floats) -> Floats:
    """A statistic of each channel's known scores, NaN for a channel that has none."""
    known = [row[~np.isnan(row)] for row in scores]
    return np.array([statistic(row) if len(row) else np.nan for row in known], dtype=np.float32)


def _scaled(origin: Floats, scale: Floats) -> Rule:
    scale = np.maximum(scale, LEAST_SCALE)
    return lambda cosines: ((cosines.T - origin) / scale).T


def _z_scores(pairs: GalleryPairs) -> Rule:
    return _scaled(_each(np.mean, pairs.impostor), _each(np.std, pairs.impostor))


def _unit_range(pairs: GalleryPairs, top: Floats | None = None) -> Rule:
    everything = np.concatenate(pairs.scores, axis=1)
    low, high = _each(np.min, everything), _each(np.max, everything)
    return _scaled(low, (high if top is None else np.where(np.isnan(top), high, top)) - low)


def weighted_mean(scores: Floats, weights: Floats | None = None) -> Floats:
    if weights is None:
        weights = np.ones(len(scores), dtype=np.float32)
    known = ~np.isnan(scores)
    with np.errstate(invalid="ignore"):
        total = np.tensordot(weights, np.where(known, scores, 0), axes=1)
        return total / np.tensordot(weights, known, axes=1)


def _averaged(normalise: Rule, weights: Floats | None = None) -> Rule:
    return lambda cosines: weighted_mean(normalise(cosines), weights)


def rhe(pairs: GalleryPairs) -> Rule:
    """Min-max, with the genuine mean plus one deviation in place of the maximum."""
    top = _each(np.mean, pairs.genuine) + _each(np.std, pairs.genuine)
    return _averaged(_unit_range(pairs, top))


def asym_ao(pairs: GalleryPairs) -> Rule:
    """f⁻¹(f(a) + f(b) / aᵐ) with Hamacher's generator f(s) = 1/s − 1, over channels in order."""
    normalise = _unit_range(pairs)

    def fuse(cosines: Floats) -> Floats:
        fused, *others = np.clip(normalise(cosines), 1e-3, 1)
        for other in others:
            with np.errstate(divide="ignore", over="ignore"):
                both = 1 / (1 / fused + (1 / other - 1) / fused**ASYMMETRY)
            fused = np.where(np.isnan(both), np.fmax(fused, other), both)
        return fused

    return fuse


def _weight_grid(channels: int) -> Floats:
    """Weights on the finest even grid of at most GRID_POINTS, the most equal first."""
    fitting = [n for n in range(1, 21) if comb(n + channels - 1, n) <= GRID_POINTS]
    steps = max(fitting, default=1)
    draws = combinations_with_replacement(range(channels), steps)
    grid = np.array([np.bincount(draw, minlength=channels) / steps for draw in draws])
    # No weight is quite zero, so that a pair with only that channel still has a score.
    grid = np.vstack([np.full(channels, 1 / channels), grid]) + 1e-4
    return grid[np.argsort(grid.var(axis=1), kind="stable")].astype(np.float32)


def _fit_weights(pairs: GalleryPairs, error: Callable[[Floats, Floats], float]) -> Rule:
    """The weights of z-scores with the least `error(genuine, sorted impostor)`."""
    normalise = _z_scores(pairs)
    scores = [z[:, ~np.isnan(z).all(axis=0)] for z in map(normalise, pairs.scores)]
    if not all(z.size for z in scores):
        return _averaged(normalise)

    def error_with(weights: Floats) -> float:
        genuine, impostor = (weighted_mean(z, weights) for z in scores)
        return error(genuine, np.sort(impostor))

    return _averaged(normalise, min(_weight_grid(len(pairs.genuine)), key=error_with))


def _false_rejects(genuine: Floats, impostor: Floats) -> float:
    return float((genuine <= impostor[int((1 - RATE) * len(impostor))]).mean())


def equal_error_rate(genuine: Floats, impostor: Floats) -> float:
    accepted = 1 - np.searchsorted(impostor, np.sort(genuine)) / len(impostor)
    rejected = np.arange(len(genuine)) / len(genuine)
    return float(np.maximum(accepted, rejected).min())


RULES: dict[str, Callable[[GalleryPairs], Rule]] = {
    "min": lambda _: np.fmin.reduce,
    "max": lambda _: np.fmax.reduce,
    "mean": lambda _: weighted_mean,
    "z-score": lambda pairs: _averaged(_z_scores(pairs)),
    "min-max": lambda pairs: _averaged(_unit_range(pairs)),
    "rhe": rhe,
    "asym-ao": asym_ao,
    "weighted-sum": lambda pairs: _fit_weights(pairs, _false_rejects),
    "bssf": lambda pairs: _fit_weights(pairs, equal_error_rate),
}


def by_best_exemplar(scorer: PairScorer) -> Matcher:
    return Matcher(pairs=scorer, people=scorer)


def baseline(name: str) -> Method:
    def fit(gallery: Labelled) -> Matcher:
        rule = RULES[name](GalleryPairs(gallery))
        return by_best_exemplar(lambda queries: rule(_by_channel(queries, gallery)))

    return fit


def channel_alone(channel: int) -> Method:
    return lambda gallery: by_best_exemplar(lambda queries: queries.cosines(gallery)[..., channel])
