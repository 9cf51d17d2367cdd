"""This process's copy of the gallery, names and keys. It changes only by following the log."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.gallery.epoch import Epoch
from app.gallery.gallery import Gallery
from app.gallery.intake import Columns
from app.gallery.types import Denial, Exemplar, Policy, Staleness
from app.metrics import Metrics
from app.replica.background import Threads
from app.replica.pool_check import require_pool
from app.store import epochs, exemplars, identities, keys, log, non_members, reviews
from app.store.database import Database, unavailable
from app.store.identities import Label
from app.store.records import EpochRecord, KeyRecord
from models.errors import Unavailable
from models.pool import Pool
from models.sample import Sighting, Vector


@dataclass
class _Update:
    """The present state of what changed, read from one snapshot. None means unchanged."""

    changed: dict[log.Topic, set[str]]
    exemplars: list[Exemplar] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    expiries: dict[str, float] = field(default_factory=dict)
    keys: list[KeyRecord] | None = None
    non_members: list[Sighting] | None = None
    denials: list[Denial] | None = None
    epoch: EpochRecord | None = None


class Mirror:
    gallery: Gallery

    def __init__(
        self, database: Database, pool: Pool, policy: Policy, metrics: Metrics, timeout: float
    ) -> None:
        self.labels: dict[str, Label] = {}
        self.expiries: dict[str, float] = {}
        """When each person who has such a date is to be erased."""
        self.keys: dict[str, KeyRecord] = {}
        """By digest."""
        self.position = -1
        """Every change up to this one is in memory."""
        self.staleness = Staleness.FRESH
        self.epoch_is_stored = False
        self.fault: Unavailable | None = None
        """Why the last attempt to follow the log failed."""
        self.is_broken = False
        """A change may be half applied, so only loading everything afresh can be trusted."""
        self.pool = pool
        self._database, self._policy = database, policy
        self._metrics, self._timeout = metrics, timeout
        self._channels = {channel.name for channel in pool.channels}
        self._epoch_id, self._epoch_position = "", -1
        self._offered: deque[EpochRecord] = deque(maxlen=1)
        """The newest stored epoch, until its installation begins."""
        self._current_at = time.monotonic()
        self._asked_at: float | None = None
        self._trying_since: float | None = None
        self._follower = Threads("follow")
        # Installing a large epoch is slow, and erasures and revocations must not wait for it.
        self._installer = Threads("install")
        self._installing: asyncio.Future[None] | None = None

    @property
    def lag(self) -> float:
        """Seconds since memory was last known to match the database."""
        return time.monotonic() - self._current_at

    @property
    def behind(self) -> float:
        """Seconds for which this replica has tried to catch up, and has not yet."""
        return _seconds_since(self._trying_since)

    @property
    def is_installing(self) -> bool:
        return self._installing is not None and not self._installing.done()

    async def catch_up(self) -> None:
        """Apply every change that is committed now. The first call loads the gallery."""
        done = self._follower.run(self._catch_up)
        try:
            # Loading a gallery may take as long as it needs. Only the database has a deadline.
            while not (await asyncio.wait([done], timeout=0.5))[0]:
                if _seconds_since(self._asked_at) > self._timeout:
                    raise unavailable()
            done.result()
        finally:
            done.cancel()
        if self._offered:
            self._installing = self._installer.run(self._adopt, self._offered.pop())

    async def adopt(self, record: EpochRecord) -> None:
        """Make an epoch live, unless it or a later one already is."""
        self._installing = self._installer.run(self._adopt, record)
        await asyncio.shield(self._installing)

    def close(self) -> None:
        self._follower.close()
        self._installer.close()

    def _catch_up(self) -> None:
        started = time.monotonic()
        self._asked_at = self._asked_at or started
        self._trying_since = self._trying_since or started
        try:
            self._follow()
        except Unavailable as error:
            self.fault = error
            self._asked_at = self._asked_at or started
            raise
        except Exception:
            self.is_broken = True
            raise
        self.fault, self.is_broken = None, False
        self._trying_since, self._current_at = None, started
        self.staleness = self.gallery.staleness()

    def _follow(self) -> None:
        fresh = None
        with self._database.read() as connection:
            head = log.head(connection)
            changed = {} if head == self.position else log.changed_since(connection, self.position)
            if self.is_broken or "everything" in changed:
                changed = {"everything": set()}
                require_pool(connection, self.pool)
                self._asked_at = None
                fresh = Gallery(self.pool.channels, self._policy)
                with closing(exemplars.in_columns(connection)) as stored:
                    blocks = (Columns(*block).within(self._channels) for block in stored)
                    fresh.load_columns(blocks, exemplars.count(connection))
            update = self._read(connection, changed)
        self._asked_at = None

        if update.keys is not None:
            self.keys = {key.digest: key for key in update.keys}
        # Names arrive before their exemplars and leave after them, so a match always has one.
        self.labels.update(update.labels)
        self.expiries.update(update.expiries)
        if fresh is None:
            self._apply(update)
        else:
            self._replace(fresh, update, head)
        self.position = head

    def _read(self, connection: Connection, changed: dict[log.Topic, set[str]]) -> _Update:
        everything = "everything" in changed
        update = _Update(changed)
        if everything:
            update.labels = identities.labels(connection)
            update.expiries = identities.expiries(connection)
        elif changed:
            update.labels = identities.labels(connection, changed.get("identities", ()))
            update.expiries = identities.expiries(connection, update.labels)
            update.exemplars = list(self._exemplars(connection, changed.get("exemplars", set())))
        if everything or "keys" in changed:
            update.keys = keys.every(connection)
        if everything or "non_members" in changed:
            update.non_members = [
                Sighting(vectors, sample.quality, sample.modality)
                for sample in non_members.every(connection)
                if (vectors := self._in_pool(sample.vectors))
            ]
        if everything or "denials" in changed:
            update.denials = [
                Denial(denial.identity_id, vectors)
                for denial in reviews.every_denial(connection)
                if (vectors := self._in_pool(denial.vectors))
            ]
        if everything or "epoch" in changed:
            update.epoch = epochs.newest(connection)
            self.epoch_is_stored = update.epoch is not None
        return update

    def _exemplars(self, connection: Connection, ids: set[str]) -> Iterator[Exemplar]:
        for id, owner, stored, source, quality, created in exemplars.for_search(connection, ids):
            if vectors := self._in_pool(stored):
                yield Exemplar(id, owner, vectors, source, quality, created)

    def _in_pool(self, vectors: dict[str, Vector]) -> dict[str, Vector]:
        """Leave out channels that have been taken out of the pool."""
        if vectors.keys() <= self._channels:
            return vectors
        return {name: vector for name, vector in vectors.items() if name in self._channels}

    def _apply(self, update: _Update) -> None:
        if ids := update.changed.get("exemplars"):
            self.gallery.apply_in_turns(update.exemplars, ids - {e.id for e in update.exemplars})
        people = update.changed.get("identities", set())
        for id in people - update.labels.keys():
            self.labels.pop(id, None)
        for id in people - update.expiries.keys():
            self.expiries.pop(id, None)
        _set_lists(self.gallery, update)
        if update.epoch is not None:
            self._offered.append(update.epoch)

    def _replace(self, gallery: Gallery, update: _Update, head: int) -> None:
        _set_lists(gallery, update)
        record = update.epoch
        epoch = _readable(gallery, record) if record else None
        if record is None or epoch is None:
            epoch = gallery.build_epoch()
            record = EpochRecord(position=head, content=epoch.to_bytes())
            with self._database.write() as write:
                epochs.save(write, record)
        gallery.install(epoch)
        self.gallery, self.labels, self.expiries = gallery, update.labels, update.expiries
        self._epoch_id, self._epoch_position = record.id, record.position
        self._metrics.reloads.inc()

    def _adopt(self, record: EpochRecord) -> None:
        if record.id == self._epoch_id or record.position < self._epoch_position:
            return
        gallery = self.gallery
        if (epoch := _readable(gallery, record)) is not None:
            gallery.install(epoch)
            if gallery is self.gallery:  # else a reload has brought its own epoch meanwhile
                self._epoch_id, self._epoch_position = record.id, record.position


def _seconds_since(moment: float | None) -> float:
    return 0.0 if moment is None else time.monotonic() - moment


def _set_lists(gallery: Gallery, update: _Update) -> None:
    if update.non_members is not None:
        gallery.set_non_members(update.non_members)
    if update.denials is not None:
        gallery.set_denials(update.denials)


def _readable(gallery: Gallery, record: EpochRecord) -> Epoch | None:
    """None for an epoch from another version of dprime, or from other settings."""
    try:
        epoch = Epoch.from_bytes(record.content)
    except ValueError:
        return None
    return epoch if gallery.fits(epoch) else None
