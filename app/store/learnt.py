"""Finding the exemplars that enrichment admitted."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, func, literal_column, select

from app.store import rows
from app.store.records import ExemplarRecord
from app.store.tables import exemplars


@dataclass(frozen=True, kw_only=True)
class LearntFilter:
    identity_id: str | None = None
    since: float | None = None
    until: float | None = None
    captured_since: float | None = None
    captured_until: float | None = None

    def conditions(self, table: Table = exemplars) -> list[ColumnElement[bool]]:
        """Kept crops have the same columns."""
        seen_at = func.coalesce(table.c.captured_at, table.c.created_at)
        return [
            # As a literal, so that a prepared statement can use the partial index.
            table.c.source == literal_column("'admitted'"),
            *rows.equal(table, {"identity_id": self.identity_id}),
            *rows.during(table.c.created_at, self.since, self.until),
            *rows.during(seen_at, self.captured_since, self.captured_until),
        ]


def page(
    connection: Connection, wanted: LearntFilter, limit: int, offset: int
) -> tuple[list[ExemplarRecord], int]:
    """The last admitted first, and their total."""
    where = wanted.conditions()
    query = exemplars.select().where(*where).order_by(exemplars.c.created_at.desc(), exemplars.c.id)
    found = rows.records(connection, ExemplarRecord, query.limit(limit).offset(offset))
    return found, rows.count(connection, exemplars, *where)


def ids(connection: Connection, wanted: LearntFilter) -> list[str]:
    return list(connection.scalars(select(exemplars.c.id).where(*wanted.conditions())))
