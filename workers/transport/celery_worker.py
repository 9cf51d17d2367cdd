"""A Celery worker. Its one task empties a lane's waiting list, a batch at a time."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress

from celery import signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection

from models.errors import DprimeError, SetupError
from models.pool import Pool
from models.pool_file import read_pool_file
from models.sample import Sample
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder
from workers.transport import agreement, wire
from workers.transport.celery_app import REDIS_ERRORS, TASK, connect, make_celery
from workers.transport.child import embed_batch
from workers.transport.lanes import Lane, lanes
from workers.transport.mailbox import Inbox
from workers.transport.presence import BEAT_SECONDS, Presence

log = logging.getLogger(__name__)


class PromptConsumer(Consumer):
    """Celery alone pauses for up to 30 s between attempts to reach Redis, while samples wait."""

    def ensure_connected(self, conn: Connection) -> Connection:
        conn.ensure_connection(interval_start=1, interval_step=0, callback=maybe_shutdown)
        return super().ensure_connected(conn)


class Worker:
    def __init__(self, config: IngestConfig, redis_url: str, threads: int = 1) -> None:
        """Waits for a replica to say which backbones the gallery needs, and loads them."""
        if all(spec.external for spec in read_pool_file(config.pool_file)):
            raise SetupError(
                "no_models", "Every channel of the pool is external, so no worker is needed."
            )
        client = connect(redis_url)
        self._celery = make_celery(redis_url)
        self._presence = Presence(client, "worker")
        replicas = self._presence.wait_for("replica")
        self._embedder = Embedder(config, max(replicas, key=lambda r: len(r.pinned)).pinned)
        self.pool = self._embedder.pool
        _check(self.pool, replicas)

        self._queue = agreement.queue_of(self.pool)
        self._inbox = Inbox(client, self._queue, self._presence.key)
        at_once = zip(lanes(config), (threads, 1), strict=True)  # Batches of images, and clips.
        self._lanes = {lane.name: (lane, threading.Semaphore(n)) for lane, n in at_once}
        self._threads = threads
        self._stopping = False
        self._stopped = threading.Event()

    def run(self, on_ready: Callable[[], None]) -> int:
        """Work until SIGTERM or SIGINT, then finish the samples in hand. Returns an exit code."""
        self._celery.task(name=TASK, shared=False)(self._empty)

        @signals.worker_shutting_down.connect(weak=False)
        def stopping(**_: object) -> None:
            self._stopping = True

        # Having a listener keeps Celery from setting up logging in its own way.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        threading.Thread(target=self._embedder.fetch_ahead, daemon=True).start()
        worker = self._celery.Worker(
            pool_cls="threads",
            consumer_cls=PromptConsumer,
            # One more thread for clips, and one to pass over tasks while every lane is busy.
            concurrency=self._threads + 2,
            queues=[self._queue],
            ready_callback=lambda _: on_ready(),
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        heart = threading.Thread(target=self._beat, daemon=True)
        heart.start()
        try:
            worker.start()
        finally:
            self._stopped.set()
            heart.join()
        return worker.exitcode or 0

    def _empty(self, name: str) -> None:
        lane, turns = self._lanes[name]
        # A task that gets no turn may leave: whoever has one looks again after giving it back.
        try:
            while not self._stopping and self._inbox.has_jobs(lane) and turns.acquire(False):
                try:
                    if jobs := self._inbox.take(lane):  # They may all have been withdrawn.
                        self._embed(lane, jobs)
                finally:
                    turns.release()
        except REDIS_ERRORS as error:
            log.warning("A batch was lost with Redis: %s", error)

    def _embed(self, lane: Lane, jobs: dict[str, bytes]) -> None:
        samples = {job: sample for job, data in jobs.items() if (sample := _decode(data))}
        unreadable = DprimeError(
            "ingest_failed", "The worker cannot read the sample. Run one version of dprime only."
        )
        watchdog = threading.Timer(lane.hung_after(len(jobs)), _exit_hung)
        watchdog.start()
        try:
            embedded = embed_batch(self._embedder, list(samples.values()))
        finally:
            watchdog.cancel()
        results = dict(zip(samples, embedded, strict=True))
        self._inbox.reply({job: results.get(job, unreadable) for job in jobs})

    def _beat(self) -> None:
        while not self._stopped.is_set():
            with suppress(*REDIS_ERRORS):  # Celery logs the outage.
                self._presence.announce({}, self.pool)
            self._stopped.wait(BEAT_SECONDS)
        with suppress(*REDIS_ERRORS):
            self._presence.leave()


def _exit_hung() -> None:
    log.error("A model has hung, so this worker exits. It should be started again")
    os._exit(1)  # A thread cannot be stopped, and a normal exit would wait for it.


def _check(pool: Pool, replicas: list[agreement.Card]) -> None:
    if not agreement.models_of(pool):
        raise SetupError("no_models", f"No model has loaded. {' '.join(pool.warnings)}")
    findings = [agreement.differences(replica.pool or pool, pool) for replica in replicas]
    if all(findings):
        raise SetupError(*agreement.mismatch(findings[0]))


def _decode(data: bytes) -> Sample | None:
    with suppress(ValueError):
        if isinstance(sample := wire.loads(data), Sample):
            return sample
    return None
