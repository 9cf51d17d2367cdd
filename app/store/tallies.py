"""How many events of each sort every block of the trail holds.

An index finds a filter's newest events quickly, but its exact total would still take a walk over
all of them. The tallies give that total, and say where in the trail a period or a page lies. The
sweep makes them, and whatever it has not reached is counted directly.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, func, literal, select

from app.store import rows
from app.store.log import advance_counter, read_counter, set_counter
from app.store.tables import events, tallies

BLOCK = 8_192
"""Sequence numbers. Stored tallies depend on it."""

SORTS = ("kind", "decision", "reason", "camera", "key_id")
"""Each has few values. People and tracks have many, but few events each."""

SEEN_AT = func.coalesce(events.c.captured_at, events.c.at)
"""By the camera's clock, where it gave the time."""


class Period(NamedTuple):
    since: float | None
    until: float | None


class Stretch(NamedTuple):
    """Of sequence numbers, with both ends."""

    first: int
    last: int
    events: int | None
    """None if they have to be counted."""


def stretches(
    connection: Connection, values: Mapping[str, str], recorded: Period, seen: Period
) -> Iterator[Stretch]:
    """Where events with these values may be in these periods, newest first."""
    tallied = read_counter(connection, "tallied") if values.keys() <= set(SORTS) else 0
    yield Stretch(tallied * BLOCK, read_counter(connection, "events"), None)
    if not tallied:
        return
    of = tallies.c
    where, spans = rows.equal(tallies, values), []
    for period, first, last in (
        (recorded, of.first_at, of.last_at),
        (seen, of.first_seen_at, of.last_seen_at),
    ):
        where += [*rows.during(last, period.since, None), *rows.during(first, None, period.until)]
        spans += rows.during(func.min(first), period.since, None)
        spans += rows.during(func.max(last), None, period.until)
    query = select(of.block, func.sum(of.events), *spans).where(*where)
    by_block = query.group_by(of.block).order_by(of.block.desc())
    for block, number, *is_within in connection.execute(by_block).all():
        yield Stretch(*_ends(block), number if all(is_within) else None)


def next_block(connection: Connection) -> int | None:
    """The first that is complete and has no tally."""
    untallied = events.c.sequence >= read_counter(connection, "tallied") * BLOCK
    first = connection.scalar(select(func.min(events.c.sequence)).where(untallied))
    if first is None or first // BLOCK == read_counter(connection, "events") // BLOCK:
        return None
    return first // BLOCK


def add_next(connection: Connection) -> None:
    _lock(connection)
    if (block := next_block(connection)) is None:
        return
    sort = [events.c[name] for name in SORTS]
    spans = [end(time) for time in (events.c.at, SEEN_AT) for end in (func.min, func.max)]
    counted = (
        select(literal(block, BigInteger), *sort, func.count(), *spans)
        .where(events.c.sequence.between(*_ends(block)))
        .group_by(*sort)
    )
    names = ["block", *SORTS, "events", "first_at", "last_at", "first_seen_at", "last_seen_at"]
    connection.execute(tallies.insert().from_select(names, counted))
    set_counter(connection, "tallied", block + 1)


def discount(connection: Connection, sequences: Iterable[int]) -> None:
    """Call it in the transaction that deletes these events."""
    _lock(connection)
    for block in {sequence // BLOCK for sequence in sequences}:
        has_events = rows.exists(connection, events, events.c.sequence.between(*_ends(block)))
        change = tallies.update().values(events=None) if has_events else tallies.delete()
        connection.execute(change.where(tallies.c.block == block))


def _ends(block: int) -> tuple[int, int]:
    return block * BLOCK, (block + 1) * BLOCK - 1


def _lock(connection: Connection) -> None:
    advance_counter(connection, "tallied", 0)
