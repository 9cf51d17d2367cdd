"""Which rejections were enrolled people's: a mixture of strangers' scores and members'.

Strangers' rarities are close to a standard normal. A member's is the higher of a stranger's and of
their score against themselves, which is normal too. So the named visits show how far that second
law reaches below the threshold, and the rejections show how many more score high than strangers
would. Each view has its own laws. The members' share of visits is much the same in all of them,
which is all that tells of members who score exactly as strangers do.

Every unknown is a standard normal beforehand, scaled in `_laws`. The posterior is taken as normal
about its peak.
"""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, log_ndtr, ndtr, ndtri_exp, xlogy

from app.fusion.samples import Floats
from app.fusion.tails import ORDINARY
from app.report.visits import NO_FACE, NOT_COMPARED, VIEWS

EDGES = np.array([0.3, 1.1, 1.7, 2.3, 2.9, 3.6, 4.5, 6.0])
"""Of the bins of rarity. Few lie among the strangers, whose exact shape must not matter."""
DEVIATES = ndtri_exp(log_ndtr(EDGES) / 150)
"""The same for one pair, in a gallery of a usual size. Its size matters little to their spacing."""
BINS = len(EDGES) + 1
UNKNOWNS = 1 + 6 * len(VIEWS)
STEP = 1e-4

SHARE_DRIFT = 0.25
"""Of the log odds that a visit is a member's. Two views' odds are then within a factor of two."""
IS_FACELESS, IS_COMPARED = np.arange(len(VIEWS)) == NO_FACE, np.arange(len(VIEWS)) != NOT_COMPARED


def member_shares(counts: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """(draws, views, bins) the chance that a visit is a member's, from (views, bins) counts."""
    counts = counts * IS_COMPARED[:, None]

    def misfit(unknowns: Floats) -> Floats:
        members, strangers = _laws(unknowns)
        expected = np.maximum((members + strangers) * counts.sum(axis=1, keepdims=True), 1e-12)
        deviance = 2 * (xlogy(counts, counts / expected) - counts + expected)
        residuals = np.sign(counts - expected) * np.sqrt(np.maximum(deviance, 0))
        return np.hstack([residuals.reshape(len(unknowns), -1), unknowns])

    def slopes(at: Floats) -> Floats:
        steps = STEP * np.eye(UNKNOWNS)
        return (misfit(at + steps) - misfit(at - steps)).T / (2 * STEP)

    peak = least_squares(lambda at: misfit(at[None])[0], np.zeros(UNKNOWNS), slopes, method="lm")
    spread = np.linalg.cholesky(np.linalg.inv(peak.jac.T @ peak.jac))
    members, strangers = _laws(peak.x + rng.normal(size=(draws, UNKNOWNS)) @ spread.T)
    return (members + 1e-12) / (members + strangers + 1e-12)


def _laws(unknowns: Floats) -> tuple[Floats, Floats]:
    """(rows, views, bins) the shares of a view's visits that are members', and strangers'."""
    by_view = unknowns[:, 1:].reshape(len(unknowns), 6, len(VIEWS), 1).swapaxes(0, 1)
    drift, median, tail, centre, spread, unknowable = by_view
    share = expit(2.5 * unknowns[:, :1, None] + SHARE_DRIFT * drift)

    # Calibration is best at the threshold, and can be well off among ordinary scores.
    median, tail = 0.15 + 0.25 * median, ORDINARY + 0.15 * tail
    stranger = ndtr(ORDINARY * (EDGES - median) / np.maximum(tail - median, 0.1))
    own = ndtr((DEVIATES - (4.5 + 2 * centre)) / (1.15 * np.exp(0.35 * spread)))
    # Clothes that were never learnt say nothing of who someone is. Nor does a face, now and then.
    unknowable = expit(np.where(IS_FACELESS[:, None], -1.0, -4.0) + unknowable)
    member = stranger * np.where(IS_COMPARED[:, None], unknowable + (1 - unknowable) * own, 1)
    return share * _binned(member), (1 - share) * _binned(stranger)


def _binned(below: Floats) -> Floats:
    return np.diff(below, prepend=0, append=1)
