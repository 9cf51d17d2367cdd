"""The parts that every use case works with."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from app.gallery.gallery import Gallery
from app.gallery.types import Policy
from app.metrics import Metrics
from app.replica import recorder as audit
from app.replica.doorbell import Doorbell
from app.replica.epochs import EpochBuilder
from app.replica.mirror import Replica
from app.replica.searcher import Searcher
from app.replica.transactions import Storage
from app.settings import Settings
from app.store.database import Database, unavailable
from app.store.log import Write
from app.store.records import EventRecord
from models.errors import Unavailable
from models.pool import Pool
from workers.ingest import Ingest

P = ParamSpec("P")
T = TypeVar("T")


class Service:
    """One replica's state. `open_service` makes one and keeps it running."""

    def __init__(
        self, settings: Settings, database: Database, ingest: Ingest, pool: Pool, lost: list[str]
    ) -> None:
        self.settings, self.ingest, self.pool = settings, ingest, pool
        self.channels = {channel.name: channel for channel in pool.channels}
        self.lost_channels = lost
        """Channels that exemplars have vectors in, but that the pool lacks."""
        self.closing = False
        self.admitting = asyncio.Lock()

        policy = Policy(
            method=settings.method,
            target_fpir=settings.target_fpir,
            admission=settings.admission,
            admission_threshold=settings.admission_threshold,
            max_admitted=settings.max_admitted,
            index_device=settings.index_device,
        )
        timeout = settings.database_timeout
        self.metrics = Metrics()
        self.storage = Storage(database, timeout)
        self.audit = audit.Audit(database, timeout)
        self.doorbell = Doorbell(settings.redis_url)
        self.replica = Replica(database, pool, policy, self.metrics, timeout)
        self.searcher = Searcher(self.replica, self.metrics)
        self.epochs = EpochBuilder(self.replica, self.storage, self.metrics, self.doorbell.ring)

    @property
    def gallery(self) -> Gallery:
        return self.replica.gallery

    @property
    def warnings(self) -> list[str]:
        return [
            *self.pool.warnings,
            *(
                f"The gallery has vectors in channel '{name}', which is not in the pool. "
                "They are kept, but not searched."
                for name in self.lost_channels
            ),
        ]

    async def change(
        self, change: Callable[Concatenate[Write, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `change` under the write lock. On return it is durable, and searches here see it."""
        try:
            result = await self.storage.write(change, *args, **kwargs)
            self.doorbell.ring()
            await self.replica.catch_up()
            await self.epochs.refresh_if_urgent()
        except Unavailable:
            self.storage.needs_scrub = True  # a deletion may have been committed all the same
            raise
        return result

    async def record_deletion(self, event: EventRecord) -> None:
        """Store the event of a change that deleted records, and clear them from the files."""
        await self.audit.commit(event)
        await self.storage.scrub()

    def require_ready(self) -> None:
        """Raise `Unavailable` if a decision made now could be wrong, or go unrecorded."""
        if not self.pool.can_identify:
            advice = " ".join(self.pool.warnings) or "Add one that is not `supporting` to the pool."
            raise Unavailable("no_identifying_channel", f"No channel can identify people. {advice}")
        self.require_current()
        if self.audit.pending >= audit.CAPACITY:
            raise unavailable()

    def require_current(self) -> None:
        """A replica that is cut off would miss erasures and revoked keys, so it stops serving."""
        if self.replica.silence > self.settings.max_lag:
            fault = self.replica.fault or unavailable()
            raise Unavailable(fault.code, fault.detail)

    def close(self) -> None:
        for part in (self.epochs, self.searcher, self.replica, self.audit, self.storage):
            part.close()
