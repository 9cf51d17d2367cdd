"""The audit trail.

Events are numbered from a locked counter of their own, so whoever has read number n has missed
nothing below it, whichever replicas wrote them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from app.store import keys, rows, tables, tallies
from app.store.log import Write, advance_counter, read_counter
from app.store.records import EventRecord
from app.store.tables import EVENT_FILTERS, events, identities, revoked_keys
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
    captured_since: float | None = None
    captured_until: float | None = None

    @cached_property
    def values(self) -> dict[str, str]:
        return {name: value for name in EVENT_FILTERS if (value := getattr(self, name)) is not None}

    def conditions(self) -> list[ColumnElement[bool]]:
        """Only the narrowest can use its index: the others are asked of an expression.

        SQLite has no statistics to choose by, and the index of times is in the wrong order.
        """
        equal = [
            (events.c[name] + "" if rank else events.c[name]) == value
            for rank, (name, value) in enumerate(self.values.items())
        ]
        return [
            *equal,
            *rows.during(events.c.at + 0, self.since, self.until),
            *rows.during(tallies.SEEN_AT, self.captured_since, self.captured_until),
        ]

    def matches(self, event: Event) -> bool:
        """For a stream, which has no period."""
        return all(getattr(event, name) == value for name, value in self.values.items())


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
    connection: Connection, wanted: EventFilter, limit: int, offset: int
) -> tuple[list[Event], int]:
    """Newest first, and their total."""
    total, skip, spanned = 0, offset, []
    recorded = tallies.Period(wanted.since, wanted.until)
    seen = tallies.Period(wanted.captured_since, wanted.captured_until)
    for stretch in tallies.stretches(connection, wanted.values, recorded, seen):
        if (number := stretch.events) is None:
            within = events.c.sequence.between(stretch.first, stretch.last)
            number = rows.count(connection, events, within, *wanted.conditions())
        if total + number <= offset:
            skip -= number
        elif number and total < offset + limit:
            spanned.append(stretch)
        total += number
    if not spanned:
        return [], total
    query = _between(wanted, spanned[-1].first, spanned[0].last).order_by(events.c.sequence.desc())
    return rows.records(connection, Event, query.limit(limit).offset(skip)), total


def after(connection: Connection, wanted: EventFilter, sequence: int) -> tuple[list[Event], int]:
    """The next events, oldest first, and the sequence number to go on from. It is never slow."""
    last = last_sequence(connection)
    first = connection.scalar(
        select(func.min(events.c.sequence)).where(events.c.sequence > sequence)
    )
    if first is None:
        return [], last
    last = min(last, first + tallies.BLOCK)
    query = _between(wanted, first, last).order_by(events.c.sequence)
    found = rows.records(connection, Event, query.limit(rows.GROUP))
    return found, found[-1].sequence if len(found) == rows.GROUP else last


def of_person(connection: Connection, id: str, before: int) -> tuple[list[Event], int | None]:
    """Some of their events, newest first, and the `before` of the next, if there may be more."""
    query = _between(EventFilter(identity_id=id), 0, before - 1).order_by(events.c.sequence.desc())
    found = rows.records(connection, Event, query.limit(rows.GROUP))
    return found, found[-1].sequence if len(found) == rows.GROUP else None


def _between(wanted: EventFilter, first: int, last: int) -> Select[Any]:
    return _NAMED.where(events.c.sequence.between(first, last), *wanted.conditions())
