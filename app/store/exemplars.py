"""The samples stored under identities."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import (
    ColumnElement,
    Connection,
    LargeBinary,
    Text,
    cast,
    func,
    literal_column,
    select,
    type_coerce,
)

from app.store import identities, pictures, rows, tables
from app.store.log import Write
from app.store.records import ExemplarRecord
from app.store.tables import exemplars
from app.store.vectors import unpack_many
from models.pool import Channel
from models.sample import Vector

_OLDEST_FIRST = exemplars.select().order_by(exemplars.c.created_at, exemplars.c.id)
_FOR_SEARCH = select(
    *exemplars.c["id", "identity_id", "vectors", "source", "quality", "created_at"]
)
_UNDECODED = select(
    *exemplars.c["id", "identity_id"],
    type_coerce(exemplars.c.vectors, LargeBinary),
    exemplars.c.source,
    cast(exemplars.c.quality, Text),
    exemplars.c.created_at,
)
# As a literal, so that a prepared statement can use the partial index.
_ADMITTED = exemplars.c.source == literal_column("'admitted'")
_OWNED = select(exemplars.c.id, exemplars.c.identity_id, tables.identities.c.identity).join(
    tables.identities
)


class Owned(NamedTuple):
    """An exemplar's id, and whose it is."""

    id: str
    identity_id: str
    identity: str


def count(connection: Connection) -> int:
    return rows.count(connection, exemplars)


def get(connection: Connection, id: str) -> ExemplarRecord | None:
    return rows.record(connection, ExemplarRecord, exemplars.select().where(exemplars.c.id == id))


def of_identity(connection: Connection, identity_id: str) -> list[ExemplarRecord]:
    query = _OLDEST_FIRST.where(exemplars.c.identity_id == identity_id)
    return rows.records(connection, ExemplarRecord, query)


def owned(connection: Connection, id: str) -> Owned | None:
    return rows.record(connection, Owned, _OWNED.where(exemplars.c.id == id))


def trusted(
    connection: Connection, identity_id: str | None, limit: int, offset: int
) -> tuple[list[Owned], int]:
    """Those that an operator vouched for, oldest first, and their total."""
    where = [~_ADMITTED, *rows.equal(exemplars, {"identity_id": identity_id})]
    query = _OWNED.where(*where).order_by(exemplars.c.created_at, exemplars.c.id)
    found = rows.records(connection, Owned, query.limit(limit).offset(offset))
    return found, rows.count(connection, exemplars, *where)


def with_digest(connection: Connection, identity_id: str, digest: str) -> ExemplarRecord | None:
    same = (exemplars.c.identity_id == identity_id) & (exemplars.c.digest == digest)
    return rows.record(connection, ExemplarRecord, exemplars.select().where(same))


def admitted_by(connection: Connection, event_id: str) -> ExemplarRecord | None:
    query = exemplars.select().where(exemplars.c.event_id == event_id, _ADMITTED)
    return rows.record(connection, ExemplarRecord, query)


def every(connection: Connection) -> Iterator[ExemplarRecord]:
    """Stream whole records."""
    for row in connection.execute(exemplars.select().execution_options(yield_per=rows.CHUNK)):
        yield ExemplarRecord(**row._mapping)


def for_search(connection: Connection, ids: Iterable[str]) -> Iterator[Sequence[Any]]:
    """Stream (id, identity_id, vectors, source, quality, created_at) of `ids`."""
    for chunk in rows.chunks(ids):
        yield from connection.execute(_FOR_SEARCH.where(exemplars.c.id.in_(chunk)))


def in_columns(connection: Connection) -> Generator[tuple[Any, ...]]:
    """`for_search`'s fields of every exemplar. Each item is a block, column by column."""
    with _small_cache(connection):
        stream = connection.execute(_UNDECODED.execution_options(yield_per=rows.CHUNK))
        for block in stream.partitions():
            ids, owners, packed, sources, qualities, created = zip(*block, strict=True)
            parsed = from_json(f"[{','.join(qualities)}]")
            yield ids, owners, unpack_many(packed), sources, parsed, created


