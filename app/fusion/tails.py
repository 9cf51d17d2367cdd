"""Open-set calibration, Eq. 6 and 7: each identity is measured against its own best impostors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.fusion.samples import MIN_DEVIATION, Floats, Ints

MIN_SCORES = 20
NORMAL_MEAN, NORMAL_STD = 1.755, 0.411
"""Of a standard normal above its 0.9 quantile: what Eq. 7 makes of a fused score on that scale."""
ORDINARY = 2.33
"""One stranger in a hundred reaches this deviate."""
ORDINARY_SCORE = (ORDINARY - NORMAL_MEAN) / NORMAL_STD


@dataclass(frozen=True)
class Tails:
    """Each identity's impostor scores strictly above their 0.9 quantile. All arrays are (N,)."""

    mean: Floats
    std: Floats
    size: Ints
    """Scores in the tail."""
    count: Ints
    """nᵢ: all of the identity's impostor scores, or 0 if they are too few."""

    @classmethod
    def of(cls, impostors: Floats, least: int = MIN_SCORES) -> Self:
        """From (N, Q) scores."""
        if not impostors.shape[1]:
            impostors = np.full((len(impostors), 1), -np.inf)
        columns = impostors.shape[1]
        count = np.isfinite(impostors).sum(axis=1)
        width = min(columns, columns // 10 + 2)
        top = np.sort(impostors, axis=1)[:, columns - width :].astype(np.float64)
        # An interpolated quantile lies between two scores, so the lower one cuts the same tail.
        above_cut = np.maximum(count - 1, 0) - 9 * np.maximum(count - 1, 0) // 10
        in_tail = top > np.take_along_axis(top, (width - 1 - above_cut)[:, None], axis=1)
        size = in_tail.sum(axis=1) * (count >= least)
        share = in_tail / np.maximum(in_tail.sum(axis=1, keepdims=True), 1)
        top = np.where(in_tail, top, 0)
        mean = (share * top).sum(axis=1)
        std = np.sqrt((share * (top - mean[:, None]) ** 2).sum(axis=1))
        return cls(mean, std, size, count * (size > 0))


@dataclass(frozen=True)
class TailPrior:
    """m₀, s₀ and n₀: all identities' tails put together."""

    mean: float
    std: float
    count: float

    @classmethod
    def pool(cls, tails: Tails) -> Self | None:
        """None if no identity has a tail."""
        if not tails.size.any():
            return None
        mean = np.average(tails.mean, weights=tails.size)
        variance = np.average(tails.std**2 + (tails.mean - mean) ** 2, weights=tails.size)
        count = np.median(tails.count[tails.count > 0])
        return cls(float(mean), max(float(np.sqrt(variance)), MIN_DEVIATION), float(count))

    def shrink(self, tails: Tails, trust: tuple[float, float]) -> tuple[Floats, Floats]:
        """Eq. 6: the (N,) means and deviations, with nᵢ scaled by `trust` for each."""
        for_mean, for_std = (tails.count * each for each in trust)
        return (
            (for_mean * tails.mean + self.count * self.mean) / (for_mean + self.count),
            (for_std * tails.std + self.count * self.std) / (for_std + self.count),
        )


def calibrate(fused: Floats, mean: Floats, std: Floats) -> Floats:
    """Eq. 7 for (N, Q) scores."""
    return np.divide(fused - mean[:, None], std[:, None], dtype=np.float32)
