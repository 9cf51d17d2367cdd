"""Reading visits. Names are joined in, so a rename shows in old visits too."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    RowMapping,
    bindparam,
    func,
    select,
    tuple_,
)

from app.store import rows
from app.store.names import found_by
from app.store.tables import identities, visits
from dprime_client.contract.common import Decided
from dprime_client.contract.visits import Visit

_NAMED = select(visits, identities.c.identity, identities.c.name).outerjoin(
    identities, identities.c.id == visits.c.identity_id
)
_NEWEST_FIRST = _NAMED.order_by(visits.c.started_at.desc(), visits.c.id.desc())
_LAST = _NEWEST_FIRST.where(visits.c.camera == bindparam("camera")).limit(1)


@dataclass(frozen=True, kw_only=True)
class VisitFilter:
    identity_id: str | None = None
    decision: Decided | None = None
    reason: str | None = None
    verdict: str | None = None
    camera: str | None = None
    track_id: str | None = None
    key_id: str | None = None
    since: float | None = None
    until: float | None = None
    q: str | None = None
    latest: bool = False

    def conditions(self) -> list[ColumnElement[bool]]:
        named = [found_by(self.q)] if self.q else []
        if self.latest:
            # One look into the index for each person, however many visits they have.
            own = visits.alias()
            last = select(own.c.id).where(own.c.identity_id == identities.c.id, *self._on(own))
            last = last.order_by(own.c.started_at.desc(), own.c.id.desc()).limit(1)
            each = select(last.correlate(identities).scalar_subquery()).select_from(identities)
            return [visits.c.id.in_(each.where(*named).correlate(None))]
        people = select(identities.c.id).where(*named).correlate(None)
        return [*self._on(visits), *([visits.c.identity_id.in_(people)] if named else [])]

    def _on(self, table: FromClause) -> list[ColumnElement[bool]]:
        return [
            *rows.equal(table, vars(self)),
            *decided(table.c.identity_id, self.decision),
            *rows.during(table.c.started_at, self.since, self.until),
        ]


def decided(person: ColumnElement[str], decision: Decided | None) -> list[ColumnElement[bool]]:
    if decision is None:
        return []
    return [person.is_not(None) if decision == "accept" else person.is_(None)]


def shown(facts: Mapping[Any, Any]) -> Visit:
    """From a visit's columns, and its person's `identity` and `name`."""
    return Visit(**facts, decision="reject" if facts["identity_id"] is None else "accept")


def get(connection: Connection, id: str) -> Visit | None:
    row = connection.execute(_NAMED.where(visits.c.id == id)).mappings().first()
    return None if row is None else shown(row)


def get_each(connection: Connection, ids: Iterable[str]) -> dict[str, Visit]:
    """`get`, for as many as one statement takes. Those that are gone are left out."""
    found = connection.execute(_NAMED.where(visits.c.id.in_(list(ids)))).mappings()
    return {row["id"]: shown(row) for row in found}


def page(
    connection: Connection, wanted: VisitFilter, limit: int, offset: int
) -> tuple[list[Visit], int]:
    """Newest first."""
    query = _NEWEST_FIRST.where(*wanted.conditions()).limit(limit).offset(offset)
    found = [shown(row) for row in connection.execute(query).mappings()]
    return found, rows.count(connection, visits, *wanted.conditions())


def counts(
    connection: Connection, wanted: VisitFilter, since: float, step: float
) -> dict[int, tuple[int, int]]:
    """How many were accepted and rejected, by the number of whole steps after `since`."""
    number = func.floor((visits.c.started_at - since) / step).label("number")
    query = select(number, func.count(visits.c.identity_id), func.count())
    found = connection.execute(query.where(*wanted.conditions()).group_by("number"))
    return {int(number): (named, every - named) for number, named, every in found}


def of_person(
    connection: Connection, id: str, before: tuple[float, str] | None
) -> tuple[list[Visit], tuple[float, str] | None]:
    """Some of their visits, newest first, and the `before` of the next, if there may be more."""
    query = _NEWEST_FIRST.where(visits.c.identity_id == id).limit(rows.GROUP)
    if before is not None:
        query = query.where(tuple_(visits.c.started_at, visits.c.id) < before)
    found = connection.execute(query).mappings().all()
    is_full = len(found) == rows.GROUP
    return list(map(shown, found)), (found[-1]["started_at"], found[-1]["id"]) if is_full else None


def last_at(connection: Connection, cameras: Iterable[str]) -> dict[str, Visit]:
    return {row["camera"]: shown(row) for row in _last_rows(connection, cameras)}


def unwatched(connection: Connection, cameras: Iterable[str]) -> set[str]:
    """Those whose last visit came from calls to /identify alone."""
    return {row["camera"] for row in _last_rows(connection, cameras) if not row["watched"]}


def _last_rows(connection: Connection, cameras: Iterable[str]) -> Iterator[RowMapping]:
    for camera in cameras:
        yield from connection.execute(_LAST, {"camera": camera}).mappings().all()
