"""Removing whatever has outlived its time. Every replica may do this: the first one wins."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.background import logger
from app.replica.steady_clock import SteadyClock
from app.replica.writer import Writer
from app.store import events, exemplars, expiry, identities, log, tallies
from app.store.admissions import Admissions
from app.store.log import Write
from app.store.records import EventRecord


@dataclass
class Sweeper:
    database: AsyncDatabase
    writer: Writer
    admissions: Admissions
    clock: SteadyClock
    event_seconds: float
    crop_seconds: float
    log_length: int
    _is_held_back: bool = False

    async def sweep(self) -> None:
        now = self.clock.now()
        if await self.database.read(self._anything_due, now):
            deleted = await self.writer.change(self._remove_due, now)
            self.database.needs_scrub |= deleted
        await self._tell_if_held_back(now)
        if self.database.needs_scrub:
            await self.database.scrub(waits=False)

    async def tally(self) -> None:
        while await self.database.read(tallies.next_block) is not None:
            await self.database.begin(tallies.add_next)

    async def note_time(self) -> None:
        """The next start goes on from here."""
        await self.database.begin(log.set_counter, "clock", int(self.clock.now()))

    def _anything_due(self, connection: Connection, now: float) -> bool:
        """Asked first, so that an idle service neither locks nor writes."""
        return bool(
            identities.expired(connection, now)
            or exemplars.expiring(connection, now)
            or expiry.due(connection, now, now - self.event_seconds, now - self.crop_seconds)
            or log.length(connection) > 2 * self.log_length
        )

    def _remove_due(self, write: Write, now: float) -> bool:
        """Return whether any personal data went."""
        erased = identities.expired(write.connection, now)
        for id in erased:
            identities.erase(write, id)
            events.record(write, EventRecord(kind="erase", identity_id=id, reason="expired"))
        aged = self.admissions.expire(write, now)
        deleted = expiry.delete_due(write, now, now - self.event_seconds, now - self.crop_seconds)
        log.prune(write, keep=self.log_length)
        log.set_counter(write.connection, "clock", int(now))
        return bool(erased) or aged or deleted

    async def _tell_if_held_back(self, now: float) -> None:
        shown = time.time()
        is_held_back = shown - now > self.clock.patience and (
            self._is_held_back or await self.database.read(self._anything_due, shown)
        )
        if is_held_back and not self._is_held_back:
            logger.warning(
                "The clock has jumped to %s, or the service was stopped. What has expired by then "
                "is deleted once the clock has held for %g s. If it is wrong, set it now.",
                time.strftime("%Y-%m-%d %H:%M", time.localtime(shown)),
                self.clock.patience,
            )
        self._is_held_back = is_held_back
