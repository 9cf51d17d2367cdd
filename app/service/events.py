"""Reading the audit trail: by the page, whole, or as it grows."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from app.replica.async_database import AsyncDatabase
from app.replica.event_buffer import EventBuffer
from app.store import events
from app.store.events import EventFilter
from dprime_client.contract.common import Page
from dprime_client.contract.events import Event
from models.errors import NotFound


@dataclass
class Events:
    database: AsyncDatabase
    buffer: EventBuffer
    poll_seconds: float
    closing: bool = False
    """Setting it ends every `follow`."""

    async def page(self, wanted: EventFilter, limit: int, offset: int) -> Page[Event]:
        await self.buffer.flush()
        items, total = await self.database.read(events.page, wanted, limit, offset)
        return Page[Event](items=items, total=total)

    async def show(self, id: str) -> Event:
        await self.buffer.flush()
        event = await self.database.read(events.get, id)
        if event is None:
            raise NotFound("event", "It may be older than the retention period.")
        return event

    async def last_sequence(self) -> int:
        await self.buffer.flush()
        return await self.database.read(events.last_sequence)

    async def through(self, wanted: EventFilter, last: int) -> AsyncIterator[list[Event]]:
        """Events up to `last`, oldest first. Each group is a read of its own, so none is long."""
        sequence = 0
        while sequence < last:
            found, sequence = await self.database.read(events.after, wanted, sequence)
            yield [event for event in found if event.sequence <= last]

    async def follow(self, wanted: EventFilter, after: int) -> AsyncIterator[list[Event]]:
        """Events as they are stored, on any replica. A quiet moment gives an empty group."""
        while not self.closing:
            found, after = await self.database.read(events.after, wanted, after)
            yield found
            if not found:
                await self.buffer.next_flush(self.poll_seconds)
