"""Reading visits and following their messages, and ending those that nobody has ended."""

import time

from app.replica.async_database import AsyncDatabase
from app.replica.background import database_deadline
from app.replica.feed import Feed
from app.replica.visit_writer import VisitWriter
from app.settings import Settings
from app.store import messages, visit_book, visits
from app.store.messages import MessageFilter
from app.store.visits import VisitFilter
from dprime_client.contract.common import Page
from dprime_client.contract.visits import Visit
from models.errors import NotFound


class Visits:
    def __init__(self, database: AsyncDatabase, writer: VisitWriter, settings: Settings) -> None:
        self.database, self.writer, self.settings = database, writer, settings
        self.feed = Feed(
            database, messages.after, messages.last_sequence, MessageFilter(), writer.told
        )
        self._listening_since = self._checked_at = 0.0

    async def page(self, wanted: VisitFilter, limit: int, offset: int) -> Page[Visit]:
        items, total = await self.database.read(visits.page, wanted, limit, offset)
        return Page[Visit](items=items, total=total)

    async def show(self, id: str) -> Visit:
        visit = await self.database.read(visits.get, id)
        if visit is None:
            raise NotFound("visit", "It may have expired, or its person may have been erased.")
        return visit

    async def end_lapsed(self) -> None:
        """Silence counts only while this replica could have heard, and stored what it heard.

        So after a start, an outage or a pause, watchers get the whole time to report again.
        """
        settings, now = self.settings, time.time()
        # A jump of the clock, either way, counts as a pause.
        deaf = max(abs(now - self._checked_at) - settings.sweep_seconds, self.writer.delay)
        if deaf > settings.max_lag:
            self._listening_since = now
        before = now - settings.visit_seconds
        if await self.database.read(visit_book.any_lapsed, now, settings.visit_seconds) and (
            self._listening_since < before
        ):
            async with database_deadline(settings.database_timeout):
                await self.writer.change(lambda book: book.end_lapsed(now))
        self._checked_at = now
