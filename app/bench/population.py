"""Any number of made-up people: a centre each, and samples scattered around it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.evaluation.pack import Pack
from app.evaluation.samples import Labelled
from app.fusion.samples import Floats, People
from app.fusion.whitening import normalise
from models.sample import Vector

EXEMPLARS_EACH = 5
BLOCK = 1000
"""People are drawn this many at a time, each block from its own seed."""


@dataclass(frozen=True)
class Scatter:
    """One channel. Unit normal rows times `between` give centres, and times `within` samples."""

    mean: Floats
    between: Floats
    within: Floats


@dataclass(frozen=True)
class Population:
    channels: dict[str, Scatter]

    @classmethod
    def invented(cls, dims: Mapping[str, int]) -> Self:
        """Like real embeddings: a common mean, and variance that falls off over few directions."""
        rng = np.random.default_rng(0)

        def directions(count: int, dim: int, length: float) -> Floats:
            falling = 1 / np.sqrt(np.arange(count) + 10)
            scale = length * falling / np.linalg.norm(falling) / np.sqrt(dim)
            return (rng.standard_normal((count, dim)) * scale[:, None]).astype(np.float32)

        return cls(
            {
                name: Scatter(
                    directions(1, dim, 1), directions(96, dim, 1), directions(96, dim, 0.8)
                )
                for name, dim in dims.items()
            }
        )

    @classmethod
    def like(cls, pack: Pack) -> Self:
        """With the between-person and within-person covariances of a pack's gallery."""
        samples = Labelled.of(pack).take(pack.split == "gallery")
        labels = np.unique(samples.identity, return_inverse=True)[1]
        channels = {}
        for k, channel in enumerate(samples.channels):
            present = samples.present[:, k]
            people = People.group(samples.take(present), labels[present])
            vectors = people.samples.vectors[k]
            centres = people.pool(np.add, vectors) / people.counts[:, None]
            changes = vectors - centres[people.owner]
            channels[channel.name] = Scatter(
                centres.mean(axis=0).astype(np.float32),
                _root(centres - centres.mean(axis=0), len(centres) - 1),
                _root(changes, len(changes) - len(centres)),
            )
        return cls(channels)

    @property
    def dims(self) -> dict[str, int]:
        return {name: spread.between.shape[1] for name, spread in self.channels.items()}

    def samples(self, people: int, each: int, seed: int) -> Iterator[tuple[int, dict[str, Vector]]]:
        """`each` samples of persons 0 to `people`. Another seed gives other samples of the same."""
        for first in range(0, people, BLOCK):
            who, noise = np.random.default_rng([0, first]), np.random.default_rng([1 + seed, first])
            count, block = min(BLOCK, people - first), {}
            for name, spread in self.channels.items():
                centres = _draw(who, BLOCK, spread.between)[:count] + spread.mean
                scattered = centres.repeat(each, axis=0) + _draw(noise, count * each, spread.within)
                block[name] = np.asarray(normalise(scattered)[0], np.float32)
            for row in range(count * each):
                yield first + row // each, {name: rows[row] for name, rows in block.items()}

    def strangers(self, count: int, seed: int) -> list[dict[str, Vector]]:
        rng = np.random.default_rng([seed, 1])
        block = {
            name: normalise(s.mean + _draw(rng, count, s.between) + _draw(rng, count, s.within))[0]
            for name, s in self.channels.items()
        }
        return [
            {name: np.asarray(rows[row], np.float32) for name, rows in block.items()}
            for row in range(count)
        ]


def _draw(rng: np.random.Generator, count: int, root: Floats) -> Floats:
    return rng.standard_normal((count, len(root)), np.float32) @ root


def _root(deviations: Floats, freedom: int) -> Floats:
    """R, such that RᵀR is the covariance of these rows."""
    return (np.linalg.qr(deviations, mode="r") / np.sqrt(max(freedom, 1))).astype(np.float32)
