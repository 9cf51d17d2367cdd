"""The parts of the encoder. Equation numbers are the STFER paper's."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.heads import HEADS, TERMS, TIMES
from models.stfer.architecture import Architecture


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # Given a slice, torch copies a frozen weight for each row of the batch, as under LoRA.
        return super().forward(input.contiguous())


class Attention(nn.Module):
    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (Linear(dim, dim) for _ in range(4))

    def forward(self, asking: Tensor, tokens: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(asking), self.key(tokens), self.value(tokens))
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        return self.out(mixed.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.up = Linear(dim, hidden)
        self.down = Linear(hidden, dim)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.down(functional.gelu(self.up(tokens)))


class TokenFilter(nn.Module):
    """Eq. 8–9: shifts each patch by how much attention the caption's words pay to it."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = nn.Linear(dim, dim)
        self.key = nn.Linear(dim, dim, bias=False)
        self.shift = nn.Linear(1, dim)
        nn.init.zeros_(self.shift.weight)
        nn.init.zeros_(self.shift.bias)

    def forward(self, patches: Tensor, words: Tensor, share: Tensor) -> Tensor:
        """`share` (batch, 1, words) averages over real words, and is all zero without any."""
        _, count, dim = patches.shape
        affinity = self.query(words) @ self.key(patches).transpose(1, 2) / math.sqrt(dim)
        # Scaled to a mean of 1, so that the shift learns at the same pace at any input size.
        relevance = count * (share @ affinity.softmax(dim=2)).transpose(1, 2)
        return patches + torch.tanh(self.shift(relevance)) * share.sum(dim=2, keepdim=True)


class Experts(nn.Module):
    """Eq. 11–12: the feed-forward layer of the scenario tokens.

    Each of the five attributes owns an up- and a down-projection. A scenario has two experts, which
    go up through one of its attributes and down through the other. Both are always used (top-2):
    with top-1, Eq. 12 makes the gate 1 and the router gets no gradient.
    """

    def __init__(self, dim: int, hidden: int, routing: bool) -> None:
        super().__init__()
        self.times = nn.ModuleList(FeedForward(dim, hidden) for _ in TIMES)
        self.terms = nn.ModuleList(FeedForward(dim, hidden) for _ in TERMS)
        # The gate of [token, caption] in two halves, since there may be no caption.
        self.token_gate = nn.Parameter(torch.zeros(len(HEADS), dim, 2))
        self.text_gate = nn.Parameter(torch.zeros(len(HEADS), dim, 2)) if routing else None

    def forward(self, tokens: Tensor, caption: Tensor | None) -> Tensor:
        logits = torch.einsum("bsd,sde->bse", tokens, self.token_gate)
        if caption is not None and self.text_gate is not None:
            logits = logits + torch.einsum("bd,sde->bse", caption, self.text_gate)
        gate = logits.softmax(dim=2)

        grid = tokens.unflatten(1, (len(TIMES), len(TERMS)))
        first = self._project(functional.gelu(self._project(grid, "times", "up")), "terms", "down")
        second = self._project(functional.gelu(self._project(grid, "terms", "up")), "times", "down")
        return gate[..., :1] * first.flatten(1, 2) + gate[..., 1:] * second.flatten(1, 2)

    def _project(self, grid: Tensor, attributes: str, direction: str) -> Tensor:
        """Send each row or column of a (batch, time, term, dim) grid through its own layer."""
        axis = 1 if attributes == "times" else 2
        pairs = zip(getattr(self, attributes), grid.unbind(axis), strict=True)
        return torch.stack([getattr(owner, direction)(part) for owner, part in pairs], axis)


class Block(nn.Module):
    def __init__(self, architecture: Architecture, last: bool) -> None:
        super().__init__()
        dim, hidden = architecture.dim, architecture.hidden
        self.attention_norm = nn.LayerNorm(dim, architecture.epsilon)
        self.attention = Attention(dim, architecture.attention_heads)
        self.attention_scale = nn.Parameter(torch.ones(dim))
        self.feed_norm = nn.LayerNorm(dim, architecture.epsilon)
        # Nothing reads the patches and words after the last block, so it does not update them.
        self.feed = None if last else FeedForward(dim, hidden)
        self.experts = Experts(dim, hidden, architecture.routing)
        self.feed_scale = nn.Parameter(torch.ones(dim))

    def forward(self, tokens: Tensor, bias: Tensor, caption: Tensor | None) -> Tensor:
        kept = slice(len(HEADS) if self.feed is None else None)
        normal = self.attention_norm(tokens)
        attended = self.attention(normal[:, kept], normal, bias)
        tokens = tokens[:, kept] + self.attention_scale * attended

        normal = self.feed_norm(tokens)
        update = self.experts(normal[:, : len(HEADS)], caption)
        if self.feed is not None:
            update = torch.cat([update, self.feed(normal[:, len(HEADS) :])], dim=1)
        return tokens + self.feed_scale * update
