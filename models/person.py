"""A person between a `Sample` and a `Sighting`: their views, and what a backbone makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from models.sample import Box, Modality, Vector

Image = NDArray[np.uint8]
"""(height, width, 3), RGB."""
Missing = Literal[
    "no_face",
    "poor_face",
    "no_body",
    "no_silhouettes",
    "track_too_short",
    "not_walking",
    "bad_model_output",
]
"""Why a backbone gives no `Embedding`."""
Flaw = Literal["covered_face", "too_small"]
"""Why an `Embedding` would serve badly in a gallery."""
View = TypeVar("View")

VIEWS = 8
"""The faces and bodies embedded for one person. Neighbouring frames add little."""
NOWHERE = Box(0, 0, 0, 0)


@dataclass(frozen=True, slots=True)
class Face:
    image: Image
    """The picture that `box` and `landmarks` refer to."""
    box: Box
    landmarks: NDArray[np.float32]
    """(5, 2): the eyes, the nose and the corners of the mouth, each pair left to right."""
    quality: float = 0.0
    """A detector leaves it to `FaceFinder`."""
    score: float = 1.0
    """How sure the detector is, from 0 to 1. `FaceFinder` tells by it which way up a face is."""
    covered: bool = False
    """By a mask, dark glasses or the like. `quality` allows for it."""


@dataclass(frozen=True, slots=True)
class Person:
    """The views of one person, from one image or along a track, and what `Sighting` repeats."""

    faces: list[Face] = field(default_factory=list)
    bodies: list[Image] = field(default_factory=list)
    """Whole-body crops. A head-and-shoulders photo has none."""
    silhouettes: list[NDArray[np.uint8]] = field(default_factory=list)
    """Masks of consecutive frames, each (height, width) of any size, 255 on the person."""
    modality: Modality = "rgb"
    box: Box = NOWHERE
    """In the best view. Silhouettes alone give none."""
    thumbnail: bytes | None = None
    seen: tuple[float, float] | None = None
    face_box: Box | None = None
    """In the same picture as `box`. A track in a clip has none."""
    bystander: bool = False


@dataclass(frozen=True, slots=True)
class Embedding:
    vector: Vector
    """Unit length. A backbone with `heads` gives a row for each."""
    quality: float
    flaw: Flaw | None = None


def spread(views: Sequence[View]) -> list[View]:
    """Up to `VIEWS` of them, at even steps from the first to the last."""
    places = np.linspace(0, len(views) - 1, min(len(views), VIEWS))
    return [views[round(place)] for place in places]
