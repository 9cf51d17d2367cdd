"""Decisions' events and matches are committed in groups, so identifying waits for no disk."""

import asyncio
import time
from contextlib import suppress

from app.replica.background import Threads, database_deadline
from app.store import crops, events
from app.store.database import CannotWrite, Database
from app.store.held import Matches
from app.store.records import CropRecord, EventRecord, HeldRecord

GROUP_SECONDS = 0.05
"""How long a decision's event may wait in memory. A crash loses those that are waiting."""

CAPACITY = 100_000

Record = EventRecord | HeldRecord | CropRecord


class EventBuffer:
    def __init__(self, database: Database, timeout: float, matches: Matches) -> None:
        self.stored = asyncio.Event()
        """Set when this replica has stored events."""
        self.is_refused = False
        """The database has turned away the events that wait."""
        self._database, self._timeout, self._matches = database, timeout, matches
        self._waiting: list[tuple[float, Record]] = []
        """Each with the time of its arrival. It stays until the database has confirmed it."""
        self._events = 0
        self._flushing = asyncio.Lock()
        self._thread = Threads("events")

    @property
    def pending(self) -> int:
        return self._events

    @property
    def delay(self) -> float:
        """Seconds for which the oldest event has waited."""
        return time.monotonic() - self._waiting[0][0] if self._waiting else 0.0

    def add(self, record: Record) -> None:
        self._waiting.append((time.monotonic(), record))
        self._events += isinstance(record, EventRecord)

    async def flush(self) -> None:
        """Return once everything added so far is stored."""
        if not self._waiting:
            return
        async with database_deadline(self._timeout), self._flushing:
            if not (group := [record for _, record in self._waiting]):
                return
            try:
                await self._thread.run(self._write, group)
            except CannotWrite:
                self.is_refused = True
                raise
            del self._waiting[: len(group)]
            self._events -= sum(isinstance(each, EventRecord) for each in group)
            self.is_refused = False
            self.stored.set()

    async def flush_for_reading(self) -> None:
        """So that a caller finds its own decision. With a full disk, the rest can still be read."""
        with suppress(CannotWrite):
            await self.flush()

    def close(self) -> None:
        self._thread.close()

    def _write(self, group: list[Record]) -> None:
        with self._database.begin() as connection:
            if matches := [each for each in group if isinstance(each, HeldRecord)]:
                self._matches.add(connection, matches)
            waiting = [each for each in group if isinstance(each, CropRecord)]
            crops.add(connection, waiting, self._matches.crops_per_person)
            events.append(connection, [each for each in group if isinstance(each, EventRecord)])
