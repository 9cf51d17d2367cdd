"""Trains the gait network on labelled walks, with a triplet loss on each strip."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from app.evaluation.datasets import Item
from app.evaluation.datasets.masks import read_masks
from app.training.checkpoint import RESUME, resume_run, save_run, save_tensors
from app.training.gait_recipe import GaitRecipe
from app.training.sampler import BalancedSampler
from app.training.schedule import warm_cosine
from models.devices import Device
from models.errors import BadInput
from models.gait.network import CHECKPOINT, FORMAT, SET_SIZE, GaitNetwork
from models.gait.silhouettes import Walk, energy, prepare_walk
from models.weights import fingerprint

KEPT_FRAMES = 64
"""Training holds the middle of each walk in memory: 180 kB at most."""
SHORTEST_WINDOW = 24
GREATEST_SHIFT = 2


@dataclass(frozen=True)
class Walks:
    frames: list[Walk]
    identities: list[str]
    skipped: Counter[str]
    """How many samples were left out, by reason."""


def load_walks(items: Iterable[Item]) -> Walks:
    walks = Walks([], [], Counter())
    for item in items:
        walk = prepare_walk(read_masks(item))
        if isinstance(walk, str):
            walks.skipped[walk] += 1
            continue
        start = max(len(walk) - KEPT_FRAMES, 0) // 2
        walks.frames.append(walk[start : start + KEPT_FRAMES].copy())
        walks.identities.append(item.identity)
    people = sum(count >= 2 for count in Counter(walks.identities).values())
    if people < 2:
        raise BadInput(
            "bad_dataset",
            f"Training needs at least 2 people with 2 walks each, but found {people}. "
            "A walk is a folder of silhouettes, PERSON/WALK/*.png, in which the legs move.",
        )
    return walks


def triplet_loss(features: Tensor, person: Tensor, margin: float) -> Tensor:
    """The mean of each strip's violated triplets, for (walks, strips, dim) unit features."""
    strips = features.transpose(0, 1)
    distance = (2 - 2 * strips @ strips.transpose(1, 2)).clamp(min=1e-6).sqrt()
    same = person[:, None] == person[None]
    anchor, positive = same.clone().fill_diagonal_(False).nonzero(as_tuple=True)
    excess = distance[:, anchor, positive].unsqueeze(2) - distance[:, anchor] + margin
    losses = (excess.relu() * ~same[anchor]).flatten(1)
    return (losses.sum(dim=1) / (losses > 0).sum(dim=1).clamp(min=1)).mean()


def _augment(walk: Walk, rng: np.random.Generator) -> tuple[Walk, NDArray[np.float32]]:
    """A set of frames and the energy image, from a random stretch, mirrored and shifted."""
    length = rng.integers(min(SHORTEST_WINDOW, len(walk)), len(walk) + 1)
    start = rng.integers(len(walk) - length + 1)
    window = walk[start : start + length]
    frames, mean = window[rng.choice(length, SET_SIZE, replace=False)], energy(window)
    if rng.random() < 0.5:
        frames, mean = frames[..., ::-1], mean[..., ::-1]
    shift = rng.integers(-GREATEST_SHIFT, GREATEST_SHIFT + 1)
    return np.roll(frames, shift, axis=-1), np.roll(mean, shift, axis=-1)


class GaitTrainer:
    def __init__(self, walks: Walks, recipe: GaitRecipe, device: Device) -> None:
        torch.manual_seed(recipe.seed)
        self.network = GaitNetwork().to(device)
        self.step, self.steps = 0, recipe.steps
        self._walks = walks.frames
        self._recipe = recipe
        self._device = device
        self._person = np.unique(walks.identities, return_inverse=True)[1]
        self._sampler = BalancedSampler(walks.identities, recipe.people, recipe.walks)
        self._optimiser = torch.optim.AdamW(
            self.network.parameters(), weight_decay=recipe.weight_decay
        )
        self._run = asdict(recipe) | {"data": fingerprint(*walks.identities), "format": FORMAT}

    def train(self) -> Iterator[float]:
        """Run the remaining steps, and yield the loss of each."""
        recipe = self._recipe
        while self.step < self.steps:
            for group in self._optimiser.param_groups:
                group["lr"] = recipe.learning_rate * warm_cosine(self.step, self.steps)
            frames, energies, person = self._batch()
            loss = triplet_loss(self.network(frames / 255, energies), person, recipe.margin)
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            self.step += 1
            yield loss.item()

    def save(self, folder: Path) -> None:
        save_tensors(folder / CHECKPOINT, self.network.state_dict(), {"format": FORMAT})
        save_run(folder / RESUME, self.network, self._optimiser, self.step, self._run)

    def resume(self, folder: Path) -> None:
        self.step = resume_run(folder / RESUME, self.network, self._optimiser, self._run)

    def _batch(self) -> list[Tensor]:
        rng = np.random.default_rng([self._recipe.seed, self.step])
        rows = self._sampler.draw(rng)
        frames, energies = zip(*(_augment(self._walks[row], rng) for row in rows), strict=True)
        parts = np.stack(frames), np.stack(energies), self._person[rows]
        return [torch.from_numpy(part).to(self._device) for part in parts]
