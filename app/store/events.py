"""The audit trail.

Events are numbered from a locked counter of their own, so whoever has read number n has missed
nothing below it, whichever replicas wrote them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from app.store import keys, rows, tables
from app.store.log import Write, advance_counter, read_counter
from app.store.records import EventRecord
from app.store.tables import events, identities, revoked_keys
from dprime_client.contract.events import Event

# Names are joined in when events are read, so a rename or an erasure shows in old events too.
_KEY_NAME = func.coalesce(tables.keys.c.name, revoked_keys.c.name).label("key_name")
_NAMED = (
    select(events, identities.c.identity, identities.c.name, _KEY_NAME)
    .outerjoin(identities, identities.c.id == events.c.identity_id)
    .outerjoin(tables.keys, tables.keys.c.id == events.c.key_id)
    .outerjoin(revoked_keys, revoked_keys.c.id == events.c.key_id)
)


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    kind: str | None = None
    identity_id: str | None = None
    decision: str | None = None
    reason: str | None = None
    camera: str | None = None
    track_id: str | None = None
    key_id: str | None = None
    since: float | None = None
    until: float | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*rows.equal(events, vars(self)), *rows.during(events.c.at, self.since, self.until)]


def record(write: Write, *group: EventRecord) -> None:
    """Store a change's events in its own transaction, which fails if their key is revoked."""
    keys.refuse_revoked(write, {event.key_id for event in group if event.key_id})
    _insert(write.connection, group)


def append(connection: Connection, group: Sequence[EventRecord]) -> None:
    """Store those that are new, so sending again after a commit whose outcome was lost is safe."""
    advance_counter(connection, "events", 0)
    for chunk in rows.chunks(group):
        same = select(events.c.id).where(events.c.id.in_([event.id for event in chunk]))
        stored = set(connection.scalars(same))
        _insert(connection, [event for event in chunk if event.id not in stored])


def _insert(connection: Connection, group: Sequence[EventRecord]) -> None:
    last = advance_counter(connection, "events", len(group))
    numbered = (
        vars(event) | {"sequence": n, "details": event.details.model_dump()}
        for n, event in enumerate(group, start=last - len(group) + 1)
    )
    rows.insert(connection, events, numbered)


def last_sequence(connection: Connection) -> int:
    return read_counter(connection, "events")


def get(connection: Connection, id: str) -> Event | None:
    return rows.record(connection, Event, _NAMED.where(events.c.id == id))


def page(
    connection: Connection, wanted: EventFilter, limit: int | None, offset: int
) -> tuple[list[Event], int]:
    """Newest first."""
    query = _matching(wanted).order_by(events.c.sequence.desc()).limit(limit).offset(offset)
    total = rows.count(connection, events, *wanted.conditions())
    return rows.records(connection, Event, query), total


def after(connection: Connection, wanted: EventFilter, sequence: int) -> tuple[list[Event], int]:
    """The next events, oldest first, and the sequence number to go on from."""
    query = _matching(wanted).where(events.c.sequence > sequence).order_by(events.c.sequence)
    found = rows.records(connection, Event, query.limit(rows.CHUNK))
    return found, found[-1].sequence if len(found) == rows.CHUNK else last_sequence(connection)


def _matching(wanted: EventFilter) -> Select[Any]:
    return _NAMED.where(*wanted.conditions())
