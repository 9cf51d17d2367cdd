"""From a target rate to a threshold, for any number of people and any mix of channels.

If scores were all that the method takes them for, the best of n strangers' would be the best of n
standard normals. A best score's *rarity* is its deviate under that law, so it is a standard normal
at any n. A curve of the rarities that strangers really reach puts the law right.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from app.fusion.curves import DEVIATES, deviate_of, score_at
from app.fusion.samples import Floats
from app.fusion.tails import NORMAL_MEAN, NORMAL_STD

FARTHEST = 30
"""Beyond this deviate, a tail's share is lost in rounding."""


@dataclass(frozen=True)
class Thresholds:
    curves: Floats
    """(1 + K, knots) of rarities: with all channels, then with each alone."""
    infrared: Floats | None
    """The same, known only from infrared non-members."""
    strangers: int
    """How many strangers, or stand-ins for them, these rest on."""
    set_aside: int
    """Non-members that score as only an enrolled person would."""

    def at(self, fpir: float, people: int, leaning: Floats, infrared: bool = False) -> float:
        """`leaning` is (K,): how far a pair rests on each channel alone, from 0 to 1."""
        return _threshold(self._curve(leaning, infrared), fpir, people)

    def rarity(self, score: float, people: int, leaning: Floats, infrared: bool = False) -> float:
        """The inverse of `at`, as a deviate: for strangers' best scores, a standard normal."""
        by_law = rarity_of(np.array(score), people)
        return float(deviate_of(self._curve(leaning, infrared), by_law))

    def least(self, fpir: float, people: int) -> float:
        """Of any leaning in visible light. Its parts add up to at most 1, so it blends curves."""
        return min(_threshold(curve, fpir, people) for curve in self.curves)

    def _curve(self, leaning: Floats, infrared: bool) -> Floats:
        curves = self.infrared if infrared and self.infrared is not None else self.curves
        return curves[0] + leaning @ (curves[1:] - curves[0])


def _threshold(curve: Floats, fpir: float, people: int) -> float:
    rarity = min(float(score_at(curve, -ndtri(fpir))), FARTHEST)
    return float((ndtri_exp(log_ndtr(rarity) / people) - NORMAL_MEAN) / NORMAL_STD)


def rarity_of(best_scores: Floats, people: ArrayLike) -> Floats:
    """NaN where there was no score."""
    deviates = np.clip(NORMAL_MEAN + NORMAL_STD * best_scores.astype(float), -FARTHEST, FARTHEST)
    rarities = ndtri_exp(log_ndtr(deviates) * np.maximum(people, 1))
    return np.where(np.isfinite(best_scores), rarities, np.nan)


def loosened(curve: Floats, times: float) -> Floats:
    """The curve whose thresholds let in this many times as many strangers."""
    # In odds, which agree with rates in the tail and stay below certainty elsewhere.
    odds = times * ndtr(-DEVIATES) / ndtr(DEVIATES)
    return score_at(curve, -ndtri(odds / (1 + odds)))


def supported_fpir(strangers: int) -> float | None:
    """The rate that this many trials without a false accept would vouch for, at 95% confidence."""
    return min(3 / strangers, 1.0) if strangers else None
