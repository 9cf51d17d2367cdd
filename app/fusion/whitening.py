"""A view of one channel in which pose, light and camera count for less than identity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.fusion.samples import MIN_HOLDERS, Floats, Ints, People, Rows
from models.pool import FLOOR_GALLERY

RANK = 128
"""Directions of within-person change that are damped. The rest are too faint to matter."""
FAMILIAR = 150
"""This many people, with one exemplar each, know as much of strangers as the network does."""


def normalise(vectors: Floats) -> tuple[Floats, Floats]:
    """Unit rows, and the factor that made each so. Rows of no length stay zero."""
    factor = unit_factor(np.einsum("ij,ij->i", vectors, vectors))
    return vectors * factor[:, None], factor


def unit_factor(squares: Floats) -> Floats:
    """What gives rows of these squared lengths a length of 1, or 0 for those of no length."""
    length = np.sqrt(np.maximum(squares, 0))
    return np.divide(1, length, out=np.zeros_like(length), where=length > 1e-6)


def familiarity_of(held: Ints) -> float:
    """From (N,) counts of exemplars. It is 0 at the size that floors are stated for."""
    people = int((held > 0).sum())
    return min(max(people - FLOOR_GALLERY, 0) * int(held.sum()) / FAMILIAR**2, 1.0)


@dataclass(frozen=True)
class Projected(Rows):
    """Vectors halfway into a view, which is far enough to add them up and to multiply them."""

    centred: Floats
    """(R, dim)"""
    along: Floats
    """(R, rank) their products with the view's basis."""


@dataclass(frozen=True)
class Whitening:
    """Centres vectors, then shrinks the directions along which one person's exemplars differ."""

    centre: Floats
    """(dim,)"""
    basis: Floats
    """(dim, rank). The map is I − BBᵀ, which is its own transpose. B's columns are orthogonal."""
    familiarity: float
    """0..1: how far the gallery stands for people in general. At 0 the view changes nothing."""

    @classmethod
    def fit(cls, people: People, channel: int, familiarity: float) -> Self:
        vectors, held = people.samples.vectors[channel], people.held[:, channel]
        present, dim = people.samples.present[:, channel], vectors.shape[1]
        centre = vectors.sum(axis=0) / max(int(held.sum()), 1)
        means = people.pool(np.add, vectors) / np.maximum(held, 1).astype(np.float32)[:, None]
        changes = (vectors - means[people.owner])[present & (held[people.owner] > 1)]
        energy = float((changes**2).sum())
        # Half the usual count, since held-out scores come from a fit on half of the people.
        if (held > 1).sum() < MIN_HOLDERS // 2 or energy < 1e-9:
            return cls(centre * familiarity, np.zeros((dim, 0), np.float32), familiarity)

        directions, variances = _principal(changes)
        # Few samples make a few directions look dominant, so trust grows with their number.
        freedom = np.maximum(held - 1, 0).sum()
        trust = familiarity * freedom / (freedom + dim / 2)
        gain = 1 / np.sqrt(1 + trust * variances * dim / energy)
        basis = (directions * np.sqrt(1 - gain)).astype(np.float32)
        return cls(centre * familiarity, basis, familiarity)

    def damp(self, vectors: Floats) -> Floats:
        return vectors - (vectors @ self.basis) @ self.basis.T

    def apply(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Unit vectors in this view, and the factor that scaled each."""
        return normalise(self.finish(self.project(vectors)))

    def project(self, vectors: Floats) -> Projected:
        centred = vectors - self.centre
        return Projected(centred, centred @ self.basis)

    def finish(self, rows: Projected) -> Floats:
        return rows.centred - rows.along @ self.basis.T

    def products(self, first: Projected, second: Projected) -> Floats:
        """(R,) row by row, as they would be once finished."""
        lost = (first.along * second.along) @ self._losses
        return np.vecdot(first.centred, second.centred) - lost

    @cached_property
    def _losses(self) -> Floats:
        """(rank,) since (I − BBᵀ)² is I − B(2I − BᵀB)Bᵀ, and BᵀB is diagonal."""
        return 2 - np.einsum("ij,ij->j", self.basis, self.basis)


def _principal(rows: Floats) -> tuple[Floats, Floats]:
    """The leading directions (dim, rank) of (R, dim), and the sum of squares along each.

    Seeded subspace iteration, since a full decomposition takes seconds at 2,048 dimensions.
    """
    shape = (rows.shape[1], min(RANK, *rows.shape))
    basis: Floats = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ (rows @ basis)).Q
    reduced = rows @ basis
    variances, rotation = np.linalg.eigh(reduced.T @ reduced)
    return basis @ rotation, np.maximum(variances, 0)
