"""Every change to a visit, each with its message in the same transaction."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, select, union_all

from app.store import messages, rows
from app.store.records import VisitRecord
from app.store.tables import identities, visits
from dprime_client.contract.cameras import TrackReport
from dprime_client.contract.common import Reason, Verdict
from dprime_client.contract.visits import MessageType

# Made once, since making a statement takes longer than running it.
_OF_TRACK = visits.select().where(
    visits.c.track_id == bindparam("track_id"), visits.c.camera == bindparam("camera")
)
_OPEN_OR_ENDED_DURING = union_all(
    _OF_TRACK.where(visits.c.ended_at.is_(None)),
    _OF_TRACK.where(
        visits.c.ended_at >= bindparam("since"), visits.c.started_at <= bindparam("until")
    ),
)
_BY_ID = visits.select().where(visits.c.id == bindparam("visit"))
_UPDATE = visits.update().where(visits.c.id == bindparam("visit"))
_INSERT = visits.insert()
_PERSON = select(identities.c.id).where(identities.c.id == bindparam("person"))


@dataclass(frozen=True, kw_only=True)
class TrackedResult:
    """A result of a call that named its camera and track."""

    camera: str
    track_id: str
    key_id: str
    event_id: str
    at: float
    """By the service's clock."""
    seen_at: float
    reason: Reason
    is_look: bool
    matched: str | None
    """Whom it names at the call's own rate."""


