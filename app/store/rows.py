"""Small helpers that every query module uses."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Executable, FromClause, Table, func, select

T = TypeVar("T")

CHUNK = 1_000
"""Rows or ids in one statement. Both databases limit a statement's parameters."""

GROUP = 50
"""Rows in one part of a stream or an export. Making them into a reply holds up other requests."""


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def records(connection: Connection, kind: type[T], query: Executable) -> list[T]:
    return [kind(**row) for row in connection.execute(query).mappings()]


def record(connection: Connection, kind: type[T], query: Executable) -> T | None:
    row = connection.execute(query).mappings().first()
    return None if row is None else kind(**row)


def count(connection: Connection, table: Table, *where: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*where)).scalar_one()


def exists(connection: Connection, table: Table, *where: ColumnElement[bool]) -> bool:
    return connection.scalar(select(1).select_from(table).where(*where).limit(1)) is not None


def insert(connection: Connection, table: Table, rows: Iterable[dict[str, Any]]) -> None:
    """Insert any number of rows, holding only a chunk of them at a time."""
    for chunk in chunks(rows):
        connection.execute(table.insert(), chunk)


def equal(table: FromClause, values: Mapping[str, Any]) -> list[ColumnElement[bool]]:
    """Conditions for the values that are given, and that name a column."""
    return [
        table.c[k] == value for k, value in values.items() if k in table.c and value is not None
    ]


def during(
    column: ColumnElement[float], since: float | None, until: float | None
) -> list[ColumnElement[bool]]:
    """Conditions for `since <= column < until`, where either end may be open."""
    start = [] if since is None else [column >= since]
    return start if until is None else [*start, column < until]
