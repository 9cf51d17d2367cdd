"""Rows that are simply deleted when their time is up."""

from sqlalchemy import ColumnElement, Connection, Table, select

from app.store import messages, pictures, rows, tallies
from app.store.log import Write
from app.store.tables import (
    cameras,
    crops,
    denials,
    events,
    held,
    outputs,
    reviews,
    revoked_keys,
    rulings,
    thumbnails,
    tracks,
    visits,
)

AT_A_TIME = 2_000
"""Rows deleted from a table in one sweep, so that a backlog does not hold the write lock."""


def due(
    connection: Connection, now: float, oldest_event: float, oldest_crop: float = 0
) -> list[tuple[Table, ColumnElement[bool]]]:
    """The tables that have expired rows, each with the condition that picks them."""
    dated = (reviews, denials, held, rulings, tracks, cameras, outputs)
    rules = [(table, table.c.expires_at <= now) for table in dated]
    rules.append((crops, (crops.c.expires_at <= now) | (crops.c.created_at <= oldest_crop)))
    rules.append((thumbnails, pictures.expired(now)))
    rules.append((events, _old_events(connection, oldest_event, now)))
    rules.append((revoked_keys, _unmentioned_keys(oldest_event)))
    rules.append((visits, (visits.c.created_at < oldest_event) & visits.c.ended_at.is_not(None)))
    return [(table, rule) for table, rule in rules if rows.exists(connection, table, rule)]


def delete_due(write: Write, now: float, oldest_event: float, oldest_crop: float = 0) -> bool:
    """Return whether any pictures or vectors went."""
    found = due(write.connection, now, oldest_event, oldest_crop)
    if any(table in (held, crops) for table, _ in found):
        messages.lock(write.connection)  # Whoever stores a match deletes from those tables too.
    for table, rule in found:
        (key,) = table.primary_key
        expired = select(key).where(rule).limit(AT_A_TIME)
        gone = write.connection.scalars(table.delete().where(key.in_(expired)).returning(key)).all()
        if table is events:
            tallies.discount(write.connection, gone)
        if table is denials:
            write.log("denials")
    return any(table in (thumbnails, reviews, denials, held, rulings, crops) for table, _ in found)


def _old_events(connection: Connection, oldest: float, now: float) -> ColumnElement[bool]:
    """One that follows a recent event is recent too, whatever a clock that was behind said."""
    recent = select(events.c.sequence).where(events.c.at.between(oldest, now))
    first = connection.scalar(recent.order_by(events.c.at).limit(1))
    is_old = events.c.at < oldest
    return is_old if first is None else is_old & (events.c.sequence + 0 < first)


def _unmentioned_keys(oldest: float) -> ColumnElement[bool]:
    mentions = select(events.c.sequence).where(events.c.key_id == revoked_keys.c.id)
    return (revoked_keys.c.revoked_at < oldest) & ~mentions.exists()
