"""Ingest on this machine: a child process, so that the service never loads a model itself."""

import asyncio
import logging
from itertools import islice

from models.errors import SetupError, Unavailable
from models.pool import Pool
from models.pool_file import ChannelSpec
from models.sample import Sample
from workers.ingest import IngestConfig
from workers.transport.agreement import differences, models_of
from workers.transport.lanes import STOPPED, Lane, Reply, Transport
from workers.transport.process import ChildProcess

LONGEST_PAUSE = 30.0
"""Seconds between attempts to start a child that keeps failing."""

Waiting = dict[asyncio.Future[Reply], Sample]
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

    async def close(self) -> None:
        await super().close()
        if self._child is not None:
            await self._child.stop()
        for waiting in self._waiting.values():
            _answer(waiting, None)

    async def _connect(self, specs: list[ChannelSpec], pinned: dict[str, str]) -> None:
        self._child, self._pool = await ChildProcess.launch(self._config, pinned)
        self._fault = None

    async def _run(self, lane: Lane, sample: Sample) -> Reply:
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
                await asyncio.wait([self._child.reader])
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
    results = None
    try:
        async with asyncio.timeout(lane.hung_after(len(batch))):
            results = await child.ask(lane.name, list(batch.values()))
    except (EOFError, TimeoutError):
        await child.stop()
    finally:
        _answer(batch, results)


def _answer(batch: Waiting, results: list[Reply] | None) -> None:
    for index, reply in enumerate(batch):
        if not reply.done():
            reply.set_result(results[index] if results else Unavailable(*STOPPED))


async def _relaunch(config: IngestConfig, needed: Pool) -> ChildProcess:
    pinned = {name: channel.backbone for name, channel in models_of(needed).items()}
    pause = 1.0
    while True:
        try:
            child, pool = await ChildProcess.launch(config, pinned)
            if not differences(needed, pool):
                return child
            await child.stop()
            log.error("The models have changed. Put them back, or restart the service")
        except (SetupError, OSError) as error:
            log.error("The ingest process did not start: %s", error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
