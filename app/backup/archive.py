"""Copying everything that a site has stored into an archive, and back into an empty database."""

import io
import stat
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, exc, select

from app.backup.archive_format import (
    FORMAT,
    MANIFEST,
    TABLES,
    Archive,
    Manifest,
    Row,
    columns,
    member,
    to_line,
)
from app.store import bulk, channels, epochs, events, log, pictures, rows, tables
from app.store.database import Database
from app.store.log import Write
from app.store.records import EpochRecord, EventRecord, IdentityRecord
from dprime_client.contract.events import ArchiveDetails
from models.errors import Conflict
from models.pool import Channel

CHUNK_BYTES = 128 * 1024

Advance = Callable[[int], None]
"""Is told of each row that is done."""


@dataclass(frozen=True)
class Restored:
    channels: list[Channel]
    replaced: list[str]
    """Channels for which the database had recorded another model."""


def count_rows(connection: Connection) -> int:
    return sum(rows.count(connection, table) for table in TABLES)


class Export:
    """One snapshot as an archive, which is made as its chunks are taken."""

    manifest: Manifest
    """Set once the last chunk is made."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def chunks(self, advance: Advance = lambda _: None) -> Iterator[bytes]:
        """After an error, `zipfile` still writes a table of contents. That is never given out."""
        outlet, counts = _Outlet(), dict.fromkeys((table.name for table in TABLES), 0)
        with zipfile.ZipFile(outlet, "w") as archive:
            for table in TABLES:
                query = select(*columns(table)).order_by(*_order(table))
                query = query.execution_options(yield_per=_chunk_size(table))
                with (
                    self._connection.execute(query) as found,
                    archive.open(_entry(member(table)), "w", force_zip64=True) as lines,
                ):
                    for row in found.mappings():
                        lines.write(to_line(row))
                        counts[table.name] += 1
                        advance(1)
                        if len(outlet.written) >= CHUNK_BYTES:
                            yield outlet.take()
            self.manifest = Manifest(
                format=FORMAT,
                dprime=metadata.version("dprime"),
                created_at=time.time(),
                rows=counts,
            )
            archive.writestr(_entry(MANIFEST), self.manifest.model_dump_json(indent=2))
        yield outlet.take()


class _Outlet(io.RawIOBase):
    """A file that cannot seek, so that `zipfile` never goes back to what has been taken."""

    def __init__(self) -> None:
        self.written = bytearray()

    def write(self, data: Any) -> int:
        self.written += data
        return len(data)

    def take(self) -> bytes:
        taken, self.written = self.written, bytearray()
        return bytes(taken)


def export_event(people: int, key_id: str | None = None) -> EventRecord:
    return EventRecord(kind="export", key_id=key_id, details=ArchiveDetails(identities=people))


def verify(archive: Archive, advance: Advance) -> None:
    """Read all of it, before any database is opened."""
    dims = {row["name"]: row["dim"] for row in archive.rows(tables.channels)}
    for table in TABLES:
        for row in archive.rows(table):
            for name, vector in row.get("vectors", {}).items():
                if len(vector) != dims.get(name) or not np.isfinite(vector).all():
                    raise archive.damaged(f"a vector in {member(table)} does not fit its channel")
            advance(1)


def restore(database: Database, archive: Archive, with_keys: bool, advance: Advance) -> Restored:
    """All in one transaction. Running replicas then load the gallery afresh.

    A service that has only been started counts as empty. It keeps its own keys, events and visits.
    """

    def read(table: Table) -> Iterator[Row]:
        for row in archive.rows(table):
            yield row
            advance(1)

    try:
        with database.bulk_write() as write:
            _require_empty(write.connection)
            restored = _restore_channels(write, [Channel(**row) for row in read(tables.channels)])
            bulk.insert_gallery(write, (IdentityRecord(**row) for row in read(tables.identities)))
            epochs.discard(write)
            for table in TABLES[2:]:
                _restore_table(write, table, read(table), with_keys)
            pictures.choose_references(write)
            details = ArchiveDetails(identities=archive.counts["identities"])
            events.append(write.connection, [EventRecord(kind="restore", details=details)])
    except (exc.IntegrityError, exc.DataError):
        raise archive.damaged("its records contradict each other") from None
    return restored


def _order(table: Table) -> list[Any]:
    """Events are read in order. Sorting the larger tables would only cost time."""
    return [table.c.sequence] if table is tables.events else []


def _chunk_size(table: Table) -> int:
    """A source may be a clip of many megabytes."""
    return 1 if table is tables.sources else rows.CHUNK


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, time.localtime()[:6])
    entry.compress_type = zipfile.ZIP_DEFLATED
    entry.external_attr = (stat.S_IFREG | 0o600) << 16  # unpacked files stay private too
    return entry


def _require_empty(connection: Connection) -> None:
    people, others = (rows.count(connection, t) for t in (tables.identities, tables.non_members))
    if people or others:
        raise Conflict(
            "not_empty",
            f"A restore needs an empty gallery, and this one has {people:,} people and {others:,} "
            "non-member samples. Nothing was changed. Choose a new --data folder or database.",
        )


def _restore_channels(write: Write, archived: list[Channel]) -> Restored:
    stored = channels.by_name(write.connection)
    channels.save(write, archived)
    replaced = [c.name for c in archived if not channels.same_model(c, stored.get(c.name, c))]
    return Restored(archived, replaced)


def _restore_table(write: Write, table: Table, archived: Iterable[Row], with_keys: bool) -> None:
    connection = write.connection
    if table is tables.epochs:
        for row in archived:
            epochs.save(write, EpochRecord(position=write.position, **row))
    elif table is tables.events:
        _restore_events(connection, archived)
    elif table is tables.keys:
        _restore_keys(connection, archived, with_keys)
    elif table is tables.revoked_keys:
        _restore_key_names(connection, archived)
    elif table is tables.visits:
        # One that was going on is over by now, and its end is no news to anyone.
        _add_new(connection, table, "id", (row | {"ended_at": row["seen_at"]} for row in archived))
    elif table is tables.tracks:
        _add_new(connection, table, "claim", archived)
    else:
        for chunk in rows.chunks(archived, _chunk_size(table)):
            rows.insert(connection, table, chunk)


def _restore_keys(connection: Connection, archived: Iterable[Row], with_keys: bool) -> None:
    """One that this database has revoked stays so."""
    if with_keys:
        revoked = set(connection.scalars(select(tables.revoked_keys.c.id)))
        _add_new(connection, tables.keys, "id", (r for r in archived if r["id"] not in revoked))
    else:
        now = time.time()
        names = ({"id": row["id"], "name": row["name"], "revoked_at": now} for row in archived)
        _restore_key_names(connection, names)


def _restore_key_names(connection: Connection, archived: Iterable[Row]) -> None:
    own = set(connection.scalars(select(tables.keys.c.id)))
    _add_new(connection, tables.revoked_keys, "id", (r for r in archived if r["id"] not in own))


def _restore_events(connection: Connection, archived: Iterable[Row]) -> None:
    """They follow the database's own. In a new one they keep their numbers, so streams resume."""
    start = last = log.advance_counter(connection, "events", 0)
    for chunk in rows.chunks(archived):
        moved = [row | {"sequence": start + row["sequence"]} for row in chunk]
        _add_new(connection, tables.events, "id", moved)
        last = max(last, *(row["sequence"] for row in moved))
    log.set_counter(connection, "events", last)


def _add_new(connection: Connection, table: Table, key: str, archived: Iterable[Row]) -> None:
    """The archive may have come from this same database, before it was emptied."""
    for chunk in rows.chunks(archived):
        same = select(table.c[key]).where(table.c[key].in_([row[key] for row in chunk]))
        known = set(connection.scalars(same))
        rows.insert(connection, table, (row for row in chunk if row[key] not in known))
