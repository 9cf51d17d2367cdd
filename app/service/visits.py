"""Reading visits and following their messages, and ending those that nobody has ended."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.background import database_deadline
from app.replica.event_buffer import EventBuffer
from app.replica.feed import Feed
from app.replica.visit_writer import VisitWriter
from app.settings import Settings
from app.store import held, messages, rulings, visit_book, visits
from app.store.messages import MessageFilter
from app.store.visits import VisitFilter
from dprime_client.contract.common import Page
from dprime_client.contract.visits import ListedVisit, Visit, VisitCount
from models.errors import BadInput, NotFound

T = TypeVar("T")

MOST_STEPS = 1_000


class Visits:
    def __init__(
        self, database: AsyncDatabase, writer: VisitWriter, buffer: EventBuffer, settings: Settings
    ) -> None:
        self.database, self.writer, self.buffer, self.settings = database, writer, buffer, settings
        self.feed = Feed(
            database, messages.after, messages.last_sequence, MessageFilter(), writer.told
        )
        self._listening_since = self._checked_at = 0.0

    async def page(self, wanted: VisitFilter, limit: int, offset: int) -> Page[ListedVisit]:
        def read(connection: Connection) -> Page[ListedVisit]:
            found, total = visits.page(connection, wanted, limit, offset)
            return Page[ListedVisit](items=_listed(connection, found), total=total)

        return await self._read(read)

    async def show(self, id: str) -> ListedVisit:
        return await self._read(lambda c: _listed(c, [_require(c, id)])[0])

    async def thumbnail(self, id: str) -> bytes:
        jpeg = await self._read(lambda c: held.picture(c, _require(c, id).event_id, time.time()))
        if jpeg is None:
            raise NotFound("thumbnail", "Only a match's is kept, for DPRIME_MATCH_DAYS.")
        return jpeg

    async def counts(self, wanted: VisitFilter, step: float) -> Page[VisitCount]:
        since, until = wanted.since, wanted.until
        if since is None or until is None or not 0 < until - since <= step * MOST_STEPS:
            advice = f"Give `since`, and an `until` that is at most {MOST_STEPS:,} steps after it."
            raise BadInput("invalid_request", advice)
        found = await self.database.read(visits.counts, wanted, since, step)
        items = [
            VisitCount(since=since + n * step, accepted=accepted, rejected=rejected)
            for n in range(math.ceil((until - since) / step))
            for accepted, rejected in [found.get(n, (0, 0))]
        ]
        return Page[VisitCount](items=items, total=len(items))

    async def _read(self, read: Callable[[Connection], T]) -> T:
        """So that a visit which was just named has its picture."""
        await self.buffer.flush_for_reading()
        return await self.database.read(read)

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


def _require(connection: Connection, id: str) -> Visit:
    if (visit := visits.get(connection, id)) is None:
        raise NotFound("visit", "It may have expired, or its person may have been erased.")
    return visit


def _listed(connection: Connection, found: list[Visit]) -> list[ListedVisit]:
    pictured = held.pictured(connection, [visit.event_id for visit in found], time.time())
    verdicts = rulings.latest(connection, [visit.id for visit in found])
    return [
        ListedVisit(**vars(v), has_thumbnail=v.event_id in pictured, verdict_id=verdicts.get(v.id))
        for v in found
    ]
