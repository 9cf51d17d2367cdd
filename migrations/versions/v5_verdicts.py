"""Verdicts that can be undone, reference pictures, and searches by plain name or capture time."""

import re
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

from migrations.versions.v1_first_schema import _optional, _required, _spacer

revision = "5"
down_revision = "4"


def upgrade() -> None:
    _rulings()
    _held()
    _references()
    _search()
    _tallies()


def _refers(table: str, column: str, target: str, then: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=name, ondelete=then)


def _index(table: str, *columns: str, where: str | None = None) -> None:
    condition = sa.text(where) if where else None
    options: dict[str, Any] = {"sqlite_where": condition, "postgresql_where": condition}
    op.create_index(f"ix_{table}_{columns[0]}", table, list(columns), **options)


def _rulings() -> None:
    op.create_table(
        "rulings",
        *_required(id=sa.Text, identity_id=sa.Text, denial_ids=sa.JSON, position=sa.BigInteger),
        *_required(expires_at=sa.Double),
        *_optional(subject_id=sa.Text, exemplar_id=sa.Text, visit_id=sa.Text),
        *_optional(former_id=sa.Text, former_verdict=sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_rulings"),
        _refers("rulings", "identity_id", "identities", "CASCADE"),
        _refers("rulings", "subject_id", "identities", "CASCADE"),
        _refers("rulings", "visit_id", "visits", "SET NULL"),
        _refers("rulings", "former_id", "identities", "SET NULL"),
    )
    for column in ("identity_id", "subject_id", "visit_id", "former_id", "expires_at"):
        _index("rulings", column)


def _held() -> None:
    op.create_table(
        "held",
        *_required(id=sa.Text, identity_id=sa.Text, event_id=sa.Text, origin=sa.Text),
        *_required(facts=sa.JSON, digest=sa.Text, modality=sa.Text, quality=sa.JSON),
        *_required(created_at=sa.Double, expires_at=sa.Double),
        *_optional(ruling_id=sa.Text, camera=sa.Text, track_id=sa.Text, captured_at=sa.Double),
        *_spacer(),
        *_required(vectors=sa.LargeBinary),
        *_optional(thumbnail=sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_held"),
        _refers("held", "identity_id", "identities", "CASCADE"),
        _refers("held", "ruling_id", "rulings", "CASCADE"),
    )
    _index("held", "identity_id", "created_at")
    _index("held", "event_id")
    _index("held", "expires_at")
    _index("held", "ruling_id", where="ruling_id IS NOT NULL")


def _references() -> None:
    column = sa.Column("is_reference", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("thumbnails", column)
    op.drop_index("ix_thumbnails_expires_at", "thumbnails")
    op.execute(
        """UPDATE thumbnails SET is_reference = TRUE WHERE exemplar_id IN (
            SELECT id FROM (
                SELECT id, row_number() OVER (
                    PARTITION BY identity_id ORDER BY source = 'enrolled' DESC, created_at DESC, id
                ) AS place
                FROM exemplars JOIN thumbnails ON exemplar_id = id WHERE source != 'admitted'
            ) AS ranked WHERE place = 1
        )"""
    )
    _index("thumbnails", "expires_at", where="NOT is_reference")


def _tallies() -> None:
    """The sweep makes them again, now with their capture times."""
    for column in _optional(first_seen_at=sa.Double, last_seen_at=sa.Double):
        op.add_column("tallies", column)
    op.execute("DELETE FROM tallies")
    op.execute("UPDATE counters SET value = 0 WHERE name = 'tallied'")


def _search() -> None:
    connection = op.get_bind()
    stored = connection.execute(sa.text("SELECT id, search FROM identities")).all()
    changed = [{"id": id, "new": new} for id, old in stored if (new := _unaccented(old)) != old]
    if changed:
        connection.execute(sa.text("UPDATE identities SET search = :new WHERE id = :id"), changed)


def _unaccented(text: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare.translate(str.maketrans("đħıłøŧ", "dhilot")))
