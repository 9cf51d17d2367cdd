"""The schema. Times are Unix seconds. A change here needs a migration in migrations/versions.

On SQLite the migration adds an unused `spacer` column before names, vectors and pictures, which
keeps them in pages that erasure can clear. For the same reason, no index may hold them.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from app.store.vectors import Vectors

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# On SQLite, only a primary key of exactly this type is the row's own number.
Serial = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _owner(name: str, target: str, **options: Any) -> Column[str]:
    """A reference whose target takes this row with it, which is what makes erasure complete."""
    return Column(name, Text, ForeignKey(target, ondelete="CASCADE"), **options)


def _partial(column: str, where: str, *more: str) -> Index:
    return Index(None, column, *more, sqlite_where=text(where), postgresql_where=text(where))


counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    _required("value", BigInteger),
)

changes = Table(
    "changes",
    metadata,
    Column("position", Serial, primary_key=True, autoincrement=False),
    _required("ids", JSON),
)

channels = Table(
    "channels",
    metadata,
    Column("name", Text, primary_key=True),
    _required("backbone", Text),
    _required("fingerprint", Text),
    _required("dim", Integer),
    Column("max_age", Double),
)

identities = Table(
    "identities",
    metadata,
    Column("id", Text, primary_key=True),
    _required("identity", Text),
    _required("digest", Text, unique=True),
    Column("name", Text),
    _required("search", Text),
    _required("metadata", JSON),
    Column("consent", Text),
    _required("created_at", Double),
    Column("expires_at", Double),
    _required("revision", BigInteger),
    _partial("expires_at", "expires_at IS NOT NULL"),
)

exemplars = Table(
    "exemplars",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("identity_id", "identities.id", nullable=False),
    _required("source", Text),
    _required("digest", Text),
    _required("modality", Text),
    _required("quality", JSON),
    _required("created_at", Double),
    Column("expires_at", Double),
    Column("event_id", Text),
    Column("camera", Text),
    Column("track_id", Text),
    Column("captured_at", Double),
    _required("vectors", Vectors),
    UniqueConstraint("identity_id", "digest"),
    _partial("created_at", "source = 'admitted'"),
    _partial("expires_at", "expires_at IS NOT NULL"),
    _partial("event_id", "event_id IS NOT NULL"),
)

thumbnails = Table(
    "thumbnails",
    metadata,
    _owner("exemplar_id", "exemplars.id", primary_key=True),
    _required("expires_at", Double),
    _required("jpeg", LargeBinary),
    _required("is_reference", Boolean, server_default=false()),
    _partial("expires_at", "NOT is_reference"),
)

sources = Table(
    "sources",
    metadata,
    _owner("exemplar_id", "exemplars.id", primary_key=True),
    _required("layout", JSON),
    _required("files", LargeBinary),
)

non_members = Table(
    "non_members",
    metadata,
    Column("id", Text, primary_key=True),
    _required("digest", Text, unique=True),
    _required("modality", Text),
    _required("quality", JSON),
    _required("created_at", Double),
    _required("vectors", Vectors),
)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("identity_id", "identities.id", nullable=False, index=True),
    _required("event_id", Text, index=True),
    _required("decision", Text),
    _required("reason", Text),
    _required("score", Double),
    Column("threshold", Double),
    _required("digest", Text),
    _required("modality", Text),
    _required("quality", JSON),
    _required("created_at", Double, index=True),
    _required("expires_at", Double, index=True),
    Column("camera", Text),
    Column("track_id", Text),
    Column("captured_at", Double),
    _required("vectors", Vectors),
    Column("thumbnail", LargeBinary),
)

denials = Table(
    "denials",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("identity_id", "identities.id", nullable=False, index=True),
    _owner("subject_id", "identities.id", index=True),
    _required("event_id", Text),
    _required("expires_at", Double, index=True),
    _required("vectors", Vectors),
)

tracks = Table(
    "tracks",
    metadata,
    Column("claim", Text, primary_key=True),
    _required("expires_at", Double, index=True),
)

epochs = Table(
    "epochs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("position", BigInteger),
    _required("content", LargeBinary),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    _required("holder", Text),
    _required("expires_at", Double),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _required("name", Text),
    _required("role", Text),
    _required("digest", Text, unique=True),
    _required("created_at", Double),
    Column("camera", Text),
)

# Kept for as long as events may mention them.
revoked_keys = Table(
    "revoked_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _required("name", Text),
    _required("revoked_at", Double),
)

EVENT_FILTERS = ("track_id", "identity_id", "reason", "camera", "key_id", "decision", "kind")
"""The columns that events are looked up by. Those that usually narrow a search most come first."""

# No references here: the trail outlives what it mentions, and holds only opaque ids of it.
events = Table(
    "events",
    metadata,
    Column("sequence", Serial, primary_key=True, autoincrement=False),
    _required("id", Text, unique=True),
    _required("at", Double, index=True),
    _required("kind", Text),
    Column("key_id", Text),
    Column("identity_id", Text),
    Column("decision", Text),
    Column("reason", Text),
    Column("score", Double),
    Column("threshold", Double),
    Column("camera", Text),
    Column("track_id", Text),
    Column("captured_at", Double),
    _required("details", JSON),
    *(
        _partial(name, f"{name} IS NOT NULL", "sequence")
        for name in EVENT_FILTERS
        if name != "kind"
    ),
    Index(None, "kind", "sequence"),
)

tallies = Table(
    "tallies",
    metadata,
    _required("block", BigInteger, index=True),
    _required("kind", Text),
    Column("decision", Text),
    Column("reason", Text),
    Column("camera", Text),
    Column("key_id", Text),
    Column("events", Integer),
    _required("first_at", Double),
    _required("last_at", Double),
    Column("first_seen_at", Double),
    Column("last_seen_at", Double),
)

# `created_at` and `touched_at` are by the service's clock, and the other times by the camera's.
visits = Table(
    "visits",
    metadata,
    Column("id", Text, primary_key=True),
    _required("camera", Text),
    _required("track_id", Text),
    _required("key_id", Text),
    _required("created_at", Double, index=True),
    _required("touched_at", Double),
    _required("watched", Boolean),
    _required("started_at", Double),
    _required("seen_at", Double),
    Column("ended_at", Double),
    Column("identified_at", Double),
    _required("looks", Integer),
    _owner("identity_id", "identities.id"),
    Column("reason", Text),
    Column("event_id", Text),
    Column("verdict", Text),
    Index(None, "started_at", "id"),
    Index(None, "camera", "started_at", "id"),
    Index(None, "track_id", "camera", "ended_at"),
    _partial("identity_id", "identity_id IS NOT NULL", "started_at", "id"),
    _partial("touched_at", "ended_at IS NULL"),
)

messages = Table(
    "messages",
    metadata,
    Column("sequence", Serial, primary_key=True, autoincrement=False),
    _required("id", Text),
    _required("at", Double),
    _required("type", Text),
    _owner("visit_id", "visits.id", nullable=False, index=True),
    _owner("identity_id", "identities.id"),
    # Whom a correction took the visit from. It is still news of the visit once they are erased.
    Column("former_id", Text, ForeignKey("identities.id", ondelete="SET NULL")),
    _required("facts", JSON),
    _partial("identity_id", "identity_id IS NOT NULL"),
    _partial("former_id", "former_id IS NOT NULL"),
)

# What a verdict did, so that it can be undone. Its id is that of its event.
rulings = Table(
    "rulings",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("identity_id", "identities.id", nullable=False, index=True),
    _owner("subject_id", "identities.id", index=True),
    _required("denial_ids", JSON),
    Column("exemplar_id", Text),
    Column("visit_id", Text, ForeignKey("visits.id", ondelete="SET NULL"), index=True),
    Column("former_id", Text, ForeignKey("identities.id", ondelete="SET NULL"), index=True),
    Column("former_verdict", Text),
    _required("position", BigInteger),
    _required("expires_at", Double, index=True),
)

held = Table(
    "held",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("identity_id", "identities.id", nullable=False),
    _owner("ruling_id", "rulings.id"),
    _required("event_id", Text, index=True),
    _required("origin", Text),
    _required("facts", JSON),
    _required("digest", Text),
    _required("modality", Text),
    _required("quality", JSON),
    _required("created_at", Double),
    _required("expires_at", Double, index=True),
    Column("camera", Text),
    Column("track_id", Text),
    Column("captured_at", Double),
    _required("vectors", Vectors),
    Column("thumbnail", LargeBinary),
    Index(None, "identity_id", "created_at"),
    _partial("ruling_id", "ruling_id IS NOT NULL"),
)

# `visit_id` and `verdict_id` are no references, since crops may outlive both.
crops = Table(
    "crops",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("identity_id", "identities.id", nullable=False, index=True),
    _required("event_id", Text, index=True),
    _required("source", Text),
    _required("modality", Text),
    _required("created_at", Double, index=True),
    Column("captured_at", Double),
    Column("expires_at", Double),
    Column("visit_id", Text),
    Column("verdict_id", Text),
    _required("jpeg", LargeBinary),
    _partial("expires_at", "expires_at IS NOT NULL"),
)

cameras = Table(
    "cameras",
    metadata,
    Column("name", Text, primary_key=True),
    _required("state", Text),
    Column("problem", Text),
    _required("fps", Double),
    _required("looks_per_second", Double),
    _required("frames", BigInteger),
    _required("dropped_frames", BigInteger),
    Column("width", Integer),
    Column("height", Integer),
    _required("modality", Text),
    _required("state_since", Double),
    _required("reported_at", Double),
    _required("expires_at", Double),
)

# `beat` rises with each save, so other replicas can tell that the holder lives without a clock.
outputs = Table(
    "outputs",
    metadata,
    Column("name", Text, primary_key=True),
    _required("id", Text),
    _required("cursor", BigInteger),
    Column("holder", Text),
    _required("beat", BigInteger),
    Column("problem", Text),
    _required("sent", BigInteger),
    _required("expired", BigInteger),
    Column("sent_at", Double),
    _required("retained_topics", JSON),
    _required("last_visits", JSON),
    _required("reported_at", Double),
    _required("expires_at", Double),
)

# Visits that an output has lately announced. Through them, cooldowns follow merges and verdicts.
announcements = Table(
    "announcements",
    metadata,
    _owner("visit_id", "visits.id", primary_key=True),
    _owner("output", "outputs.name", primary_key=True),
    _required("at", Double),
    Index(None, "output", "at"),
)
