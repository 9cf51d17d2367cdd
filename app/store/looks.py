"""What the site report reads: the evidence in decisions' events, and the verdicts on them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from app.store import rows, tallies
from app.store.events import EventFilter
from app.store.tables import events, exemplars


class Look(NamedTuple):
    """One decision. From `rarity` on, these are the fields of the contract's `Evidence`."""

    id: str
    at: float
    captured_at: float | None = None
    camera: str | None = None
    person: str | None = None
    """Whom its reply named."""
    rarity: float | None = None
    face_quality: float = 0.0
    face_width: int | None = None
    target_fpir: float | None = None
    visit_id: str | None = None
    named_visit: bool = False


class Ruled(NamedTuple):
    verdict: str
    event_id: str
    person: str
    """Who it was, or for a denial who it was not."""


def newest(
    connection: Connection, since: float, until: float, limit: int
) -> tuple[list[Look], float | None]:
    """Those among the last `limit` decisions of a period, oldest first.

    If the period has more, the time of the first that was read comes with them.
    """
    wanted, of = EventFilter(kind="identify", since=since, until=until), events.c
    # Nobody could be missed in a try, with nobody enrolled, or after their time had run out.
    is_void = (
        of.details["trial"].as_boolean()
        | (of.reason == "empty_gallery")
        | (of.details["note"].as_string() == "expired")
    )
    columns = *of["id", "at", "captured_at", "camera", "identity_id"], of.details["evidence"]
    query = select(*columns, is_void).where(*wanted.conditions()).order_by(of.sequence.desc())
    looks: list[Look] = []
    room, recorded, seen = limit, tallies.Period(since, until), tallies.Period(None, None)
    for stretch in tallies.stretches(connection, wanted.values, recorded, seen):
        within = query.where(of.sequence.between(stretch.first, stretch.last))
        for *facts, evidence, void in connection.execute(within.limit(room + 1)).all():
            if not room:
                return looks[::-1], facts[1]
            room -= 1
            if evidence and not void:
                looks.append(Look(*facts, *(evidence[name] for name in Look._fields[len(facts) :])))
    return looks[::-1], None


def verdicts(connection: Connection, since: float, limit: int) -> list[Ruled]:
    """Those of the last `limit` that have not been undone, oldest first."""
    of = events.c

    def last(kind: str) -> Sequence[Any]:
        query = select(*of["id", "reason", "identity_id", "details"])
        query = query.where(*EventFilter(kind=kind, since=since).conditions())
        return connection.execute(query.order_by(of.sequence.desc()).limit(limit)).all()

    undone = {details["verdict_id"] for *_, details in last("undo_verdict")}
    standing = [
        Ruled(verdict, details["event_id"], person)
        for id, verdict, person, details in last("review")
        if id not in undone
    ]
    return standing[::-1]


def last_enrolled(connection: Connection, ids: Iterable[str]) -> dict[str, float]:
    """When each of these people was last given a sample, other than by a verdict or by learning."""
    of = exemplars.c
    query = select(of.identity_id, func.max(of.created_at)).where(of.source == "enrolled")
    query = query.group_by(of.identity_id)
    return {
        id: at
        for chunk in rows.chunks(ids)
        for id, at in connection.execute(query.where(of.identity_id.in_(chunk))).all()
    }
