"""Doubtful sightings that wait for an operator, their verdicts, and what each track has given."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, select

from app.store import identities, rows
from app.store.log import Write
from app.store.records import DenialRecord, ReviewRecord
from app.store.tables import denials, reviews, tracks

_NEWEST_FIRST = (reviews.c.created_at.desc(), reviews.c.id)


def _open(now: float, identity_id: str | None = None) -> list[ColumnElement[bool]]:
    owner = [] if identity_id is None else [reviews.c.identity_id == identity_id]
    return [reviews.c.expires_at > now, *owner]


def get(connection: Connection, id: str, now: float) -> ReviewRecord | None:
    query = reviews.select().where(reviews.c.id == id, *_open(now))
    return rows.record(connection, ReviewRecord, query)


def of_event(connection: Connection, event_id: str, now: float) -> ReviewRecord | None:
    query = reviews.select().where(reviews.c.event_id == event_id, *_open(now))
    return rows.record(connection, ReviewRecord, query)


def waiting(
    connection: Connection,
    now: float,
    identity_id: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[ReviewRecord]:
    """Newest first."""
    query = reviews.select().where(*_open(now, identity_id)).order_by(*_NEWEST_FIRST)
    return rows.records(connection, ReviewRecord, query.limit(limit).offset(offset))


def count(connection: Connection, now: float, identity_id: str | None = None) -> int:
    return rows.count(connection, reviews, *_open(now, identity_id))


def add(write: Write, review: ReviewRecord, *, per_identity: int, in_all: int) -> None:
    """Queue a sighting. The oldest make way when the person's share or the queue is full."""
    write.connection.execute(reviews.insert(), vars(review))
    newest = select(reviews.c.id).order_by(reviews.c.created_at.desc())
    own = newest.where(reviews.c.identity_id == review.identity_id)
    for surplus in (own.offset(per_identity), newest.offset(in_all)):
        write.connection.execute(reviews.delete().where(reviews.c.id.in_(surplus)))


def put_back(write: Write, review: ReviewRecord) -> None:
    write.connection.execute(reviews.insert(), vars(review))


def remove(write: Write, id: str) -> None:
    write.connection.execute(reviews.delete().where(reviews.c.id == id))


def add_denial(write: Write, denial: DenialRecord) -> None:
    write.connection.execute(denials.insert(), vars(denial))
    write.log("denials")
    identities.touch(write, [denial.identity_id])


def remove_denials(write: Write, ids: Collection[str], identity_id: str) -> None:
    write.connection.execute(denials.delete().where(denials.c.id.in_(ids)))
    write.log("denials")
    identities.touch(write, [identity_id])


def every_denial(connection: Connection, identity_id: str | None = None) -> list[DenialRecord]:
    owner = [] if identity_id is None else [denials.c.identity_id == identity_id]
    query = denials.select().where(*owner).order_by(denials.c.id)
    return rows.records(connection, DenialRecord, query)


def is_claimed(connection: Connection, claim: str, now: float) -> bool:
    """Whether a track has already given what `claim` stands for."""
    return rows.exists(connection, tracks, tracks.c.claim == claim, tracks.c.expires_at > now)


def add_claim(write: Write, claim: str, expires_at: float) -> None:
    write.connection.execute(tracks.delete().where(tracks.c.claim == claim))
    write.connection.execute(tracks.insert(), {"claim": claim, "expires_at": expires_at})
