"""The encoder. It sees pixels and, optionally, their caption: never a label."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.heads import DEFAULT_HEAD, HEADS, TERMS, TIMES
from models.stfer.architecture import NECK_EPSILON
from models.stfer.layers import Block, TokenFilter
from models.stfer.text import MAX_WORDS, PADDING, VOCABULARY, tokenise
from models.stfer.weights import Weights

ROUTER_TEXT_DROP = 0.3


class Stfer(nn.Module):
    """Untrained and without text, every head returns the pretrained ViT's feature."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.architecture = shape = weights.architecture
        self.tokens = nn.Parameter(torch.zeros(len(HEADS), shape.dim))
        self.patches = nn.Conv2d(3, shape.dim, shape.patch, stride=shape.patch)
        self.positions = nn.Parameter(torch.zeros(shape.patches, shape.dim))
        if shape.text:
            self.words = nn.Embedding(VOCABULARY, shape.dim)
            self.word_positions = nn.Parameter(torch.zeros(MAX_WORDS, shape.dim))
            nn.init.normal_(self.words.weight, std=0.02)
        self.filter = TokenFilter(shape.dim) if shape.filtering else None
        self.blocks = nn.ModuleList(
            Block(shape, last=index == shape.blocks - 1) for index in range(shape.blocks)
        )
        self.norm = nn.LayerNorm(shape.dim, shape.epsilon)
        self.necks = nn.ModuleList(nn.BatchNorm1d(shape.dim, NECK_EPSILON) for _ in HEADS)

        state = {name: torch.from_numpy(array) for name, array in weights.arrays.items()}
        self.load_state_dict(state if weights.trained_heads else self._from_pretrained(state))

    def forward(self, pixels: Tensor, text: Tensor | None = None) -> Tensor:
        """(batch, 3, height, width) and (batch, words) → (batch, 6, dim), before the necks."""
        patches = self.patches(pixels).flatten(2).transpose(1, 2)
        # Each scenario token counts for a sixth, so together they weigh what the ViT's one did.
        bias = torch.zeros(len(pixels), len(HEADS) + patches.shape[1], device=pixels.device)
        bias[:, : len(HEADS)] = -math.log(len(HEADS))
        tail, caption = [], None

        if self.architecture.text and text is not None and text.shape[1]:
            words, real = self.words(text), text != PADDING
            share = (real / real.sum(dim=1, keepdim=True).clamp(min=1)).unsqueeze(1)
            if self.filter is not None:
                patches = self.filter(patches, words, share)
            caption = (share @ words).squeeze(1)
            if self.training:  # Eq. 10
                caption = caption * (torch.rand_like(caption[:, :1]) >= ROUTER_TEXT_DROP)
            tail = [words + self.word_positions[: text.shape[1]]]
            bias = torch.cat([bias, torch.where(real, 0.0, -math.inf)], dim=1)

        scenarios = self.tokens.expand(len(pixels), -1, -1)
        tokens = torch.cat([scenarios, patches + self.positions, *tail], dim=1)  # Eq. 5
        for block in self.blocks:
            tokens = block(tokens, bias[:, None, None], caption)
        return self.norm(tokens)

    @torch.inference_mode()
    def encode(
        self,
        pixels: NDArray[np.float32],
        captions: Sequence[str] = (),
        heads: Sequence[str] = (DEFAULT_HEAD,),
    ) -> NDArray[np.float32]:
        """(batch, heads, dim) features. Call `eval()` first."""
        device = self.tokens.device
        text = torch.from_numpy(tokenise(captions)).to(device)
        with mixed_precision(device):
            tokens = self(torch.from_numpy(pixels).to(device), text).float()
        features = [self.necks[index](tokens[:, index]) for index in map(HEADS.index, heads)]
        return torch.stack(features, dim=1).cpu().numpy()

    def _from_pretrained(self, vit: dict[str, Tensor]) -> dict[str, Tensor]:
        """The ViT's weights, with its class token and its feed-forward layers copied."""
        state = self.state_dict()
        owners = [f"times.{i}" for i in range(len(TIMES))] + [
            f"terms.{i}" for i in range(len(TERMS))
        ]
        for name, tensor in vit.items():
            if name in state:
                state[name] = tensor.expand_as(state[name])
            if ".feed." in name:
                state |= {name.replace(".feed.", f".experts.{o}."): tensor for o in owners}
        return state


def mixed_precision(device: torch.device) -> torch.autocast:
    """Half precision on CUDA, and no change elsewhere."""
    return torch.autocast("cuda", torch.float16, enabled=device.type == "cuda")
