"""What goes into ingest (a `Sample`) and what comes out (a `Sighting` for each person)."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime_client.contract.common import Box, Modality
from models.errors import expect_choice

Vector = NDArray[np.float32]
Framing = Literal["auto", "crop", "full"]


def unit(vectors: ArrayLike) -> Vector:
    """Scale the last axis to length 1. Zero vectors stay zero."""
    values = np.asarray(vectors, dtype=np.float64)
    # Dividing by the peak first keeps the squares of very large and very small numbers finite.
    peak = np.abs(values).max(axis=-1, keepdims=True)
    values = values / np.where(peak > 0, peak, 1)
    length = np.linalg.norm(values, axis=-1, keepdims=True)
    return (values / np.where(length > 0, length, 1)).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Sample:
    """Encoded pixels, as a client sent them."""

    frames: tuple[bytes, ...]
    """One file, which may be an image or a video clip, or the images of one person's tracklet."""
    silhouettes: tuple[bytes, ...] = ()
    framing: Framing = "auto"
    modality: Modality = "rgb"
    box: Box | None = None
    """The one person to use."""
    thumbnail: bool = False
    """Whether each sighting should carry a small picture."""
    bystanders: bool = False
    """Whether `auto` also gives the smaller faces that it would pass over in a still picture."""
    crops: bool = False
    """Whether each sighting should carry a `crop`."""
    bodies: bool = False
    """Whether each sighting should carry its `bodies`."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One person, embedded."""

    vectors: dict[str, Vector]
    """Unit vectors by channel. A channel that found nothing is absent."""
    quality: dict[str, float] = field(default_factory=dict)
    """0..1 by channel. Absent means 1."""
    modality: Modality = "rgb"
    box: Box | None = None
    missing: dict[str, str] = field(default_factory=dict)
    """Why each absent channel is absent, such as `no_face`."""
    thumbnail: bytes | None = None
    """A JPEG."""
    seen: tuple[float, float] | None = None
    """For a track in a clip: its first and last second."""
    flaws: dict[str, str] = field(default_factory=dict)
    """Why a channel's vector would serve badly in a gallery, such as `covered_face`."""
    face_box: Box | None = None
    """Where their face is, in a still picture."""
    bystander: bool = False
    """They were found only because the sample asked for bystanders."""
    crop: bytes | None = None
    """A JPEG of their face, or else their body, for whoever sent the sample. It is never stored."""
    bodies: tuple[bytes, ...] = ()
    """JPEGs of a few of the whole-body views that were embedded, for a site that keeps crops."""

    def __post_init__(self) -> None:
        expect_choice(Modality, "modality", self.modality)

    def only(self, channels: Collection[str]) -> "Sighting":
        """Without its vectors in any other channel."""
        vectors = {name: each for name, each in self.vectors.items() if name in channels}
        quality = {name: each for name, each in self.quality.items() if name in channels}
        return replace(self, vectors=vectors, quality=quality)
