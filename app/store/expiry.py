"""Rows that are simply deleted when their time is up."""

from sqlalchemy import ColumnElement, Connection, Table, select

from app.store import rows
from app.store.log import Write
from app.store.tables import cameras, denials, events, reviews, thumbnails, tracks, visits

AT_A_TIME = 10_000
"""Rows deleted from a table in one sweep, so that a backlog does not hold the write lock."""


def due(
    connection: Connection, now: float, oldest_event: float
) -> list[tuple[Table, ColumnElement[bool]]]:
    """The tables that have expired rows, each with the condition that picks them."""
    rules = [(t, t.c.expires_at <= now) for t in (thumbnails, reviews, denials, tracks, cameras)]
    rules.append((events, events.c.at < oldest_event))
    rules.append((visits, (visits.c.created_at < oldest_event) & visits.c.ended_at.is_not(None)))
    return [(table, rule) for table, rule in rules if rows.exists(connection, table, rule)]


def delete_due(write: Write, now: float, oldest_event: float) -> bool:
    """Return whether any pictures or vectors went."""
    found = due(write.connection, now, oldest_event)
    for table, rule in found:
        (key,) = table.primary_key
        expired = select(key).where(rule).limit(AT_A_TIME)
        write.connection.execute(table.delete().where(key.in_(expired)))
        if table is denials:
            write.log("denials")
    return any(table in (thumbnails, reviews, denials) for table, _ in found)
