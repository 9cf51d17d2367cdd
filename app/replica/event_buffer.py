"""Events are committed in groups, so that identifying never waits for the disk."""

import asyncio

from app.replica.background import Threads, database_deadline, wait_for
from app.store import events
from app.store.database import Database
from app.store.records import EventRecord

GROUP_SECONDS = 0.05
"""How long a decision's event may wait in memory. A crash loses those that are waiting."""

CAPACITY = 100_000


class EventBuffer:
    def __init__(self, database: Database, timeout: float) -> None:
        self._database, self._timeout = database, timeout
        self._waiting: list[EventRecord] = []
        self._group: list[EventRecord] = []
        """Being written. It is kept as it is until the database has confirmed it."""
        self._flushing = asyncio.Lock()
        self.stored = asyncio.Event()
        """Set when this replica has stored events."""
        self._flushed = asyncio.Event()
        self._thread = Threads("events")

    @property
    def pending(self) -> int:
        return len(self._waiting) + len(self._group)

    def add(self, event: EventRecord) -> None:
        self._waiting.append(event)

    async def flush(self) -> None:
        """Return once everything added so far is stored."""
        if not self.pending:
            return
        async with database_deadline(self._timeout), self._flushing:
            await self._write_group()
            self._group, self._waiting = self._waiting, []
            await self._write_group()

    async def next_flush(self, seconds: float) -> None:
        """Wait until this replica has stored more events, or for `seconds` at most."""
        await wait_for(self._flushed, seconds)

    def close(self) -> None:
        self._thread.close()

    async def _write_group(self) -> None:
        if self._group:
            await self._thread.run(self._write, self._group)
            self._group = []
            self._flushed.set()
            self._flushed = asyncio.Event()

    def _write(self, group: list[EventRecord]) -> None:
        with self._database.begin() as connection:
            events.append(connection, group)
