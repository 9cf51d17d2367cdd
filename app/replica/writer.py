"""How a replica changes the gallery: commit with the event, tell the others, and catch up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from app.replica.async_database import AsyncDatabase
from app.replica.epochs import EpochBuilder
from app.replica.event_buffer import EventBuffer
from app.replica.mirror import Mirror
from app.store import events
from app.store.log import Write
from app.store.records import EventRecord
from models.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Writer:
    """A change stores its own event, with `events.record`, so a crash keeps both or neither."""

    database: AsyncDatabase
    mirror: Mirror
    epochs: EpochBuilder
    events: EventBuffer
    announce: Callable[[], None]

    async def change(
        self, change: Callable[Concatenate[Write, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `change` under the write lock. On return it is durable, and searches here see it."""
        try:
            result = await self.commit(change, *args, **kwargs)
            self.announce()
            await self.mirror.catch_up()
            await self.epochs.refresh_if_urgent()
        except Unavailable:
            self.database.needs_scrub = True  # a deletion may have been committed all the same
            raise
        return result

    async def delete(self, change: Callable[[Write], T]) -> T:
        """`change`, and then clear what it deleted from the files."""
        result = await self.change(change)
        await self.database.scrub()
        return result

    async def commit(
        self, change: Callable[Concatenate[Write, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For what no replica holds in memory."""
        await self.events.flush()  # so that earlier decisions come first in the trail
        result = await self.database.write(change, *args, **kwargs)
        self.events.stored.set()
        return result

    async def record(self, event: EventRecord) -> None:
        """For an act that changes no record, such as an export. Call it before the act."""
        await self.commit(events.record, event)
