"""The site report, from the newest of a period's records."""

import asyncio
import time
from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.event_buffer import EventBuffer
from app.replica.mirror import Mirror
from app.report.compose import Records, compose
from app.report.people import Enrolled
from app.settings import DAY
from app.store import identities, looks, rows, tables
from dprime_client.contract.report import Report
from models.errors import BadInput

USUAL_PERIOD = 7 * DAY
MOST_SIGHTINGS, MOST_VERDICTS = 50_000, 10_000


@dataclass
class Reports:
    database: AsyncDatabase
    buffer: EventBuffer
    mirror: Mirror
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """One at a time, so that reports never take more than one thread from decisions."""

    async def report(self, since: float | None, until: float | None) -> Report:
        until = time.time() if until is None else until
        since = max(until - USUAL_PERIOD, 0) if since is None else since
        if since > until:
            raise BadInput("invalid_request", "The period ends before it begins.")
        await self.buffer.flush_for_reading()
        async with self._turn:
            records = await self.database.read(self._read, since, until)
            return await asyncio.to_thread(compose, records)

    def _read(self, connection: Connection, since: float, until: float) -> Records:
        gallery = self.mirror.gallery
        found, cut_at = looks.newest(connection, since, until, MOST_SIGHTINGS)
        verdicts = looks.verdicts(connection, since, MOST_VERDICTS)
        seen = {look.person for look in found if look.person} | {each.person for each in verdicts}
        enrolled = rows.count(connection, tables.identities)
        # Where most people have no visit, that says nothing of any one, and they may be millions.
        labels = identities.labels(connection, None if enrolled <= 2 * len(seen) else seen)
        dates = looks.last_enrolled(connection, labels)
        return Records(
            since=since if cut_at is None else cut_at,
            until=until,
            truncated=cut_at is not None,
            looks=found,
            verdicts=verdicts,
            people={
                id: Enrolled(label, dates.get(id, 0), gallery.is_weakly_enrolled(id))
                for id, label in sorted(labels.items())
            },
            enrolled=enrolled,
            target_fpir=gallery.policy.target_fpir,
        )
