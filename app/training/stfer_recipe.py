"""How STFER is trained. The numbers default to the paper's."""

from dataclasses import dataclass, replace
from typing import Literal

Optimiser = Literal["sgd", "adamw", "layered"]
LEARNING_RATES = {"sgd": 8e-3, "adamw": 3e-5, "layered": 3e-4}


@dataclass(frozen=True)
class StferRecipe:
    epochs: int = 120
    steps: int | None = None
    """In place of `epochs`."""
    people: int = 8
    """People in a batch."""
    images: int = 8
    """Images of each of them."""
    optimiser: Optimiser = "sgd"
    learning_rate: float | None = None
    """By default, the optimiser's entry in `LEARNING_RATES`."""
    erasing: float = 0.5
    triplet: float = 0.0
    """The weight of a triplet loss, which the paper does not have."""
    text_drop: float = 0.3
    """How often a sample's whole caption is withheld, so that the model also works without."""
    seed: int = 0
    captions: str | None = None
    """The vision-language model, or None to train without text."""
    # What follows is None when off, as it is to a run that was saved without it.
    night: float | None = None
    """How often a colour picture is shown as at night."""
    clothes: float | None = None
    """How often a picture is shown in other clothes."""
    lora: int | None = None
    """The rank of the adapters that learn in place of the ViT's own layers."""


SITE_SIZE, SITE_BLOCKS = "112x56", 5
SITE_VIEWINGS, SITE_STEPS = 20, (300, 5000)
"""How often each crop is seen, and the fewest and most steps."""


def site_recipe(crops: int, can_change_clothes: bool) -> StferRecipe:
    """For a CPU, and the few crops of one site."""
    least, most = SITE_STEPS
    usual = StferRecipe(images=4, optimiser="layered", erasing=0, triplet=1, night=0.25)
    steps = SITE_VIEWINGS * crops // (usual.people * usual.images)
    clothes = 0.25 if can_change_clothes else None
    return replace(usual, steps=min(max(steps, least), most), clothes=clothes)
