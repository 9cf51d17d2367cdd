"""Reading the audit trail: by the page, whole, or as it grows."""

from collections.abc import AsyncIterator
from typing import Any

from app.service.core import Service
from app.service.errors import NotFound
from app.store import events
from app.store.events import EventFilter

Event = dict[str, Any]


async def page(service: Service, wanted: EventFilter, limit: int, offset: int) -> dict[str, Any]:
    await service.audit.flush()
    items, total = await service.storage.read(events.page, wanted, limit, offset)
    return {"items": items, "total": total}


async def show(service: Service, id: str) -> Event:
    await service.audit.flush()
    event = await service.storage.read(events.get, id)
    if event is None:
        raise NotFound("event", "It may be older than the retention period.")
    return event


async def last_sequence(service: Service) -> int:
    await service.audit.flush()
    return await service.storage.read(events.last_sequence)


async def through(service: Service, wanted: EventFilter, last: int) -> AsyncIterator[list[Event]]:
    """Events up to `last`, oldest first. Each group is a read of its own, so none is long."""
    sequence = 0
    while sequence < last:
        found, sequence = await service.storage.read(events.after, wanted, sequence)
        yield [event for event in found if event["sequence"] <= last]


async def follow(service: Service, wanted: EventFilter, after: int) -> AsyncIterator[list[Event]]:
    """Events as they are stored, on any replica. A quiet moment gives an empty group."""
    while not service.closing:
        found, after = await service.storage.read(events.after, wanted, after)
        yield found
        if not found:
            await service.audit.next_flush(service.settings.poll_seconds)
