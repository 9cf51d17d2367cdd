"""Samples as arrays, alone or grouped by identity.

Shapes throughout this package use K for channels, R for exemplar rows, N for identities and Q for
queries. A score of −inf means that the pair shares no channel.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

MIN_DEVIATION = 1e-6
MIN_HOLDERS = 10
"""With fewer identities behind them, a gallery's statistics cannot stand by themselves."""


class Rows:
    """For a dataclass whose arrays, alone or in tuples, share their first axis."""

    def map(self, change: Callable[[Any], Any]) -> Self:
        def nested(part: Any) -> Any:
            return part.map(change) if isinstance(part, Rows) else tuple(map(change, part))

        parts = vars(self).values()
        return type(self)(*[change(p) if isinstance(p, np.ndarray) else nested(p) for p in parts])

    def take(self, rows: Ints | Bools | slice) -> Self:
        return self.map(itemgetter(rows))


@dataclass(frozen=True)
class Samples(Rows):
    vectors: tuple[Floats, ...]
    """K arrays of (R, dim): unit rows, or zeros where the channel is missing."""
    present: Bools
    """(R, K)"""
    quality: Floats
    """(R, K)"""

    @classmethod
    def empty(cls, dims: Sequence[int], rows: int) -> Self:
        return cls(
            tuple(np.zeros((rows, dim), np.float32) for dim in dims),
            np.zeros((rows, len(dims)), bool),
            np.zeros((rows, len(dims)), np.float32),
        )

    @classmethod
    def join(cls, *parts: "Samples") -> Self:
        return cls(
            tuple(map(np.concatenate, zip(*(part.vectors for part in parts), strict=True))),
            np.concatenate([part.present for part in parts]),
            np.concatenate([part.quality for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.present)

    def put(self, rows: Ints | slice, other: "Samples") -> None:
        for mine, theirs in zip(self.vectors, other.vectors, strict=True):
            mine[rows] = theirs
        self.present[rows] = other.present
        self.quality[rows] = other.quality

    def cosines(self, queries: "Samples") -> Floats:
        """(R, Q, K) raw cosines, NaN where either side lacks the channel."""
        pairs = zip(self.vectors, queries.vectors, strict=True)
        cosines = np.concatenate([(mine @ theirs.T)[..., None] for mine, theirs in pairs], axis=2)
        return np.where(self.present[:, None] & queries.present, cosines, np.nan)


@dataclass(frozen=True)
class People:
    """Exemplars, with each identity's rows next to each other."""

    samples: Samples
    counts: Ints
    """(N,) rows per identity, at least 1."""
    keys: Ints
    """(N,) a number that marks the same identity in any other `People`."""

    @classmethod
    def group(cls, samples: Samples, labels: Ints) -> Self:
        """Sort rows by their (R,) labels, which become the keys."""
        keys, counts = np.unique(labels, return_counts=True)
        return cls(samples.take(np.argsort(labels, kind="stable")), counts, keys)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def owner(self) -> Ints:
        """(R,) the position of each row's identity."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def held(self) -> Ints:
        """(N, K) how many of an identity's rows have each channel."""
        return np.add.reduceat(self.samples.present.astype(np.int64), self.starts)

    def spans(self) -> Iterator[slice]:
        for start, count in zip(self.starts.tolist(), self.counts.tolist(), strict=True):
            yield slice(start, start + count)

    def take(self, chosen: Bools) -> "People":
        """The identities marked in an (N,) mask."""
        return People(self.samples.take(chosen[self.owner]), self.counts[chosen], self.keys[chosen])

    def pool(self, combine: np.ufunc, values: Floats) -> Floats:
        """Reduce (R, columns) to (N, columns) over each identity's rows."""
        if values.shape[1] < 16 or not len(self):
            return combine.reduceat(values, self.starts)
        # `reduceat` walks one column at a time, which is several times slower on wide arrays.
        pooled = values[self.starts]
        for step in range(1, int(self.counts.max())):
            longer = np.flatnonzero(self.counts > step)
            pooled[longer] = combine(pooled[longer], values[self.starts[longer] + step])
        return pooled

    def folds(self, count: int) -> Ints:
        """(N,) a fold for each identity that depends on its vectors, not on ids or order."""
        mark = sum(vectors[:, :1] for vectors in self.samples.vectors)
        return np.argsort(np.argsort(self.pool(np.add, np.asarray(mark))[:, 0])) % count