class VisitBook:
    """It holds the visits' one lock until its transaction ends."""

    def __init__(self, connection: Connection, patience: float) -> None:
        """`patience` is how many seconds a visit outlasts its last call or report."""
        messages.lock(connection)
        self.connection, self._patience = connection, patience
        self.told: list[tuple[MessageType, VisitRecord]] = []

    def count(self, result: TrackedResult) -> VisitRecord:
        """Add a result to its visit."""
        visit, ended = self._find(result.camera, result.track_id, result.seen_at, result.seen_at)
        # A look may be overtaken by the report of its track's end.
        if overtaken := [each for each in ended if not self._has_lapsed(each, result.at)]:
            visit = overtaken[0]
        elif visit is not None and not visit.watched and self._has_lapsed(visit, result.at):
            self._end(visit, result.at)
            visit = None
        if visit is None:
            visit = self._open(
                result.camera, result.track_id, result.key_id, result.at, result.seen_at
            )
        _extend(visit, result.seen_at, result.seen_at, result.at)
        if visit.identified_at is None and (result.is_look or not visit.looks):
            visit.event_id = result.event_id
            visit.reason = "unknown_person" if result.matched else result.reason
        visit.looks += result.is_look
        self._save(visit)
        return visit

    def identify(self, id: str, result: TrackedResult) -> VisitRecord | None:
        """For a look that has passed at its share. None if the visit was erased since."""
        if (visit := self.get(id)) is None:
            return None
        # The person may have been erased since the search.
        if not visit.is_settled and self.connection.scalar(_PERSON, {"person": result.matched}):
            visit.identity_id, visit.identified_at = result.matched, result.seen_at
            visit.reason, visit.event_id = "match", result.event_id
            self._save(visit)
            self._tell("visit.identified", visit, result.at)
        return visit

    def report(self, key_id: str, camera: str, track: TrackReport, now: float) -> None:
        started_at, seen_at = track.started_at.timestamp(), track.seen_at.timestamp()
        visit, ended = self._find(camera, track.track_id, started_at, seen_at)
        if any(seen_at <= each.seen_at for each in ended):
            return  # a repeat
        if visit is not None and started_at > visit.seen_at + self._patience:
            self._end(visit, now)
            visit = None
        if visit is None and ended and track.ended:
            visit = ended[0]  # It lapsed while its watcher was cut off, and has had its message.
        visit = visit or self._open(camera, track.track_id, key_id, now, seen_at)
        _extend(visit, started_at, seen_at, now)
        visit.watched = True
        if track.ended and visit.ended_at is None:
            self._end(visit, now)
        else:
            self._save(visit)

    def end_lapsed(self, now: float) -> None:
        query = visits.select().where(*_lapsed(now, self._patience)).order_by(visits.c.touched_at)
        for visit in rows.records(self.connection, VisitRecord, query.limit(rows.CHUNK)):
            self._end(visit, now)

    def get(self, id: str) -> VisitRecord | None:
        row = self.connection.execute(_BY_ID, {"visit": id}).mappings().first()
        return None if row is None else VisitRecord(**row)

    def during(self, camera: str | None, track_id: str | None, at: float) -> VisitRecord | None:
        """The visit that a sighting was part of. `at` is by the service's clock."""
        query = _OF_TRACK.params(camera=camera, track_id=track_id).where(
            visits.c.created_at <= at, visits.c.touched_at >= at - self._patience
        )
        return rows.record(self.connection, VisitRecord, query.order_by(visits.c.created_at.desc()))

    def rule(
        self, visit: VisitRecord, verdict: Verdict | None, person: str | None, now: float
    ) -> None:
        """`person` is who it is by this verdict, or with None, who it was before one."""
        former_id, visit.identity_id, visit.verdict = visit.identity_id, person, verdict
        self._save(visit)
        if person != former_id:
            self._tell("visit.corrected", visit, now, former_id)

    def _find(
        self, camera: str, track_id: str, since: float, until: float
    ) -> tuple[VisitRecord | None, list[VisitRecord]]:
        """A track's open visit, and those that have ended and share a moment with this period."""
        values = {"camera": camera, "track_id": track_id, "since": since, "until": until}
        found = self.connection.execute(_OPEN_OR_ENDED_DURING, values).mappings()
        latest_first = sorted((VisitRecord(**row) for row in found), key=lambda v: -v.seen_at)
        ended = [visit for visit in latest_first if visit.ended_at is not None]
        return next((visit for visit in latest_first if visit.ended_at is None), None), ended

    def _has_lapsed(self, visit: VisitRecord, now: float) -> bool:
        return visit.touched_at < now - self._patience

    def _open(
        self, camera: str, track_id: str, key_id: str, now: float, seen_at: float
    ) -> VisitRecord:
        visit = VisitRecord(
            camera=camera,
            track_id=track_id,
            key_id=key_id,
            created_at=now,
            touched_at=now,
            started_at=seen_at,
            seen_at=seen_at,
        )
        self.connection.execute(_INSERT, vars(visit))
        return visit

    def _end(self, visit: VisitRecord, now: float) -> None:
        visit.ended_at = visit.seen_at
        self._save(visit)
        self._tell("visit.ended", visit, now)

    def _save(self, visit: VisitRecord) -> None:
        # SQLite rewrites the index of any column that is set, and checks the references to it.
        fixed = ("id", "camera", "track_id", "key_id", "created_at")
        values = {name: value for name, value in vars(visit).items() if name not in fixed}
        self.connection.execute(_UPDATE, values | {"visit": visit.id})

    def _tell(
        self, type: MessageType, visit: VisitRecord, at: float, former_id: str | None = None
    ) -> None:
        messages.append(self.connection, type, visit, at, former_id)
        self.told.append((type, visit))


def any_lapsed(connection: Connection, now: float, patience: float) -> bool:
    return rows.exists(connection, visits, *_lapsed(now, patience))


def _lapsed(now: float, patience: float) -> list[ColumnElement[bool]]:
    """Also those that a wrong clock has put far ahead, which would otherwise never end."""
    is_recent = visits.c.touched_at.between(now - patience, now + patience)
    return [visits.c.ended_at.is_(None), ~is_recent]


def _extend(visit: VisitRecord, started_at: float, seen_at: float, now: float) -> None:
    """Calls and reports arrive in any order."""
    visit.started_at, visit.seen_at = min(visit.started_at, started_at), max(visit.seen_at, seen_at)
    visit.touched_at = max(visit.touched_at, now)
    if visit.ended_at is not None:
        visit.ended_at = visit.seen_at
