"""Reading the audit trail: by the page, whole, or as it grows."""

from collections.abc import AsyncIterator

from app.replica.async_database import AsyncDatabase
from app.replica.event_buffer import EventBuffer
from app.replica.feed import Feed
from app.store import events
from app.store.events import EventFilter
from dprime_client.contract.common import Page
from dprime_client.contract.events import Event
from models.errors import NotFound


class Events:
    def __init__(self, database: AsyncDatabase, buffer: EventBuffer) -> None:
        self._database, self._buffer = database, buffer
        self.feed = Feed(database, events.after, events.last_sequence, EventFilter(), buffer.stored)

    async def page(self, wanted: EventFilter, limit: int, offset: int) -> Page[Event]:
        await self._buffer.flush_for_reading()
        items, total = await self._database.read(events.page, wanted, limit, offset)
        return Page[Event](items=items, total=total)

    async def show(self, id: str) -> Event:
        await self._buffer.flush_for_reading()
        event = await self._database.read(events.get, id)
        if event is None:
            raise NotFound("event", "It may be older than the retention period.")
        return event

    async def last_sequence(self) -> int:
        await self._buffer.flush_for_reading()
        return await self.feed.last()

    async def through(self, wanted: EventFilter, last: int) -> AsyncIterator[list[Event]]:
        """Events up to `last`, oldest first. Each group is a read of its own, so none is long."""
        sequence = 0
        while sequence < last:
            found, sequence = await self._database.read(events.after, wanted, sequence)
            yield [event for event in found if event.sequence <= last]
