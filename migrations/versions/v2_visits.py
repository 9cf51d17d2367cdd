"""Visits, their messages, and the cameras that watchers report."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(k, kind, nullable=False, autoincrement=False) for k, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _reference(table: str, column: str, target: str, then: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=name, ondelete=then)


def _index(table: str, *columns: str, where: str | None = None) -> None:
    condition = sa.text(where) if where else None
    name = f"ix_{table}_{columns[0]}"
    op.create_index(name, table, list(columns), sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    _visits()
    _messages()
    _cameras()


def _visits() -> None:
    op.create_table(
        "visits",
        *_required(id=sa.Text, camera=sa.Text, track_id=sa.Text, key_id=sa.Text),
        *_required(created_at=sa.Double, touched_at=sa.Double, watched=sa.Boolean),
        *_required(started_at=sa.Double, seen_at=sa.Double, looks=sa.Integer),
        *_optional(ended_at=sa.Double, identified_at=sa.Double, identity_id=sa.Text),
        *_optional(reason=sa.Text, event_id=sa.Text, verdict=sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_visits"),
        _reference("visits", "identity_id", "identities", "CASCADE"),
    )
    _index("visits", "created_at")
    _index("visits", "started_at", "id")
    _index("visits", "camera", "started_at", "id")
    _index("visits", "track_id", "camera", "ended_at")
    _index("visits", "identity_id", "started_at", "id", where="identity_id IS NOT NULL")
    _index("visits", "touched_at", where="ended_at IS NULL")


def _messages() -> None:
    op.create_table(
        "messages",
        *_required(sequence=SERIAL, id=sa.Text, at=sa.Double, type=sa.Text, visit_id=sa.Text),
        *_optional(identity_id=sa.Text, former_id=sa.Text),
        *_required(facts=sa.JSON),
        sa.PrimaryKeyConstraint("sequence", name="pk_messages"),
        _reference("messages", "visit_id", "visits", "CASCADE"),
        _reference("messages", "identity_id", "identities", "CASCADE"),
        _reference("messages", "former_id", "identities", "SET NULL"),
    )
    _index("messages", "visit_id")
    _index("messages", "identity_id", where="identity_id IS NOT NULL")
    _index("messages", "former_id", where="former_id IS NOT NULL")
    op.execute("INSERT INTO counters VALUES ('messages', 0)")


def _cameras() -> None:
    op.create_table(
        "cameras",
        *_required(name=sa.Text, state=sa.Text, modality=sa.Text),
        *_required(fps=sa.Double, looks_per_second=sa.Double),
        *_required(frames=sa.BigInteger, dropped_frames=sa.BigInteger),
        *_required(state_since=sa.Double, reported_at=sa.Double, expires_at=sa.Double),
        *_optional(problem=sa.Text, width=sa.Integer, height=sa.Integer),
        sa.PrimaryKeyConstraint("name", name="pk_cameras"),
    )
