"""The one interface between the service and whatever embeds its samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from models.devices import Device
from models.errors import BadInput, TooLarge
from models.pool import Pool
from models.sample import Sample, Sighting


@dataclass(frozen=True, slots=True)
class Limits:
    """Checked before anything is decoded."""

    pixels: int = 64_000_000
    frames: int = 256
    clip_seconds: float = 300.0

    def check_length(self, sample: Sample) -> None:
        if (count := max(len(sample.frames), len(sample.silhouettes))) > self.frames:
            raise TooLarge(
                "too_many_frames",
                f"A sample may have {self.frames} frames, and this one has {count}. Send fewer.",
            )


@dataclass(frozen=True, slots=True)
class IngestConfig:
    pool_file: Path | None = None
    """None means the default pool."""
    model_dir: Path | None = None
    device: Device = "auto"
    limits: Limits = field(default_factory=Limits)
    queue_size: int = 64
    timeout: float = 60.0
    """Seconds that an image may wait and run. A clip gets its greatest length on top."""
    curves: bool = True
    """False leaves the pool file's curves unread, so that a bad one can be made again."""


class Ingest(Protocol):
    async def start(self, pinned: Mapping[str, str]) -> Pool:
        """Load the models, or raise `SetupError`.

        `pinned` maps channels to the backbones that stored vectors came from. Where the pool
        offers a choice of backbones, a pinned one is taken.
        """

    async def embed(self, sample: Sample) -> list[Sighting]:
        """One sighting per person, largest first. Only whole frames and clips can give none.

        Raises `BadInput` for a sample that cannot be read, and `Unavailable` when the queue is
        full, the deadline passes or the worker dies.
        """

    @property
    def pending(self) -> int:
        """Samples that are queued or running."""

    @property
    def ready(self) -> bool:
        """Whether a sample sent now would be embedded."""

    async def close(self) -> None: ...


def embeddings_only() -> BadInput:
    return BadInput(
        "embeddings_only",
        "No channel of this service has a model that embeds images. "
        "Send `embeddings`, or add a channel with a backbone to the pool file.",
    )


def too_many_pixels(actual: str, limit: int) -> TooLarge:
    return TooLarge(
        "too_many_pixels",
        f"A picture may have {limit:,} pixels, and this one has {actual}. Scale it down.",
    )
