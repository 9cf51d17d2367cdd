"""Starting and stopping a replica."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from app.replica.background import logger, repeat
from app.replica.pool_check import register_pool
from app.replica.recorder import GROUP_SECONDS
from app.replica.sweep import sweep
from app.service.core import Service
from app.settings import Settings
from app.store import channels
from app.store.database import Database
from models.errors import Unavailable
from workers.ingest import Ingest

EPOCH_CHECK_SECONDS = 1.0


@asynccontextmanager
async def open_service(settings: Settings, ingest: Ingest | None = None) -> AsyncIterator[Service]:
    """Migrate, load the models and the gallery, and keep them current. May raise `SetupError`."""
    async with AsyncExitStack() as stack:
        # Nothing is being served yet, so the first steps may block the loop.
        database = Database.open(settings.database, settings.database_timeout)
        stack.callback(database.close)
        with database.read() as connection:
            pinned = channels.pinned(connection)

        ingest = ingest or _make_ingest(settings)
        stack.push_async_callback(ingest.close)
        pool = await ingest.start(pinned)
        with database.write() as write:
            lost = register_pool(write, pool)

        service = Service(settings, database, ingest, pool, lost)
        stack.callback(service.close)
        await service.replica.catch_up()
        await service.epochs.refresh_if_urgent()
        stack.push_async_callback(_stop, service, _start_jobs(service))
        yield service


def _make_ingest(settings: Settings) -> Ingest:
    if settings.redis_url is not None:
        from workers.transport.remote import RemoteIngest

        return RemoteIngest(settings.ingest, settings.redis_url)
    from workers.transport.local import LocalIngest

    return LocalIngest(settings.ingest)


def _start_jobs(service: Service) -> list[asyncio.Task[None]]:
    settings, rung = service.settings, service.doorbell.rung
    jobs = (
        repeat("Following the log", service.replica.catch_up, settings.poll_seconds, rung),
        repeat("Storing events", service.audit.flush, GROUP_SECONDS),
        repeat("Rebuilding the epoch", service.epochs.maintain, EPOCH_CHECK_SECONDS),
        repeat("Removing expired records", partial(sweep, service), settings.sweep_seconds),
        service.doorbell.run(),
    )
    return [asyncio.create_task(job) for job in jobs]


async def _stop(service: Service, jobs: list[asyncio.Task[None]]) -> None:
    service.closing = True
    for job in jobs:
        job.cancel()
    await asyncio.wait(jobs, timeout=service.settings.database_timeout)
    try:
        await service.audit.flush()
    except Unavailable:
        logger.warning("%d events are lost: the database is unavailable.", service.audit.pending)
