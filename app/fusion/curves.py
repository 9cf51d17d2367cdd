"""The one estimate of how strangers score: a curve that each source of evidence refines in turn.

A curve holds the score at each of `DEVIATES`. One stranger in 44 exceeds the score at 2, as in a
standard normal. Between and beyond them it is straight.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from app.fusion.samples import Bools, Floats

DEVIATES = np.arange(0, 5.1, 0.5)
FAR = 1e6
LEAST_STEP = 1e-4
UNLIKELY = 0.01
"""A score is no stranger's if all of them together have only this chance of reaching it."""
LEAST_CROWD = 10


def score_at(curve: Floats, deviates: ArrayLike) -> Floats:
    return follow(deviates, DEVIATES, curve)


def deviate_of(curve: Floats, scores: ArrayLike) -> Floats:
    return follow(scores, curve, DEVIATES)


def follow(values: ArrayLike, known: Floats, to: Floats) -> Floats:
    """Interpolate, and carry the end slopes on."""
    return np.interp(np.asarray(values), _extended(known.tolist()), _extended(to.tolist()))


def _extended(knots: list[float]) -> list[float]:
    below, above = knots[0] - FAR * (knots[1] - knots[0]), knots[-1] + FAR * (knots[-1] - knots[-2])
    return [below, *knots, above]


def refine(prior: Floats, scores: Floats, evidence: float, worth: float) -> Floats:
    """The curve after seeing `scores`, which are as good as `evidence` independent ones.

    Each step up the curve is stretched as the scores show, by a vote: those beyond the step
    against `worth` for the stretch of the step before. Where they run out, that stretch carries on.
    """
    if not len(scores):
        return prior
    beyond = evidence * ndtr(-DEVIATES)
    observed, trust = np.quantile(scores, ndtr(DEVIATES)), beyond / (beyond + worth)
    curve, stretch = [prior[0] + trust[0] * (observed[0] - prior[0])], 1.0
    for step, seen, share in zip(np.diff(prior), observed[1:], trust[1:], strict=True):
        stretch += share * (max(seen - curve[-1], 0) / step - stretch)
        curve.append(curve[-1] + max(stretch * step, LEAST_STEP))
    return np.array(curve)


def of_strangers(prior: Floats, scores: Floats, evidence: float, worth: float) -> Bools:
    """Which scores can be strangers'. The rest are of someone enrolled, under another name or none.

    Left in, those would lift the threshold above everyone's true matches. Strangers who score high
    are kept, since a curve that is fitted to the lower scores reaches up to them, step by step.
    """
    limit = -ndtri(UNLIKELY / max(evidence, 1))
    kept = scores <= score_at(prior, limit)
    if len(scores) >= LEAST_CROWD:
        kept |= scores <= np.quantile(scores, 1 / 3)
    while not kept.all():
        curve = refine(prior, scores[kept], evidence * kept.mean(), worth)
        more = kept | (scores <= score_at(curve, limit))
        if more.sum() == kept.sum():
            break
        kept = more
    return kept
