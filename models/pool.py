"""The channels that a gallery uses, once their backbones are loaded."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from dprime_client.contract.threshold import Kind
from models.advisory import Advisory
from models.curve import Curve
from models.errors import BadValue, expect, expect_choice
from models.heads import HEADS
from models.sample import Vector, unit

FLOOR_GALLERY = 3
"""A floor is stated for a gallery of up to this many people."""
NO_FACE = Advisory(
    "No channel is a face, so someone in a member's clothes can be accepted and learnt as them. "
    'If one is a face, give it `kind = "face"` in the pool file.',
    "no_face_channel",
)


@dataclass(frozen=True, slots=True)
class Channel:
    """A named slot and the facts about the backbone that fills it."""

    name: str
    dim: int
    backbone: str = "external"
    fingerprint: str = "external"
    """Covers weights and preprocessing. Vectors with different fingerprints are never compared."""
    floor: float | None = None
    """The least raw cosine that counts as a match."""
    floor_rise: float = 0.0
    """What the floor gains each time the gallery grows tenfold."""
    supporting: bool = False
    """Adds evidence, but cannot carry a match alone."""
    max_age: float | None = None
    """Seconds after which admitted vectors expire."""
    note: str = ""
    """Why this backbone was taken, if it was not the first choice, and what else to know of it."""
    kind: Kind | None = None
    """What the channel looks at. Only a face outlasts a change of clothes."""
    curve: Curve | None = None
    """How strangers score. Without one, the floor stands in for it."""
    stranger_cosine: float | None = None
    """A cautious guess at the usual one. With no curve or floor, it serves a tiny gallery."""

    def __post_init__(self) -> None:
        dim, floor, age = self.dim, self.floor, self.max_age
        expect(isinstance(dim, Integral) and dim > 0, "dim", "a whole number above 0", dim)
        expect(floor is None or -1 <= floor <= 1, "floor", "a cosine, from -1 to 1", floor)
        guess = self.stranger_cosine
        expect(guess is None or -1 <= guess <= 1, "stranger_cosine", "from -1 to 1", guess)
        expect(0 <= self.floor_rise < math.inf, "floor_rise", "0 or more", self.floor_rise)
        expect(age is None or age >= 0, "max_age", "0 seconds or more", age)
        if self.kind is not None:
            expect_choice(Kind, "kind", self.kind)
        if self.curve is not None:
            expect(self.curve.dim == dim, "curve", f"for vectors of {dim} numbers", self.curve.dim)

    @property
    def shows(self) -> Kind:
        """The kind. Where none is given, a floor or the name `face` marks a face."""
        if self.kind is not None:
            return self.kind
        return "face" if self.floor is not None or self.name == "face" else "other"

    @property
    def head(self) -> str | None:
        """Which of STFER's it is, if that is served at any time."""
        head = self.name.partition(".")[2]
        return head if self.backbone == "stfer" and head in HEADS else None

    @property
    def term(self) -> str | None:
        """A head's `short` or `long`. Even an enrolled short-term vector reaches its `max_age`."""
        return self.head and self.head.rpartition("-")[2]

    def floor_for(self, identities: int) -> float | None:
        """The floor in a gallery of this size: more people give a stranger more chances."""
        if self.floor is None:
            return None
        return self.floor + self.floor_rise * math.log10(max(identities / FLOOR_GALLERY, 1))

    def unit(self, numbers: Sequence[float]) -> Vector:
        """Check a vector and scale it. Digests of the result are stored, so no bit may change."""
        if len(numbers) != self.dim:
            fault = f"expects {self.dim} numbers, got {len(numbers)}"
            raise BadValue("wrong_dimension", f"Channel '{self.name}' {fault}.")
        values = np.array(numbers, np.float64)
        # `unit` copes with any magnitude, but takes several times as long as the usual case needs.
        if 1e-100 < (length := math.hypot(*numbers)) < 1e100:
            return (values / length).astype(np.float32)
        if not 0 < (peak := np.abs(values).max()) < np.inf:
            code, fault = ("non_finite", "holds NaN or ±inf") if peak else ("zero", "is all zeros")
            raise BadValue(
                f"{code}_vector",
                f"The vector for channel '{self.name}' {fault}. Leave a missing channel out.",
            )
        return unit(values)


@dataclass(frozen=True, slots=True)
class Pool:
    channels: tuple[Channel, ...]
    warnings: tuple[str, ...] = ()
    """What is not as the pool and the device ask, such as a channel left out, and the remedy."""
    detectors: tuple[str, ...] = ()
    """What finds faces and what finds people, a sentence each."""

    @property
    def can_identify(self) -> bool:
        return any(not channel.supporting for channel in self.channels)

    @property
    def lacks_face(self) -> bool:
        """Whether it can identify people, but only by what a uniform or a disguise would copy."""
        faces = (c.shows == "face" and not c.supporting for c in self.channels)
        return self.can_identify and not any(faces)


def channel_named(channels: Mapping[str, Channel], name: str) -> Channel:
    if name not in channels:
        raise BadValue(
            "unknown_channel",
            f"There is no channel '{name}'. This gallery has: {', '.join(channels)}.",
        )
    return channels[name]
