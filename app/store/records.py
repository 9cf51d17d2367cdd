"""Rows as plain values. Each field is the column of the same name."""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from app.store.vectors import pack
from dprime_client.contract.common import Decided, Reason, Verdict
from dprime_client.contract.events import Details, EventKind
from dprime_client.contract.keys import Role
from dprime_client.contract.sightings import CropSource, Source
from models.sample import Modality, Vector

R = TypeVar("R")


def new_id() -> str:
    return secrets.token_hex(16)


def new_event_id() -> str:
    """Ordered by time, so that a group of events lands on one page of the index."""
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"


def digest_of(*parts: bytes) -> str:
    """Recognises the same content when it is sent again."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.hexdigest()[:32]


def digest_of_vectors(vectors: Mapping[str, Vector]) -> str:
    return digest_of(pack(vectors))


@dataclass(frozen=True, kw_only=True)
class IdentityRecord:
    id: str = field(default_factory=new_id)
    identity: str
    name: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    consent: str | None = None
    created_at: float = field(default_factory=time.time)
    expires_at: float | None = None


@dataclass(frozen=True, kw_only=True)
class SightingRecord:
    """Stored as it is for a non-member."""

    id: str = field(default_factory=new_id)
    vectors: dict[str, Vector]
    digest: str
    quality: dict[str, float] = field(default_factory=dict)
    modality: Modality = "rgb"
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True, kw_only=True)
class OwnedRecord(SightingRecord):
    """A sighting under an identity, and where it came from."""

    identity_id: str
    event_id: str | None = None
    camera: str | None = None
    track_id: str | None = None
    captured_at: float | None = None

    def copy_as(self, kind: Callable[..., R], **changes: Any) -> R:
        """The same sighting in a record that is made now, with an id of its own."""
        names = {each.name for each in fields(OwnedRecord)} - {"id", "created_at"}
        return kind(**{name: getattr(self, name) for name in names} | changes)

    def crops(
        self, jpegs: Iterable[bytes], visit_id: str | None, waits_until: float | None = None
    ) -> list["CropRecord"]:
        """Its crops: as sure ones, or as ones that wait for a verdict."""
        return [
            CropRecord(
                identity_id=self.identity_id,
                event_id=str(self.event_id),
                source="admitted" if waits_until is None else "waiting",
                modality=self.modality,
                captured_at=self.captured_at,
                expires_at=waits_until,
                visit_id=visit_id,
                jpeg=jpeg,
            )
            for jpeg in jpegs
        ]

    def moved_to(self, kind: Callable[..., R], **changes: Any) -> R:
        """The same, with its id and its age."""
        return self.copy_as(kind, id=self.id, created_at=self.created_at, **changes)


@dataclass(frozen=True, kw_only=True)
class ExemplarRecord(OwnedRecord):
    source: Source = "enrolled"
    expires_at: float | None = None
    """When the next of its vectors is too old."""


@dataclass(frozen=True, kw_only=True)
class ReviewRecord(OwnedRecord):
    """It is kept under its best candidate."""

    decision: Decided
    reason: str
    score: float
    threshold: float | None
    expires_at: float
    thumbnail: bytes | None = None


@dataclass(frozen=True, kw_only=True)
class HeldRecord(OwnedRecord):
    """A sighting that is kept only so that a verdict on it can be given, or undone."""

    origin: Literal["match", "review", "admitted"] = "match"
    facts: dict[str, Any] = field(default_factory=dict)
    """What else it needs to go back to the queue or the gallery."""
    ruling_id: str | None = None
    expires_at: float
    thumbnail: bytes | None = None


@dataclass(frozen=True, kw_only=True)
class CropRecord:
    id: str = field(default_factory=new_id)
    identity_id: str
    event_id: str
    source: CropSource
    modality: Modality = "rgb"
    created_at: float = field(default_factory=time.time)
    captured_at: float | None = None
    expires_at: float | None = None
    """When it stops waiting for a verdict."""
    visit_id: str | None = None
    verdict_id: str | None = None
    jpeg: bytes = field(repr=False)

    @property
    def seen_at(self) -> float:
        return self.created_at if self.captured_at is None else self.captured_at


@dataclass(kw_only=True)
class RulingRecord:
    id: str = field(default_factory=new_event_id)
    identity_id: str
    """Whom the sighting was taken for."""
    subject_id: str | None = None
    """Who it was ruled to be. Erasing them takes what the ruling holds with it."""
    denial_ids: list[str] = field(default_factory=list)
    exemplar_id: str | None = None
    """The one that it added."""
    visit_id: str | None = None
    former_id: str | None = None
    former_verdict: Verdict | None = None
    """These two are the visit's, from before."""
    position: int
    expires_at: float


@dataclass(frozen=True, kw_only=True)
class DenialRecord:
    id: str = field(default_factory=new_id)
    identity_id: str
    """Who the sighting is not."""
    subject_id: str | None = None
    """Who it is, if the operator said. Erasing them removes these vectors too."""
    event_id: str
    expires_at: float
    vectors: dict[str, Vector]


@dataclass(frozen=True, kw_only=True)
class EpochRecord:
    id: str = field(default_factory=new_id)
    position: int
    """The log position that the gallery had reached when the build began."""
    content: bytes


@dataclass(frozen=True, kw_only=True)
class KeyRecord:
    id: str = field(default_factory=new_id)
    name: str
    role: Role
    digest: str
    created_at: float = field(default_factory=time.time)
    camera: str | None = None


@dataclass(frozen=True, kw_only=True)
class EventRecord:
    id: str = field(default_factory=new_event_id)
    at: float = field(default_factory=time.time)
    kind: EventKind
    key_id: str | None = None
    """None when the service itself acted."""
    identity_id: str | None = None
    decision: Decided | None = None
    reason: str | None = None
    score: float | None = None
    threshold: float | None = None
    camera: str | None = None
    track_id: str | None = None
    captured_at: float | None = None
    details: Details = field(default_factory=Details)


@dataclass(kw_only=True)
class VisitRecord:
    id: str = field(default_factory=new_event_id)
    camera: str
    track_id: str
    key_id: str
    created_at: float
    touched_at: float
    """When the last call or report came. This and `created_at` are by the service's clock."""
    watched: bool = False
    """A watcher reports its track, and so will say when it ends."""
    started_at: float
    seen_at: float
    ended_at: float | None = None
    identified_at: float | None = None
    looks: int = 0
    identity_id: str | None = None
    reason: Reason | None = None
    event_id: str | None = None
    verdict: Verdict | None = None

    @property
    def is_settled(self) -> bool:
        """Whether it is past being identified by a look."""
        return self.identified_at is not None or self.verdict is not None
