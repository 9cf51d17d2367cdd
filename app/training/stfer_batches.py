"""The batches of a run: who is drawn, how their pictures are changed, and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from app.evaluation.datasets import Item
from app.training.sampler import BalancedSampler
from app.training.simulation import at_night, in_other_clothes
from app.training.stfer_data import Reader, augment, middle_file, middle_picture, read_picture
from app.training.stfer_recipe import StferRecipe
from app.training.teacher import Teaching
from models.errors import BadInput
from models.person import Image
from models.segmenter import Mask, Segmenter
from models.stfer.architecture import Architecture
from models.stfer.loss import NO_OUTFIT, Targets
from models.stfer.text import tokenise

KEPT_MASKS = 20_000
"""Finding a mask costs half as much as learning from its picture, on a CPU."""

Captions = Mapping[Item, str]


@dataclass(frozen=True)
class Aids:
    """What a run may have beside its pictures and their labels."""

    teaching: Teaching | None = None
    segmenter: Segmenter | None = None
    """The recipe's `clothes` need it."""
    read: Reader = read_picture
    beside_teacher: bool = False
    """Whether the model is to be served in one pool with its teacher."""


class Batches:
    def __init__(
        self, items: Sequence[Item], shape: Architecture, recipe: StferRecipe, aids: Aids
    ) -> None:
        self._items, self._shape, self._recipe, self._aids = items, shape, recipe, aids
        self.sampler = BalancedSampler((i.identity for i in items), recipe.people, recipe.images)
        self._people = {name: n for n, name in enumerate(sorted({i.identity for i in items}))}
        outfits = sorted({(item.identity, item.outfit) for item in items})
        self._outfits = {key: n for n, key in enumerate(outfits)}
        self.wearer = [self._people[identity] for identity, _ in outfits]
        self._mask = lru_cache(KEPT_MASKS)(self._find_mask)

    def draw(
        self, rng: np.random.Generator, captions: Captions, device: torch.device
    ) -> tuple[Tensor, Tensor, Targets]:
        rows, recipe = self.sampler.draw(rng), self._recipe
        pictures, texts, labels = [], [], []
        for item in (self._items[row] for row in rows):
            picture, outfit, infrared = self._shown(item, rng)
            pictures.append(augment(picture, recipe.erasing, rng))
            texts.append("" if rng.random() < recipe.text_drop else captions.get(item, ""))
            labels.append((self._people[item.identity], outfit, infrared))
        person, outfits, night = torch.tensor(labels, device=device).T
        teaching = self._aids.teaching
        taught = torch.from_numpy(teaching.vectors[rows]).to(device) if teaching else None
        return (
            torch.from_numpy(self._shape.pixels(pictures)).to(device),
            torch.from_numpy(tokenise(texts)).to(device),
            Targets(person, outfits, night.bool(), taught),
        )

    def _shown(self, item: Item, rng: np.random.Generator) -> tuple[Image, int, bool]:
        """A picture of the sample, and the outfit and modality that it then shows."""
        recipe, read = self._recipe, self._aids.read
        outfit, infrared = self._outfits[item.identity, item.outfit], item.modality == "infrared"
        try:
            picture = read(file := item.files[rng.integers(len(item.files))])
        except BadInput:  # Only the middle frame is checked before a run.
            picture = read(file := middle_file(item))
        picture = self._shape.resize(picture)
        redressed = recipe.clothes and rng.random() < recipe.clothes
        if redressed:
            donors = (self._items[row] for row in rng.integers(len(self._items), size=2))
            top, bottom = (middle_picture(donor, read) for donor in donors)
            picture, outfit = in_other_clothes(picture, self._mask(file), top, bottom), NO_OUTFIT
        # Borrowed cloth may be in colour, which an infrared picture cannot show.
        if redressed if infrared else recipe.night and rng.random() < recipe.night:
            picture, infrared = at_night(picture, rng), True
        return picture, outfit, infrared

    def _find_mask(self, file: Path) -> Mask:
        assert self._aids.segmenter is not None
        return self._aids.segmenter.mask(self._shape.resize(self._aids.read(file)))