@contextmanager
def _small_cache(connection: Connection) -> Iterator[None]:
    """A scan reads each page once, and is a third quicker if they stay in the processor's cache."""
    if connection.dialect.name != "sqlite":
        yield
        return
    usual = connection.exec_driver_sql("PRAGMA cache_size").scalar_one()
    connection.exec_driver_sql("PRAGMA cache_size = -256")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA cache_size = {usual}")


def counts(connection: Connection, identity_ids: Sequence[str]) -> dict[str, dict[str, int]]:
    """How many exemplars each identity has, by source."""
    group = (exemplars.c.identity_id, exemplars.c.source)
    query = select(*group, func.count()).where(group[0].in_(identity_ids)).group_by(*group)
    found = {id: {"enrolled": 0, "confirmed": 0, "admitted": 0} for id in identity_ids}
    for identity_id, source, number in connection.execute(query):
        found[identity_id][source] = number
    return found


def ids_where(connection: Connection, where: Sequence[ColumnElement[bool]]) -> list[str]:
    return list(connection.scalars(select(exemplars.c.id).where(*where)))


def expiring(connection: Connection, now: float) -> list[ExemplarRecord]:
    due = exemplars.select().where(exemplars.c.expires_at <= now)
    return rows.records(connection, ExemplarRecord, due.limit(rows.CHUNK))


def add(write: Write, added: Sequence[ExemplarRecord]) -> None:
    rows.insert(write.connection, exemplars, map(vars, added))
    write.log("exemplars", (exemplar.id for exemplar in added))
    identities.touch(write, (exemplar.identity_id for exemplar in added))


def set_vectors(
    write: Write,
    id: str,
    vectors: dict[str, Vector],
    quality: dict[str, float],
    expires_at: float | None = None,
) -> None:
    values = {
        "vectors": vectors,
        "quality": {name: value for name, value in quality.items() if name in vectors},
        "expires_at": expires_at,
    }
    write.connection.execute(exemplars.update().where(exemplars.c.id == id), values)
    write.log("exemplars", [id])


def recheck_ages(write: Write, channels: Iterable[Channel]) -> None:
    """Have the next sweep look at every exemplar that can age, after a `max_age` has changed."""
    where = [] if any(channel.term == "short" for channel in channels) else [_ADMITTED]
    write.connection.execute(exemplars.update().where(*where).values(expires_at=0))


def remove(write: Write, ids: Iterable[str]) -> None:
    for chunk in rows.chunks(ids):
        gone = exemplars.delete().where(exemplars.c.id.in_(chunk))
        went = write.connection.execute(gone.returning(*exemplars.c["identity_id", "source"])).all()
        write.log("exemplars", chunk)
        identities.touch(write, (owner for owner, _ in went))
        pictures.choose_references(write, {owner for owner, source in went if source != "admitted"})


def keep_or_make_way(write: Write, vouched: ExemplarRecord) -> str | None:
    """The id of the exemplar that already holds a sample that an operator vouches for.

    One that was only admitted, or that lacks a channel which the pool has gained, is removed.
    """
    same = with_digest(write.connection, vouched.identity_id, vouched.digest)
    if same is None:
        return None
    if same.source != "admitted" and same.vectors.keys() >= vouched.vectors.keys():
        return same.id
    remove(write, [same.id])
    return None


def evict(write: Write, identity_id: str, keep: int) -> None:
    """Remove all but an identity's newest `keep` admitted exemplars."""
    # Sorted here: given ORDER BY, SQLite would walk the index of everyone's admissions.
    own = select(exemplars.c.created_at, exemplars.c.id, exemplars.c.source).where(
        exemplars.c.identity_id == identity_id
    )
    newest_first = sorted(map(tuple, write.connection.execute(own)), reverse=True)
    remove(write, [id for _, id, source in newest_first if source == "admitted"][keep:])
