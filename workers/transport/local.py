"""Ingest on this machine: a child process, so that the service never loads a model itself."""

import asyncio
import logging
from itertools import islice

from models.errors import SetupError, Unavailable
from models.pool import Pool
from models.pool_file import ChannelSpec
from models.sample import Sample
from workers.ingest import IngestConfig
from workers.transport.lanes import STOPPED, Lane, Result, Transport
from workers.transport.process import ChildDied, ChildProcess

LONGEST_PAUSE = 30.0
"""Seconds between attempts to start a child that keeps failing."""

Waiting = dict[asyncio.Future[Result], Sample]
"""Samples, oldest first, by the replies that their callers await."""

log = logging.getLogger(__name__)


class LocalIngest(Transport):
    def __init__(self, config: IngestConfig) -> None:
        super().__init__(config)
        self._waiting: dict[Lane, Waiting] = {lane: {} for lane in self._lanes}
        self._filled = {lane: asyncio.Event() for lane in self._lanes}
        self._child: ChildProcess | None = None

    @property
    def ready(self) -> bool:
        return super().ready and (self._child is None or self._child.alive)

    @property
    def pid(self) -> int | None:
        """The child's process id, if there is one."""
        return self._child.pid if self._child and self._child.alive else None

    async def close(self) -> None:
        await super().close()
        if self._child is not None:
            await self._child.stop()
        for waiting in self._waiting.values():
            _fail(waiting)

    async def _connect(self, specs: list[ChannelSpec], pinned: dict[str, str]) -> None:
        self._child, self._pool = await ChildProcess.launch(self._config, pinned)
        self._fault = None

    async def _run(self, lane: Lane, sample: Sample) -> Result:
        reply = asyncio.get_running_loop().create_future()
        self._waiting[lane][reply] = sample
        self._filled[lane].set()
        try:
            return await reply
        finally:
            self._waiting[lane].pop(reply, None)

    async def _watch(self) -> None:
        while self._child is not None:
            async with asyncio.TaskGroup() as group:
                feeders = [group.create_task(self._feed(self._child, lane)) for lane in self._lanes]
                await self._child.wait()
                for feeder in feeders:
                    feeder.cancel()
            await self._child.stop()
            log.warning("The ingest process ended, and is being started again")
            self._child = await _relaunch(self._config, self._pool)

    async def _feed(self, child: ChildProcess, lane: Lane) -> None:
        waiting, filled = self._waiting[lane], self._filled[lane]
        # Samples stay queued while there is no child, and go to the next one.
        while child.alive:
            if waiting:
                await _run_batch(child, lane, waiting)
            else:
                filled.clear()
                await filled.wait()


async def _run_batch(child: ChildProcess, lane: Lane, waiting: Waiting) -> None:
    batch = {reply: waiting.pop(reply) for reply in list(islice(waiting, lane.batch))}
    try:
        async with asyncio.timeout(lane.hung_after(len(batch))):
            results = await child.ask(lane.name, list(batch.values()))
        for reply, result in zip(batch, results, strict=True):
            if not reply.done():
                reply.set_result(result)
    except (ChildDied, TimeoutError):
        await child.stop()
    finally:
        _fail(batch)


def _fail(unanswered: Waiting) -> None:
    for reply in unanswered:
        if not reply.done():
            reply.set_result(Unavailable(*STOPPED))


async def _relaunch(config: IngestConfig, needed: Pool) -> ChildProcess:
    pinned = {channel.name: channel.backbone for channel in needed.channels}
    expected = {(channel.name, channel.fingerprint) for channel in needed.channels}
    pause = 1.0
    while True:
        try:
            child, pool = await ChildProcess.launch(config, pinned)
            if expected <= {(channel.name, channel.fingerprint) for channel in pool.channels}:
                return child
            await child.stop()
            log.error("The models have changed. Put them back, or restart the service")
        except (SetupError, OSError) as error:
            log.error("The ingest process did not start: %s", error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
