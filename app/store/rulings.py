"""What each verdict did, for as long as it can be undone."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from app.store import rows
from app.store.log import Write
from app.store.records import RulingRecord
from app.store.tables import rulings


def get(connection: Connection, id: str) -> RulingRecord | None:
    return rows.record(connection, RulingRecord, rulings.select().where(rulings.c.id == id))


def latest(connection: Connection, visit_ids: Collection[str]) -> dict[str, str]:
    """The id of each visit's last ruling, where it has one."""
    query = select(rulings.c.visit_id, rulings.c.id).where(rulings.c.visit_id.in_(visit_ids))
    return {row.visit_id: row.id for row in connection.execute(query.order_by(rulings.c.position))}


def add(write: Write, ruling: RulingRecord) -> None:
    write.connection.execute(rulings.insert(), vars(ruling))


def remove(write: Write, id: str) -> None:
    write.connection.execute(rulings.delete().where(rulings.c.id == id))
