"""Keys that are tied to a camera or revoked, the sweep's clock, and finding events quickly."""

import time

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    _keys()
    _events()
    last_seen = op.get_bind().scalar(sa.text("SELECT max(at) FROM events")) or time.time()
    op.execute(f"INSERT INTO counters VALUES ('clock', {int(last_seen)})")


def _keys() -> None:
    op.add_column("keys", sa.Column("camera", sa.Text))
    op.create_table(
        "revoked_keys",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("revoked_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_revoked_keys"),
    )


def _events() -> None:
    op.drop_index("ix_events_identity_id", "events")
    for column in ("identity_id", "track_id", "reason", "camera", "key_id", "decision"):
        known = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"ix_events_{column}",
            "events",
            [column, "sequence"],
            sqlite_where=known,
            postgresql_where=known,
        )
    op.create_index("ix_events_kind", "events", ["kind", "sequence"])
    op.create_table(
        "tallies",
        sa.Column("block", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("decision", "reason", "camera", "key_id")),
        sa.Column("events", sa.Integer),
        sa.Column("first_at", sa.Double, nullable=False),
        sa.Column("last_at", sa.Double, nullable=False),
    )
    op.create_index("ix_tallies_block", "tallies", ["block"])
    op.execute("INSERT INTO counters VALUES ('tallied', 0)")
