"""People: who they are, and everything that goes when they are erased."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, or_, select

from app.store import epochs, messages, pictures, rows, tables
from app.store.log import Write
from app.store.names import fold, found_by
from app.store.records import IdentityRecord, digest_of
from app.store.tables import denials, events, exemplars, identities, reviews
from models.errors import Conflict, NotFound

_RECORDS = select(*(c for c in identities.c if c.name not in ("digest", "search", "revision")))


class Label(NamedTuple):
    identity: str
    name: str | None


def _is(identity: str) -> ColumnElement[bool]:
    return identities.c.digest == digest_of(identity.encode())


def to_row(person: IdentityRecord, revision: int) -> dict[str, Any]:
    digest = digest_of(person.identity.encode())
    search = fold(f"{person.identity}\n{person.name or ''}")
    return vars(person) | {"digest": digest, "search": search, "revision": revision}


def get(connection: Connection, id: str) -> IdentityRecord | None:
    return rows.record(connection, IdentityRecord, _RECORDS.where(identities.c.id == id))


def require(connection: Connection, id: str) -> IdentityRecord:
    if (person := get(connection, id)) is None:
        raise NotFound("identity", "Use the `id` from GET /identities, not the person's name.")
    return person


def find(connection: Connection, identity: str) -> IdentityRecord | None:
    """Look a person up by the operator's key for them."""
    query = _RECORDS.where(_is(identity))
    return rows.record(connection, IdentityRecord, query)


def find_in_any_case(connection: Connection, identity: str) -> IdentityRecord | None:
    """The exact spelling comes first. No index may hold names, so any other costs a scan."""
    if person := find(connection, identity):
        return person
    alike = identities.c.search.startswith(fold(f"{identity}\n"), autoescape=True)
    people = rows.records(connection, IdentityRecord, _RECORDS.where(alike))
    # Folding is for searches, and goes beyond case: it makes one of ß and ss.
    same = [person for person in people if person.identity.lower() == identity.lower()]
    if len(same) > 1:
        advice = "Several people's identities differ from this one only in case. Spell it exactly."
        raise Conflict("ambiguous_identity", advice)
    return same[0] if same else None


def find_each(connection: Connection, wanted: Sequence[str]) -> dict[str, IdentityRecord]:
    """`find`, for as many as one statement takes. Those who do not exist are left out."""
    query = _RECORDS.where(identities.c.digest.in_([digest_of(key.encode()) for key in wanted]))
    return {person.identity: person for person in rows.records(connection, IdentityRecord, query)}


def every(connection: Connection) -> list[IdentityRecord]:
    return rows.records(connection, IdentityRecord, _RECORDS.order_by(identities.c.id))


def page(
    connection: Connection, *, search: str | None, identity: str | None, limit: int, offset: int
) -> tuple[list[IdentityRecord], int]:
    where = []
    if search:
        where.append(found_by(search))
    if identity is not None:
        where.append(_is(identity))
    query = _RECORDS.where(*where).order_by(identities.c.identity).limit(limit).offset(offset)
    total = rows.count(connection, identities, *where)
    return rows.records(connection, IdentityRecord, query), total


def labels(connection: Connection, ids: Iterable[str] | None = None) -> dict[str, Label]:
    """The key and name of each of `ids` that exists, or of everyone."""
    query = select(identities.c.id, identities.c.identity, identities.c.name)
    return {id: Label(key, name) for id, key, name in _of(connection, query, ids)}


def expiries(connection: Connection, ids: Iterable[str] | None = None) -> dict[str, float]:
    """When each of `ids`, or everyone, is to be erased, if ever."""
    query = select(identities.c.id, identities.c.expires_at)
    dated = query.where(identities.c.expires_at.is_not(None))
    return {row.id: row.expires_at for row in _of(connection, dated, ids)}


def _of(connection: Connection, query: Select[Any], ids: Iterable[str] | None) -> Iterator[Any]:
    if ids is None:
        yield from connection.execute(query)
    for chunk in rows.chunks(ids or ()):
        yield from connection.execute(query.where(identities.c.id.in_(chunk)))


def expired(connection: Connection, now: float) -> list[str]:
    due = select(identities.c.id).where(identities.c.expires_at <= now)
    return list(connection.scalars(due.limit(rows.CHUNK)))


def revision(connection: Connection, id: str) -> int | None:
    """The log position at which this person's evidence last changed, or None if they are gone."""
    return connection.scalar(select(identities.c.revision).where(identities.c.id == id))


def touch(write: Write, ids: Iterable[str]) -> None:
    for chunk in rows.chunks(set(ids)):
        write.connection.execute(
            identities.update().where(identities.c.id.in_(chunk)).values(revision=write.position)
        )


def add(write: Write, *people: IdentityRecord) -> None:
    rows.insert(write.connection, identities, (to_row(each, write.position) for each in people))
    write.log("identities", (person.id for person in people))


def update(write: Write, person: IdentityRecord) -> None:
    values = to_row(person, write.position)
    del values["id"]
    write.connection.execute(identities.update().where(identities.c.id == person.id), values)
    write.log("identities", [person.id])


def erase(write: Write, id: str) -> bool:
    """Delete a person, all that refers to them, and the epoch that was fitted with them."""
    connection = write.connection
    messages.lock(connection)
    owned = list(connection.scalars(select(exemplars.c.id).where(exemplars.c.identity_id == id)))
    if rows.exists(
        connection, denials, or_(denials.c.identity_id == id, denials.c.subject_id == id)
    ):
        write.log("denials")
    if not connection.execute(identities.delete().where(identities.c.id == id)).rowcount:
        return False
    write.log("identities", [id])
    write.log("exemplars", owned)
    epochs.discard(write)
    return True


def merge(write: Write, kept: str, other: str) -> None:
    """Give all of `other`'s records to `kept`, then erase `other`."""
    execute = write.connection.execute
    messages.lock(write.connection)
    known = select(exemplars.c.digest).where(exemplars.c.identity_id == kept)
    moved = execute(
        exemplars.update()
        .where(exemplars.c.identity_id == other, exemplars.c.digest.not_in(known))
        .values(identity_id=kept)
        .returning(exemplars.c.id)
    )
    write.log("exemplars", moved.scalars())
    for column in (
        reviews.c.identity_id,
        denials.c.identity_id,
        denials.c.subject_id,
        events.c.identity_id,
        tables.visits.c.identity_id,
        tables.messages.c.identity_id,
        tables.messages.c.former_id,
        tables.held.c.identity_id,
        tables.crops.c.identity_id,
        *tables.rulings.c["identity_id", "subject_id", "former_id"],
    ):
        execute(column.table.update().where(column == other).values({column: kept}))
    # A verdict that told the two apart would now deny a person their own sighting.
    execute(denials.delete().where(denials.c.identity_id == kept, denials.c.subject_id == kept))
    write.log("denials")
    touch(write, [kept])
    pictures.choose_references(write, [kept])
    erase(write, other)
