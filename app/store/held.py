"""Sightings that are kept for a short time, and never searched.

A match is held so that an operator can correct it. Whatever a verdict takes out of the queue or the
gallery is held under its ruling, so that undoing it can put that back.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from app.store import channels, identities, messages, rows
from app.store.log import Write
from app.store.records import HeldRecord
from app.store.tables import held, reviews
from models.pool import Channel

_SURPLUS = held.delete().where(
    held.c.id.in_(
        select(held.c.id)
        .where(held.c.identity_id == bindparam("person"), held.c.ruling_id.is_(None))
        .order_by(held.c.created_at.desc())
        .offset(bindparam("keep"))
    )
)


@dataclass(frozen=True)
class Matches:
    """Stores them some time after their decision, and without the gallery's lock."""

    pool: Sequence[Channel]
    per_person: int
    crops_per_person: int

    def add(self, connection: Connection, matches: Sequence[HeldRecord]) -> None:
        """Safe to repeat. One whose person or whose models have gone meanwhile is left out."""
        messages.lock(connection)
        stored = channels.by_name(connection)
        if not all(c.name in stored and channels.same_model(c, stored[c.name]) for c in self.pool):
            return
        people = identities.labels(connection, {match.identity_id for match in matches})
        for chunk in rows.chunks(match for match in matches if match.identity_id in people):
            same = select(held.c.id).where(held.c.id.in_([match.id for match in chunk]))
            known = set(connection.scalars(same))
            rows.insert(connection, held, (vars(each) for each in chunk if each.id not in known))
        if people:
            connection.execute(_SURPLUS, [{"person": id, "keep": self.per_person} for id in people])


def add(write: Write, taken: Iterable[HeldRecord]) -> None:
    rows.insert(write.connection, held, map(vars, taken))


def open_match(connection: Connection, event_id: str, now: float) -> HeldRecord | None:
    """The one from this decision, unless it has had its verdict."""
    query = held.select().where(
        held.c.event_id == event_id, held.c.ruling_id.is_(None), held.c.expires_at > now
    )
    return rows.record(connection, HeldRecord, query)


def of_identity(connection: Connection, identity_id: str) -> list[HeldRecord]:
    query = held.select().where(held.c.identity_id == identity_id).order_by(held.c.created_at)
    return rows.records(connection, HeldRecord, query)


def put_under(write: Write, ruling_id: str, event_ids: Collection[str | None]) -> None:
    """The open matches from these decisions."""
    which = held.c.event_id.in_(event_ids), held.c.ruling_id.is_(None)
    write.connection.execute(held.update().where(*which).values(ruling_id=ruling_id))


def release(write: Write, ruling_id: str) -> list[HeldRecord]:
    """Its matches are open again. The rest are returned, and go when the ruling does."""
    own = held.c.ruling_id == ruling_id
    reopen = held.update().where(own, held.c.origin == "match").values(ruling_id=None)
    write.connection.execute(reopen)
    return rows.records(write.connection, HeldRecord, held.select().where(own))


def pictured(connection: Connection, event_ids: Collection[str | None], now: float) -> set[str]:
    """Those of these decisions whose picture is held, or waits for review."""
    return {
        event_id
        for table in (held, reviews)
        for event_id in connection.scalars(
            select(table.c.event_id).where(
                table.c.event_id.in_(event_ids),
                table.c.expires_at > now,
                table.c.thumbnail.is_not(None),
            )
        )
    }


def picture(connection: Connection, event_id: str | None, now: float) -> bytes | None:
    for table in (held, reviews):
        own = table.c.event_id == event_id, table.c.expires_at > now
        if jpeg := connection.scalar(select(table.c.thumbnail).where(*own)):
            return jpeg
    return None
