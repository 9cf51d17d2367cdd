"""Misses and false accepts among some visits, as draws from what they may have been."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from app.fusion.samples import Bools, Floats, Ints
from app.report.mixture import BINS, EDGES, member_shares
from app.report.visits import VIEWS, Visits
from dprime_client.contract.report import Estimate

DRAWS = 2000
QUANTILES = 0.5, 0.025, 0.975
LEAST_OCCASIONS = 10
"""With fewer, nothing is known of how members score."""
EVIDENCE_EACH, MOST_EVIDENCE = 3, 400
"""Named visits that count for each occasion, and in all. The model is no better than that."""
TARGET_ERROR = 0.55
"""The deviation of the log of the true false accept rate over the target: within 3 times."""


@dataclass(frozen=True)
class Errors:
    """Each is (draws, views), in visits."""

    members: Floats
    misses: Floats
    strangers: Floats
    false_accepts: Floats

    @classmethod
    def of(cls, visits: Visits, unseen: float = 0.0) -> Self | None:
        """None if there is too little to go by.

        `unseen` is the share of people who are never recognised, and may be away or be missed.
        """
        occasions, is_named = visits.occasions(), visits.is_named
        if occasions < LEAST_OCCASIONS:
            return None
        rng = np.random.default_rng(0)  # so that every replica gives the same figures
        worth = min(1, min(EVIDENCE_EACH * occasions, MOST_EVIDENCE) / is_named.sum())
        rejected, named = _counts(visits.take(~is_named)), _counts(visits.take(is_named))
        shares = member_shares(worth * (rejected + named), DRAWS, rng)
        misses = _scattered(rejected, shares, worth, rng).sum(axis=2)

        turned_away, recognised = rejected.sum(axis=1), named.sum(axis=1)
        # Both ends are likely: that all of the unseen are away, and that all of them come.
        unseen_share = unseen * np.clip(rng.normal(0.4, 0.6, (DRAWS, 1)), 0, 1)
        misses += (recognised + misses) * unseen_share / (1 - unseen_share)
        misses = np.minimum(misses, turned_away)

        view, strangers = visits.view, turned_away - misses
        chance = _by_view(view, visits.chance) / np.maximum(_by_view(view, 1), 1)
        odds = chance / (1 - chance) * rng.lognormal(0, TARGET_ERROR, (DRAWS, 1))
        # A member who is missed is a stranger to everyone else, and may be taken for one of them.
        false_accepts, misnamed = rng.poisson(strangers * odds), rng.poisson(misses * odds)

        def ruled(draws: Floats, marked: Bools, most: Floats) -> Floats:
            return np.minimum(_at_least(draws, _by_view(view, marked)), most)

        is_member = visits.is_ruled_missed
        misses = ruled(misses, is_member & ~is_named, turned_away)
        misnamed = ruled(misnamed, is_member & is_named, recognised)
        false_accepts = ruled(false_accepts, visits.is_wrong & ~is_member, recognised - misnamed)
        members = recognised - false_accepts + misses
        return cls(members, misses + misnamed, turned_away + recognised - members, false_accepts)

    def figures(self, view: int | slice = slice(None)) -> dict[str, Any]:
        """The estimates of a `Tally`, for one view or for all."""
        members, misses, strangers, false_accepts = (
            each[:, view].reshape(DRAWS, -1).sum(axis=1) for each in vars(self).values()
        )
        return {
            "miss_rate": _estimate(misses / np.maximum(members, np.maximum(misses, 1)), 4),
            "misses": _estimate(misses, 0),
            "false_accept_rate": _estimate(false_accepts / np.maximum(strangers, 1), 4),
            "false_accepts": _estimate(false_accepts, 0),
        }


def _counts(visits: Visits) -> Floats:
    """(views, bins). Those that were compared with nobody go in the first bin."""
    bins = np.searchsorted(EDGES, np.nan_to_num(visits.rarity))
    cells = np.bincount(visits.view * BINS + bins, minlength=len(VIEWS) * BINS)
    return cells.reshape(len(VIEWS), BINS).astype(float)


def _by_view(view: Ints, values: ArrayLike) -> Floats:
    return np.bincount(view, np.broadcast_to(values, view.shape), len(VIEWS)).astype(float)


def _scattered(counts: Floats, shares: Floats, worth: float, rng: np.random.Generator) -> Floats:
    """Binomial draws, as scattered as if only `worth` of the trials were independent."""
    trials = np.ceil(worth * counts).astype(int)
    return rng.binomial(trials, shares) * counts / np.maximum(trials, 1)


def _at_least(draws: Floats, known: Floats) -> Floats:
    """Moved up until the interval starts at what verdicts have shown. There may still be more."""
    return np.maximum(
        draws + np.maximum(known - np.quantile(draws, QUANTILES[1], axis=0), 0), known
    )


def _estimate(draws: Floats, digits: int) -> Estimate:
    estimate, low, high = np.quantile(draws, QUANTILES).round(digits).tolist()
    return Estimate(estimate=estimate, low=low, high=high)
