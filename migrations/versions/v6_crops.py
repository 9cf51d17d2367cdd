"""Crops that a site keeps, to train its own STFER on."""

import sqlalchemy as sa
from alembic import op

from migrations.versions.v1_first_schema import _optional, _required, _spacer
from migrations.versions.v5_verdicts import _index, _refers

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "crops",
        *_required(id=sa.Text, identity_id=sa.Text, event_id=sa.Text, source=sa.Text),
        *_required(modality=sa.Text, created_at=sa.Double),
        *_optional(captured_at=sa.Double, expires_at=sa.Double),
        *_optional(visit_id=sa.Text, verdict_id=sa.Text),
        *_spacer(),
        *_required(jpeg=sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_crops"),
        _refers("crops", "identity_id", "identities", "CASCADE"),
    )
    for column in ("identity_id", "event_id", "created_at"):
        _index("crops", column)
    _index("crops", "expires_at", where="expires_at IS NOT NULL")
