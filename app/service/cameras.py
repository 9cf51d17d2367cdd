"""Taking in watchers' reports, and showing how their cameras are."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from app.replica.async_database import AsyncDatabase
from app.replica.background import database_deadline
from app.replica.visit_writer import VisitWriter
from app.replica.writer import Writer
from app.settings import DAY, Settings
from app.store import cameras, events
from app.store.log import Write
from app.store.records import EventRecord
from app.store.visit_book import VisitBook
from dprime_client.contract.cameras import MAX_CAMERAS, Camera, CameraReport
from dprime_client.contract.common import Page
from models.errors import Conflict, NotFound

WRITES_BEFORE_SILENT = 3
"""A report with no news is stored this often in the time that it takes to count as silent."""


@dataclass
class Cameras:
    database: AsyncDatabase
    writer: Writer
    visits: VisitWriter
    settings: Settings

    async def report(self, key_id: str, reports: Sequence[CameraReport]) -> None:
        """Safe to repeat."""
        settings, now = self.settings, time.time()
        stale = now - settings.silent_seconds / WRITES_BEFORE_SILENT
        has_tracks = any(report.tracks for report in reports)
        if not (has_tracks or await self.database.read(cameras.has_news, reports, stale)):
            return

        def store(book: VisitBook) -> list[str]:
            for report in reports:
                for track in report.tracks:
                    book.report(key_id, report.name, track, now)
            return cameras.save(book.connection, reports, now, settings.camera_days * DAY)

        async with database_deadline(settings.database_timeout):
            left_out = await self.visits.change(store)
        if left_out:
            raise Conflict(
                "too_many_cameras",
                f"The service lists {MAX_CAMERAS} cameras already, and has no room for "
                f"{left_out[0]!r}. The rest of the report is stored, and so are all its tracks. "
                "Forget retired cameras with DELETE /cameras/{name}.",
            )

    async def page(self, with_visits: bool = True) -> Page[Camera]:
        silent_before = time.time() - self.settings.silent_seconds
        items = await self.database.read(cameras.every, silent_before, with_visits)
        return Page[Camera](items=items, total=len(items))

    async def forget(self, key_id: str, name: str) -> None:
        """Its visits stay. It comes back if a watcher reports it again."""

        def change(write: Write) -> None:
            if not cameras.remove(write.connection, name):
                raise NotFound("camera", "Use a `name` from GET /cameras.")
            events.record(write, EventRecord(kind="forget_camera", key_id=key_id, camera=name))

        await self.writer.commit(change)
