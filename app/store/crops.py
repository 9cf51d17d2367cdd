"""Whole-body crops that a site has opted to keep, to train its own STFER on.

They outlive the exemplars of the same sightings, which make way for newer ones within days.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date

from sqlalchemy import ColumnElement, Connection, func, or_, select

from app.store import identities, messages, rows
from app.store.learnt import LearntFilter
from app.store.log import Write
from app.store.records import CropRecord
from app.store.tables import crops, exemplars

_NAMED = crops.c.source != "waiting"
_SEEN_AT = func.coalesce(crops.c.captured_at, crops.c.created_at)


def add(connection: Connection, added: Sequence[CropRecord], per_person: int) -> None:
    """Safe to repeat. Those of somebody who has been erased meanwhile are left out."""
    if not added:
        return
    messages.lock(connection)  # An erasure takes this lock too.
    people = identities.labels(connection, {crop.identity_id for crop in added})
    for chunk in rows.chunks(crop for crop in added if crop.identity_id in people):
        same = select(crops.c.id).where(crops.c.id.in_([crop.id for crop in chunk]))
        known = set(connection.scalars(same))
        rows.insert(connection, crops, (vars(crop) for crop in chunk if crop.id not in known))
    for identity_id in people:
        thin(connection, identity_id, per_person)


def thin(connection: Connection, identity_id: str, keep: int) -> None:
    """The fullest day gives up its oldest, since many days teach more than one busy day does.

    Crops that wait for a verdict are counted apart, so that they cannot push the others out.
    """
    own = select(crops.c.id, _NAMED, _SEEN_AT).where(crops.c.identity_id == identity_id)
    found = connection.execute(own.order_by(_SEEN_AT, crops.c.id)).all()
    surplus = []
    for wanted in (True, False):
        days = defaultdict(list)
        for id, is_named, seen_at in found:
            if is_named == wanted:
                days[day_of(seen_at)].append(id)
        for _ in range(sum(map(len, days.values())) - keep):
            surplus.append(max(days.values(), key=len).pop(0))
    for chunk in rows.chunks(surplus):
        connection.execute(crops.delete().where(crops.c.id.in_(chunk)))


def day_of(seen_at: float) -> date:
    """By this machine's time zone."""
    return date.fromtimestamp(seen_at)


def count(connection: Connection) -> int:
    return rows.count(connection, crops, _NAMED)


def named(connection: Connection) -> Iterator[CropRecord]:
    """Stream those of sure and confirmed sightings, oldest first."""
    query = crops.select().where(_NAMED).order_by(_SEEN_AT, crops.c.id)
    for row in connection.execute(query.execution_options(yield_per=rows.CHUNK)):
        yield CropRecord(**row._mapping)


def of_identity(connection: Connection, identity_id: str) -> list[CropRecord]:
    query = crops.select().where(crops.c.identity_id == identity_id).order_by(_SEEN_AT, crops.c.id)
    return rows.records(connection, CropRecord, query)


def exemplars_with(connection: Connection) -> set[str]:
    """The exemplars whose sightings have crops."""
    own = (crops.c.event_id == exemplars.c.event_id) & _NAMED
    return set(connection.scalars(select(exemplars.c.id).join(crops, own)))


def of_exemplar(connection: Connection, exemplar_id: str) -> list[CropRecord]:
    query = crops.select().where(_of_exemplars([exemplar_id]), _NAMED).order_by(crops.c.id)
    return rows.records(connection, CropRecord, query)


def confirm(write: Write, event_id: str, person: str, verdict_id: str, per_person: int) -> None:
    """An operator has said who this decision's crops show."""
    messages.lock(write.connection)
    ruled = {"identity_id": person, "source": "confirmed", "expires_at": None}
    # Those that were sure of the same person stay if the verdict is undone.
    is_news = or_(~_NAMED, crops.c.identity_id != person)
    which = crops.update().where(crops.c.event_id == event_id, is_news)
    write.connection.execute(which.values(**ruled, verdict_id=verdict_id))
    thin(write.connection, person, per_person)


def deny(write: Write, person: str, event_ids: Collection[str | None], visit: str | None) -> None:
    """These decisions, and this visit, were not this person."""
    seen = [crops.c.event_id.in_(event_ids), *rows.equal(crops, {"visit_id": visit})]
    _delete(write, crops.c.identity_id == person, or_(*seen))


def undo_verdict(write: Write, person: str | None, verdict_id: str) -> None:
    _delete(write, crops.c.identity_id == person, crops.c.verdict_id == verdict_id)


def undo_admissions(write: Write, wanted: LearntFilter) -> None:
    _delete(write, *wanted.conditions(crops))


def remove_with(write: Write, exemplar_ids: Sequence[str]) -> None:
    """Before an operator removes these exemplars."""
    for chunk in rows.chunks(exemplar_ids):
        _delete(write, _of_exemplars(chunk))


def _of_exemplars(ids: Sequence[str]) -> ColumnElement[bool]:
    return crops.c.event_id.in_(select(exemplars.c.event_id).where(exemplars.c.id.in_(ids)))


def _delete(write: Write, *where: ColumnElement[bool]) -> None:
    messages.lock(write.connection)  # Waiting crops are stored under this lock alone.
    write.connection.execute(crops.delete().where(*where))
