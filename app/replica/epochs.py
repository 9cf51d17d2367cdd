"""Rebuilding the gallery-wide statistics: at once when that is quick, else in the background."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from app.gallery.status import SETTLE_SECONDS
from app.gallery.types import Staleness
from app.metrics import Metrics
from app.replica.async_database import AsyncDatabase
from app.replica.background import Threads
from app.replica.mirror import Mirror
from app.store import epochs
from app.store.records import EpochRecord, new_id
from models.errors import Unavailable

LEASE_SECONDS = 15.0
"""How long other replicas wait for a builder that has died."""
INFLUX_PEOPLE, INFLUX_SECONDS = 50, 2.0
"""At this pace, a gallery of any size has drifted again by the time that its epoch is built."""


class EpochBuilder:
    def __init__(
        self,
        mirror: Mirror,
        database: AsyncDatabase,
        metrics: Metrics,
        announce: Callable[[], None],
    ) -> None:
        self._mirror, self._database, self._metrics = mirror, database, metrics
        self._announce = announce
        self._holder = new_id()
        self._building = asyncio.Lock()
        self._thread = Threads("epoch")

    async def refresh(self) -> None:
        """Return once an epoch that covers every committed change is live."""
        async with self._building:
            await self._mirror.catch_up()
            await self._rebuild()

    async def refresh_if_urgent(self) -> None:
        if self._mirror.staleness is Staleness.URGENT:
            async with self._building:
                # Writers that waited here together are all served by the first one's build.
                if self._mirror.staleness is Staleness.URGENT:
                    await self._rebuild()

    async def maintain(self) -> None:
        """Rebuild a drifted or missing epoch, if no other replica is doing so."""
        if not self._is_due():
            return
        await self._let_influx_pass()
        if self._building.locked() or not await self._take_lease():
            return
        started = time.monotonic()
        renewal = asyncio.create_task(self._keep_lease())
        try:
            async with self._building:
                await self._mirror.catch_up()
                if self._is_due():
                    await self._rebuild()
        finally:
            renewal.cancel()
        await self._database.begin(epochs.release_lease, self._holder)
        # A gallery that never stops changing must not keep a core busy all the time.
        await asyncio.sleep(time.monotonic() - started)

    def close(self) -> None:
        self._thread.close()

    async def _let_influx_pass(self) -> None:
        """An epoch that rests on too few exemplars is replaced all the same."""
        for _ in range(round(SETTLE_SECONDS / INFLUX_SECONDS)):
            if not self._mirror.gallery.has_ample_cohort():
                return
            before = len(self._mirror.labels)
            await asyncio.sleep(INFLUX_SECONDS)
            if len(self._mirror.labels) < before + INFLUX_PEOPLE:
                return

    def _is_due(self) -> bool:
        mirror = self._mirror
        is_stale = mirror.staleness is not Staleness.FRESH and not mirror.is_installing
        return is_stale or not mirror.epoch_is_stored

    async def _rebuild(self) -> None:
        record = await self._thread.run(self._build)
        await self._database.write(epochs.save, record)
        self._announce()
        # Also when an erasure during the build kept it out of the database: it is still better
        # than the live one, and the next build replaces it.
        await self._mirror.adopt(record)
        await self._mirror.catch_up()

    def _build(self) -> EpochRecord:
        position = self._mirror.position
        with self._metrics.stage_seconds.labels("epoch").time():
            content = self._mirror.gallery.build_epoch().to_bytes()
        return EpochRecord(position=position, content=content)

    async def _take_lease(self) -> bool:
        now = time.time()
        return await self._database.begin(epochs.take_lease, self._holder, now, LEASE_SECONDS)

    async def _keep_lease(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            # Losing the lease costs only a second build elsewhere.
            with suppress(Unavailable):
                await self._take_lease()
