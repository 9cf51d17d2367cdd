"""Removing whatever has outlived its time. Every replica may do this: the first one wins."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.writer import Writer
from app.store import events, exemplars, expiry, identities, log
from app.store.admissions import Admissions
from app.store.log import Write
from app.store.records import EventRecord


@dataclass
class Sweeper:
    database: AsyncDatabase
    writer: Writer
    admissions: Admissions
    event_seconds: float
    log_length: int

    async def sweep(self) -> None:
        now = time.time()
        if await self.database.read(self._anything_due, now):
            deleted = await self.writer.change(self._remove_due, now)
            self.database.needs_scrub |= deleted
        if self.database.needs_scrub:
            await self.database.scrub()

    def _anything_due(self, connection: Connection, now: float) -> bool:
        """Asked first, so that an idle service neither locks nor writes."""
        return bool(
            identities.expired(connection, now)
            or exemplars.expiring(connection, now)
            or expiry.due(connection, now, now - self.event_seconds)
            or log.length(connection) > 2 * self.log_length
        )

    def _remove_due(self, write: Write, now: float) -> bool:
        """Return whether any personal data went."""
        erased = identities.expired(write.connection, now)
        for id in erased:
            identities.erase(write, id)
            events.record(write, EventRecord(kind="erase", identity_id=id, reason="expired"))
        aged = self.admissions.expire(write, now)
        deleted = expiry.delete_due(write, now, now - self.event_seconds)
        log.prune(write, keep=self.log_length)
        return bool(erased) or aged or deleted
