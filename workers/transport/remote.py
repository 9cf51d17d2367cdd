"""Ingest on other machines. This side, in a replica, loads no model and needs no weights."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

import redis
import redis.asyncio
from kombu.exceptions import KombuError

from models.errors import Unavailable
from models.pool_file import ChannelSpec
from models.sample import Sample
from workers.ingest import IngestConfig
from workers.transport import agreement
from workers.transport.celery_app import REDIS_ERRORS, SILENCE_SECONDS, TASK, connect, make_celery
from workers.transport.lanes import Lane, Reply, Transport
from workers.transport.mailbox import Job
from workers.transport.presence import BEAT_SECONDS, Presence

CALL_SECONDS = 0.5
"""While no worker has taken a sample, one is called this often."""
TIDY_SECONDS = 1.0
"""The longest wait for Redis to delete what would expire anyway."""
NO_WORKER = "no_worker", "No worker is running. Start one with `dprime worker`."
NO_REDIS = "redis_unavailable", "Redis does not answer. Try again shortly."

T = TypeVar("T")

log = logging.getLogger(__name__)


class RemoteIngest(Transport):
    def __init__(self, config: IngestConfig, redis_url: str) -> None:
        super().__init__(config)
        self._blocking_redis = connect(redis_url)
        self._redis = redis.asyncio.Redis.from_url(
            redis_url,
            # Each sample waits on a connection of its own.
            max_connections=self._images.capacity + self._clips.capacity,
            # On Python 3.11 the client's own timeout can swallow a cancellation, so `_run` has one.
            socket_timeout=None,
            socket_keepalive=True,
        )
        self._celery = make_celery(redis_url)
        self._presence = Presence(self._blocking_redis, "replica")
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="dprime-remote")
        self._called_at: dict[tuple[str, Lane], float] = {}
        self._queues: list[str] = []
        """One entry for each live worker that has the right models."""

    async def close(self) -> None:
        await super().close()
        with suppress(*REDIS_ERRORS):
            await asyncio.wait_for(self._in_thread(self._presence.leave), TIDY_SECONDS)
        self._threads.shutdown(wait=False, cancel_futures=True)
        await self._redis.aclose()
        self._blocking_redis.close()
        self._celery.close()

    async def _connect(self, specs: list[ChannelSpec], pinned: dict[str, str]) -> None:
        """Waits for Redis and a first worker for as long as it takes."""
        workers = await self._in_thread(self._presence.wait_for, "worker", pinned)
        replicas = await self._in_thread(self._presence.wait_for, "replica", pinned)
        self._pool = agreement.choose_pool(specs, pinned, workers, replicas)
        self._fault = await self._look_for_workers()

    async def _run(self, lane: Lane, sample: Sample) -> Reply:
        job, result = Job(self._redis, random.choice(self._queues), lane), None
        try:
            async with asyncio.timeout(SILENCE_SECONDS) as silence:
                await job.post(sample)
                await self._call_a_worker(job)
                while (result := await job.result(CALL_SECONDS)) is None:
                    silence.reschedule(asyncio.get_running_loop().time() + SILENCE_SECONDS)
                    await self._follow_up(job)
            return result
        except redis.OutOfMemoryError:
            return Unavailable("queue_full", "Redis is out of memory. Try again shortly.")
        except (*REDIS_ERRORS, KombuError):  # TimeoutError is an OSError.
            return Unavailable(*NO_REDIS)
        finally:
            if result is None:
                with suppress(*REDIS_ERRORS):
                    await asyncio.wait_for(job.withdraw(), TIDY_SECONDS)

    async def _call_a_worker(self, job: Job) -> None:
        self._called_at[job.queue, job.lane] = time.monotonic()
        send = partial(self._celery.send_task, queue=job.queue, expires=job.lane.timeout)
        await self._in_thread(send, TASK, [job.lane.name])

    async def _follow_up(self, job: Job) -> None:
        # It is not sent again: a sample that crashed one worker would crash the next.
        if await job.is_lost():
            raise Unavailable("worker_lost", "The sample's worker has stopped. Try again shortly.")
        if job.worker is not None:
            return
        if job.queue not in self._queues:
            raise Unavailable(*self._fault or NO_WORKER)
        # The last call may have gone to a worker that is busy, or has died.
        if time.monotonic() - self._called_at[job.queue, job.lane] >= CALL_SECONDS:
            await self._call_a_worker(job)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            fault = await self._look_for_workers()
            if fault != self._fault:
                log.warning(fault[1] if fault else "Pictures can be embedded again.")
            self._fault = fault

    async def _look_for_workers(self) -> tuple[str, str] | None:
        """Renew this replica's card and its list of workers. Returns what is wrong, if anything."""
        models = agreement.models_of(self._pool)
        pinned = {name: channel.backbone for name, channel in models.items()}
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                await self._in_thread(self._presence.announce, pinned, self._pool)
                workers = await self._in_thread(self._presence.cards, "worker")
        except REDIS_ERRORS:
            self._queues = []
            return NO_REDIS
        offers = [worker.pool for worker in workers if worker.pool]
        fit = [offer for offer in offers if not agreement.differences(self._pool, offer)]
        self._queues = [agreement.queue_of(offer) for offer in fit]
        if fit:
            return None
        if offers:
            return agreement.mismatch(agreement.differences(self._pool, offers[0]))
        return NO_WORKER

    async def _in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)
