"""Ingest on this machine: a child process, so that the service never loads a model itself."""

import asyncio
import dataclasses
import logging
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from models.errors import DprimeError, SetupError, Unavailable
from models.pool import Pool
from models.pool_file import read_pool_file
from models.sample import Sample, Sighting
from workers.ingest import IngestConfig, embeddings_only
from workers.pipeline.loading import load_pool
from workers.transport.process import ChildDied, ChildProcess
from workers.video.containers import is_clip

BATCH = 8
CLIP_SHARE = 8
"""Clips may take one place in this many of the queue."""
LONGEST_PAUSE = 30.0
"""Seconds between attempts to start a child that keeps failing."""

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Job:
    sample: Sample
    result: asyncio.Future[list[Sighting] | DprimeError]


@dataclass
class Lane:
    """Samples that take turns. Clips have their own lane, so that no image waits behind one."""

    name: str
    batch: int
    capacity: int
    timeout: float
    waiting: deque[Job] = field(default_factory=deque)
    running: int = 0
    filled: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def pending(self) -> int:
        return len(self.waiting) + self.running


class LocalIngest:
    def __init__(self, config: IngestConfig) -> None:
        self._config = config
        self._images = Lane("images", BATCH, config.queue_size, config.timeout)
        self._clips = Lane(
            "clips",
            batch=1,
            capacity=max(config.queue_size // CLIP_SHARE, 1),
            timeout=config.timeout + config.limits.clip_seconds,
        )
        self._pool = Pool(())
        self._open = False
        self._child: ChildProcess | None = None
        self._supervisor: asyncio.Task[None] | None = None

    @property
    def pending(self) -> int:
        return self._images.pending + self._clips.pending

    @property
    def ready(self) -> bool:
        return self._open and (self._child is None or self._child.alive)

    @property
    def pid(self) -> int | None:
        """The child's process id, if there is one."""
        return self._child.pid if self._child and self._child.alive else None

    async def start(self, pinned: Mapping[str, str]) -> Pool:
        specs = read_pool_file(self._config.pool_file)
        if all(spec.external for spec in specs):
            self._pool = load_pool(specs, self._config, pinned).pool
        else:
            self._child, self._pool = await self._launch(pinned)
            self._supervisor = asyncio.create_task(self._supervise())
        self._open = True
        return self._pool

    async def embed(self, sample: Sample) -> list[Sighting]:
        if not self._open:
            raise _stopped()
        if self._child is None:
            raise embeddings_only()
        lane = self._clips if is_clip(sample) else self._images
        if lane.pending >= lane.capacity:
            raise Unavailable(
                "queue_full", f"{lane.pending} {lane.name} are waiting already. Try again shortly."
            )
        job = Job(sample, asyncio.get_running_loop().create_future())
        lane.waiting.append(job)
        lane.filled.set()
        try:
            result = await asyncio.wait_for(job.result, lane.timeout)
        except TimeoutError:
            raise _late(lane) from None
        finally:
            if job in lane.waiting:
                lane.waiting.remove(job)
        if isinstance(result, DprimeError):
            raise result
        return [self._own_channels(sighting) for sighting in result]

    async def close(self) -> None:
        self._open = False
        if self._supervisor is not None:
            self._supervisor.cancel()
            await asyncio.wait([self._supervisor])
        if self._child is not None:
            await self._child.stop()
        for lane in (self._images, self._clips):
            while lane.waiting:
                _finish(lane.waiting.popleft(), _stopped())

    async def _launch(self, pinned: Mapping[str, str]) -> tuple[ChildProcess, Pool]:
        child = await ChildProcess.spawn()
        try:
            return child, await child.load(self._config, pinned)
        except BaseException:
            await child.stop()
            raise

    async def _supervise(self) -> None:
        while self._child is not None:
            async with asyncio.TaskGroup() as group:
                feeders = [
                    group.create_task(self._feed(self._child, lane))
                    for lane in (self._images, self._clips)
                ]
                await self._child.wait()
                for feeder in feeders:
                    feeder.cancel()
            await self._child.stop()
            log.warning("The ingest process ended, and is being started again")
            self._child = await self._relaunch()

    async def _relaunch(self) -> ChildProcess:
        pinned = {channel.name: channel.backbone for channel in self._pool.channels}
        expected = {(channel.name, channel.fingerprint) for channel in self._pool.channels}
        pause = 1.0
        while True:
            try:
                child, pool = await self._launch(pinned)
                if expected <= {(channel.name, channel.fingerprint) for channel in pool.channels}:
                    return child
                await child.stop()
                log.error("The models have changed. Put them back, or restart the service")
            except (SetupError, OSError) as error:
                log.error("The ingest process did not start: %s", error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _feed(self, child: ChildProcess, lane: Lane) -> None:
        # Samples stay queued while there is no child, and go to the next one.
        while child.alive:
            if lane.waiting:
                await self._run_batch(child, lane)
            else:
                lane.filled.clear()
                await lane.filled.wait()

    async def _run_batch(self, child: ChildProcess, lane: Lane) -> None:
        jobs = [lane.waiting.popleft() for _ in range(min(len(lane.waiting), lane.batch))]
        lane.running = len(jobs)
        results: list[list[Sighting] | DprimeError] = [_stopped() for _ in jobs]
        try:
            question = child.ask(lane.name, [job.sample for job in jobs])
            # Callers have given up by half this time. Work that outlasts it has hung.
            results = await asyncio.wait_for(question, 2 * lane.timeout * len(jobs))
        except (ChildDied, TimeoutError):
            await child.stop()
        finally:
            lane.running = 0
            for job, result in zip(jobs, results, strict=True):
                _finish(job, result)

    def _own_channels(self, sighting: Sighting) -> Sighting:
        """A restarted child may have loaded a channel that the first one could not."""
        names = {channel.name for channel in self._pool.channels}
        kept = {
            part: {name: value for name, value in getattr(sighting, part).items() if name in names}
            for part in ("vectors", "quality", "missing")
        }
        return dataclasses.replace(sighting, **kept)  # type: ignore[arg-type]


def _finish(job: Job, result: list[Sighting] | DprimeError) -> None:
    if not job.result.done():
        job.result.set_result(result)


def _stopped() -> Unavailable:
    return Unavailable("ingest_stopped", "The ingest process is not running. Try again shortly.")


def _late(lane: Lane) -> Unavailable:
    return Unavailable(
        "ingest_timeout", f"The sample was not embedded in {lane.timeout:g} s. Try again shortly."
    )
