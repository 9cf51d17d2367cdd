"""Reading visits and following their messages, and ending those that nobody has ended."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from app.replica.async_database import AsyncDatabase
from app.replica.background import database_deadline, wait_for
from app.replica.visit_writer import VisitWriter
from app.settings import Settings
from app.store import messages, visit_book, visits
from app.store.messages import MessageFilter
from app.store.visits import VisitFilter
from dprime_client.contract.common import Page
from dprime_client.contract.visits import Visit, VisitMessage
from models.errors import NotFound


@dataclass
class Visits:
    database: AsyncDatabase
    writer: VisitWriter
    settings: Settings
    closing: bool = False
    """Setting it ends every `follow`."""
    _listening_since: float = 0.0
    _checked_at: float = 0.0

    async def page(self, wanted: VisitFilter, limit: int, offset: int) -> Page[Visit]:
        items, total = await self.database.read(visits.page, wanted, limit, offset)
        return Page[Visit](items=items, total=total)

    async def show(self, id: str) -> Visit:
        visit = await self.database.read(visits.get, id)
        if visit is None:
            raise NotFound("visit", "It may have expired, or its person may have been erased.")
        return visit

    async def last_sequence(self) -> int:
        return await self.database.read(messages.last_sequence)

    async def follow(self, wanted: MessageFilter, after: int) -> AsyncIterator[list[VisitMessage]]:
        """Messages as they are logged, on any replica. A quiet moment gives an empty group."""
        while not self.closing:
            # Taken first, so that a message which is logged during the read is not slept on.
            told = self.writer.told
            found, after = await self.database.read(messages.after, wanted, after)
            yield found
            if not found:
                await wait_for(told, self.settings.poll_seconds)

    async def end_lapsed(self) -> None:
        """Silence counts only while this replica could have heard, and stored what it heard.

        So after a start, an outage or a pause, watchers get the whole time to report again.
        """
        settings, now = self.settings, time.time()
        deaf = max(now - self._checked_at - settings.sweep_seconds, self.writer.delay)
        if deaf > settings.max_lag:
            self._listening_since = now
        before = now - settings.visit_seconds
        if await self.database.read(visit_book.any_lapsed, before) and (
            self._listening_since < before
        ):
            async with database_deadline(settings.database_timeout):
                await self.writer.change(lambda book: book.end_lapsed(now))
        self._checked_at = now
