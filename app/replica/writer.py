"""How a replica changes the gallery: commit, tell the others, catch up, and put it on record."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from app.replica.async_database import AsyncDatabase
from app.replica.epochs import EpochBuilder
from app.replica.event_buffer import EventBuffer
from app.replica.mirror import Mirror
from app.store.log import Write
from app.store.records import EventRecord
from models.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Writer:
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
            result = await self.database.write(change, *args, **kwargs)
            self.announce()
            await self.mirror.catch_up()
            await self.epochs.refresh_if_urgent()
        except Unavailable:
            self.database.needs_scrub = True  # a deletion may have been committed all the same
            raise
        return result

    async def record(self, event: EventRecord) -> None:
        """Store the event of a change before its reply. The change stands even if this fails."""
        self.events.add(event)
        with suppress(Unavailable):
            await self.events.flush()

    async def record_deletion(self, event: EventRecord) -> None:
        """Store the event of a change that deleted records, and clear them from the files."""
        await self.record(event)
        await self.database.scrub()
