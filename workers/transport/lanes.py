"""What both transports do with a sample: give it a lane, a place in that lane, and a deadline."""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from models.errors import DprimeError, Unavailable
from models.pool import Pool
from models.pool_file import ChannelSpec, read_pool_file
from models.sample import Sample, Sighting
from workers.ingest import IngestConfig, embeddings_only
from workers.pipeline.kinds import is_clip, is_plainly_stills
from workers.pipeline.loading import external_channel
from workers.transport.agreement import models_of

BATCH = 8
CLIP_SHARE = 8
"""Clips may take one place in this many of the queue."""
STOPPED = "ingest_stopped", "Ingest is not running. Try again shortly."

Reply = list[Sighting] | DprimeError


@dataclass(frozen=True, slots=True)
class Lane:
    name: str
    batch: int
    capacity: int
    timeout: float

    def hung_after(self, samples: int) -> float:
        """The seconds after which a batch has hung. Its callers gave up by half that time."""
        return 2 * self.timeout * samples


def lanes(config: IngestConfig) -> tuple[Lane, Lane]:
    """Images, and clips. They queue apart, so that no image waits behind a clip."""
    clip_places = max(config.queue_size // CLIP_SHARE, 1)
    return (
        Lane("images", BATCH, config.queue_size, config.timeout),
        Lane("clips", 1, clip_places, config.timeout + config.limits.clip_seconds),
    )


class Transport(ABC):
    """An `Ingest`, less the way to the models."""

    def __init__(self, config: IngestConfig) -> None:
        self._config = config
        self._images, self._clips = self._lanes = lanes(config)
        self._pending: Counter[Lane] = Counter()
        self._pool = Pool(())
        self._fault: tuple[str, str] | None = STOPPED
        """The code and detail with which samples are refused."""
        self._watcher: asyncio.Task[None] | None = None

    @property
    def pending(self) -> int:
        return self._pending.total()

    @property
    def ready(self) -> bool:
        return self._fault is None

    async def start(self, pinned: Mapping[str, str]) -> Pool:
        specs = read_pool_file(self._config.pool_file)
        if all(spec.external for spec in specs):
            self._pool, self._fault = Pool(tuple(map(external_channel, specs))), None
        else:
            await self._connect(specs, dict(pinned))
            self._watcher = asyncio.create_task(self._watch())
        return self._pool

    async def embed(self, sample: Sample) -> list[Sighting]:
        lane = await self._lane_of(sample)
        if self._fault is not None:
            raise Unavailable(*self._fault)
        if self._watcher is None:
            raise embeddings_only()
        if self._pending[lane] >= lane.capacity:
            raise Unavailable(
                "queue_full", f"{lane.capacity} {lane.name} are waiting already. Try again shortly."
            )
        self._pending[lane] += 1
        try:
            async with asyncio.timeout(lane.timeout):
                result = await self._run(lane, sample)
        except TimeoutError:
            late = f"The sample was not embedded in {lane.timeout:g} s. Try again shortly."
            raise Unavailable("ingest_timeout", late) from None
        finally:
            self._pending[lane] -= 1
        if isinstance(result, DprimeError):
            raise result
        # A worker, or a restarted child, may have loaded more channels than the service has.
        for sighting in result:
            for part in (sighting.vectors, sighting.quality, sighting.missing):
                for name in part.keys() - models_of(self._pool):
                    del part[name]
        return result

    async def close(self) -> None:
        self._fault = STOPPED
        if self._watcher is not None:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])

    async def _lane_of(self, sample: Sample) -> Lane:
        if is_plainly_stills(sample) or not await asyncio.to_thread(is_clip, sample):
            return self._images
        return self._clips

    @abstractmethod
    async def _connect(self, specs: list[ChannelSpec], pinned: dict[str, str]) -> None:
        """Wait until the models have loaded, and set `_pool` and `_fault`."""

    @abstractmethod
    async def _watch(self) -> None:
        """Keep the way to the models open, until cancelled."""

    @abstractmethod
    async def _run(self, lane: Lane, sample: Sample) -> Reply:
        """Cancelling this withdraws the sample."""
