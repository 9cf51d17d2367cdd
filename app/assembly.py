"""Putting a replica's parts and the use cases together, and starting and stopping them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from app.backup.download import Backups
from app.gallery.types import Policy
from app.metrics import Metrics
from app.outputs.dispatch import Outputs
from app.outputs.specs import read_outputs
from app.replica.async_database import AsyncDatabase
from app.replica.background import repeat
from app.replica.doorbell import Doorbell
from app.replica.epochs import EpochBuilder
from app.replica.event_buffer import GROUP_SECONDS, EventBuffer
from app.replica.mirror import Mirror
from app.replica.pool_check import register_pool
from app.replica.readiness import Readiness
from app.replica.searcher import Searcher
from app.replica.steady_clock import SteadyClock
from app.replica.sweep import Sweeper
from app.replica.visit_writer import VisitWriter
from app.replica.writer import Writer
from app.service.browse import Browser
from app.service.calibration import Calibrator
from app.service.cameras import Cameras
from app.service.enrichment import Enrichment
from app.service.enrol import Enrolment
from app.service.events import Events
from app.service.export import Exporter
from app.service.identify import Identification
from app.service.keys import Keys
from app.service.learnt import Learnt
from app.service.looks import Looks
from app.service.monitoring import Monitoring
from app.service.people import People
from app.service.previews import Previews
from app.service.profiles import Profiles
from app.service.report import Reports
from app.service.submissions import SampleReader
from app.service.verdicts import Verdicts
from app.service.visits import Visits
from app.settings import DAY, Settings
from app.store import channels, log
from app.store.admissions import Admissions
from app.store.database import Database
from app.store.held import Matches
from app.words import count
from models.errors import Unavailable
from models.pool import Pool
from workers.ingest import Ingest

EPOCH_CHECK_SECONDS = 1.0


class Service:
    """Routes pick a use case from here. Each use case is given only the parts that it needs."""

    def __init__(
        self, settings: Settings, store: Database, ingest: Ingest, pool: Pool, lost: list[str]
    ) -> None:
        self.settings, self.pool, self.ingest = settings, pool, ingest
        policy = Policy(
            method=settings.method,
            target_fpir=settings.target_fpir,
            admission=settings.admission,
            admission_threshold=settings.admission_threshold,
            max_admitted=None,  # The database evicts, and the log tells every replica.
            index_device=settings.index_device,
        )
        timeout, named = settings.database_timeout, {c.name: c for c in pool.channels}

        self.metrics = metrics = Metrics()
        self.database = database = AsyncDatabase(store, timeout)
        self.buffer = buffer = EventBuffer(
            store, timeout, Matches(pool.channels, settings.max_matches, settings.max_crops)
        )
        self.mirror = mirror = Mirror(store, pool, policy, metrics, timeout)
        self.searcher = searcher = Searcher(mirror, metrics)
        self.visit_writer = visit_writer = VisitWriter(store, settings.visit_seconds, metrics)
        self.doorbell = Doorbell(settings.redis_url)
        self.epochs = epochs = EpochBuilder(mirror, database, metrics, self.doorbell.ring)
        self.readiness = ready = Readiness(mirror, buffer, settings.max_lag)
        writer = Writer(database, mirror, epochs, buffer, self.doorbell.ring)
        admissions = Admissions(named, settings.max_admitted, settings.track_seconds)
        with store.read() as connection:
            clock = SteadyClock(settings.clock_patience, log.read_counter(connection, "clock"))
        self.sweeper = Sweeper(
            database,
            writer,
            admissions,
            clock,
            settings.event_days * DAY,
            settings.crop_days * DAY,
            settings.log_length,
        )

        reader = SampleReader(ingest, named, metrics, settings)
        enrichment = Enrichment(mirror, writer, searcher, admissions, metrics, settings)
        self.looks = Looks(visit_writer, searcher, mirror, settings.visit_wait)
        self.identification = Identification(
            ready,
            reader,
            mirror,
            searcher,
            self.looks,
            enrichment,
            buffer,
            metrics,
            settings.match_days * DAY,
        )
        self.enrolment = Enrolment(ready, reader, database, mirror, searcher, writer, settings)
        self.calibrator = Calibrator(
            ready, reader, database, mirror, searcher, writer, epochs, settings.max_non_members
        )
        self.people = People(writer, settings.max_admitted, settings.max_crops)
        self.browser = Browser(database, mirror)
        self.exporter = Exporter(database, mirror, writer)
        self.verdicts = Verdicts(writer, metrics, settings)
        self.learnt = Learnt(database, writer)
        self.events = Events(database, buffer)
        self.visits = Visits(database, visit_writer, buffer, settings)
        self.cameras = Cameras(database, writer, visit_writer, settings)
        self.reports = Reports(database, buffer, mirror)
        self.previews = Previews(self.cameras, settings.redis_url)
        self.backups = Backups(store, writer, settings.backup_seconds)
        self.outputs = Outputs(
            read_outputs(settings.site), database, self.visits.feed, settings.camera_days * DAY
        )
        self.keys = Keys(
            database, mirror, writer, {"monitor": settings.monitor_key, "admin": settings.admin_key}
        )
        self.profiles = Profiles(mirror, epochs, writer, lost)
        self.monitoring = Monitoring(
            ready,
            self.profiles,
            ingest,
            searcher,
            buffer,
            visit_writer,
            self.cameras,
            self.outputs,
            database,
            mirror,
            metrics,
            settings,
        )

    def start_jobs(self) -> list[asyncio.Task[None]]:
        settings, rung = self.settings, self.doorbell.rung
        events, visits = self.events.feed, self.visits.feed
        jobs = (
            repeat("Following the log", self.mirror.catch_up, settings.poll_seconds, rung),
            repeat("Storing events", self.buffer.flush, GROUP_SECONDS),
            repeat("Rebuilding the epoch", self.epochs.maintain, EPOCH_CHECK_SECONDS),
            repeat("Removing expired records", self.sweeper.sweep, settings.sweep_seconds),
            repeat("Ending visits", self.visits.end_lapsed, settings.sweep_seconds),
            repeat("Tallying events", self.sweeper.tally, settings.sweep_seconds),
            repeat("Streaming events", events.hand_out, settings.poll_seconds, events.grown),
            repeat("Streaming visits", visits.hand_out, settings.poll_seconds, visits.grown),
            self.visit_writer.run(),
            self.doorbell.run(),
            self.previews.run(),
        )
        return [asyncio.create_task(job) for job in jobs]

    async def end_streams(self) -> None:
        await self.outputs.stop()
        self.events.feed.close()
        self.visits.feed.close()
        self.previews.close()

    async def stop_jobs(self, jobs: list[asyncio.Task[None]]) -> None:
        await self.end_streams()
        await self.looks.finish()
        for job in jobs:
            job.cancel()
        await asyncio.wait(jobs, timeout=self.settings.database_timeout)
        try:
            await self.buffer.flush()
        except Unavailable as error:
            lost = f"The events of {count(self.buffer.pending, 'decision')} are lost."
            raise Unavailable("events_lost", f"{lost} {error.detail}") from error
        with suppress(Unavailable, TimeoutError):  # It only spares the next start some waiting.
            await asyncio.wait_for(self.sweeper.note_time(), 1)

    def close(self) -> None:
        for part in (
            self.epochs,
            self.searcher,
            self.mirror,
            self.buffer,
            self.visit_writer,
            self.database,
        ):
            part.close()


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
        await service.mirror.catch_up()
        await service.epochs.refresh_if_urgent()
        await service.outputs.start()
        stack.push_async_callback(service.stop_jobs, service.start_jobs())
        yield service


def _make_ingest(settings: Settings) -> Ingest:
    if settings.redis_url is not None:
        from workers.transport.remote import RemoteIngest

        return RemoteIngest(settings.ingest, settings.redis_url)
    from workers.transport.local import LocalIngest

    return LocalIngest(settings.ingest)
