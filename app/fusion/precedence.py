"""Of several heads of one network, a comparison takes only the one that suits it best."""

from collections.abc import Callable, Sequence

import numpy as np

from app.fusion.samples import Bools, Floats
from models.heads import PREFERRED, slot_of
from models.pool import Channel

Precedence = Bools | None
"""(K, K): whether the row's channel is taken in place of the column's. None without any heads."""
Fuse = Callable[[list[Floats], Floats, Floats], Floats]
"""From evidence, people's (N, K) weights and queries' (Q, K), to (N, Q) scores."""


def precedence_of(channels: Sequence[Channel]) -> Precedence:
    heads = [
        (k, slot_of(c.name), PREFERRED.index(c.head)) for k, c in enumerate(channels) if c.head
    ]
    before = np.zeros((len(channels), len(channels)), bool)
    for first, slot, rank in heads:
        for second, other_slot, other_rank in heads:
            before[first, second] = slot == other_slot and rank < other_rank
    return before if before.any() else None


def chosen(weights: Floats, precedence: Precedence) -> Floats:
    """(..., K) weights, with 0 for each head that a better one with a weight stands in for."""
    return weights if precedence is None else weights * ~((weights > 0) @ precedence)


def fuse_chosen(
    fuse: Fuse, precedence: Precedence, evidence: list[Floats], weights: Floats, asked: Floats
) -> Floats:
    """`weights` must be 0 where a person lacks a channel. Queries come in only a few kinds."""
    if precedence is None:
        return fuse(evidence, weights, asked)
    others = ~(precedence | precedence.T).any(axis=0)
    kinds, kind_of = np.unique((asked > 0) | others, axis=0, return_inverse=True)
    fused = np.empty((len(weights), len(asked)), np.float32)
    for kind, shared in enumerate(kinds):
        own = kind_of.ravel() == kind
        parts = [each[:, own] for each in evidence]
        fused[:, own] = fuse(parts, chosen(weights * shared, precedence), asked[own])
    return fused
