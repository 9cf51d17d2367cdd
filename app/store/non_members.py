"""Samples of people who are known not to be enrolled. They calibrate the threshold."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from app.store import rows
from app.store.log import Write
from app.store.records import SightingRecord
from app.store.tables import non_members


def every(connection: Connection) -> list[SightingRecord]:
    return rows.records(connection, SightingRecord, non_members.select().order_by(non_members.c.id))


def page(connection: Connection, limit: int, offset: int) -> list[SightingRecord]:
    """Newest first."""
    query = non_members.select().order_by(non_members.c.created_at.desc(), non_members.c.id)
    return rows.records(connection, SightingRecord, query.limit(limit).offset(offset))


def counts(connection: Connection) -> dict[str, int]:
    """By modality."""
    query = select(non_members.c.modality, func.count()).group_by(non_members.c.modality)
    return {"rgb": 0, "infrared": 0} | {name: n for name, n in connection.execute(query)}  # noqa: C416


def digests(connection: Connection) -> set[str]:
    return set(connection.scalars(select(non_members.c.digest)))


def add(write: Write, added: Sequence[SightingRecord]) -> None:
    if added:
        rows.insert(write.connection, non_members, map(vars, added))
        write.log("non_members")


def remove(write: Write, id: str | None = None) -> int:
    """One sample, or with no id all of them. Returns how many went."""
    write.log("non_members")
    which = [] if id is None else [non_members.c.id == id]
    return write.connection.execute(non_members.delete().where(*which)).rowcount
