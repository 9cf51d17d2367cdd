"""The audit trail."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from dprime_client.contract.common import Box, Decided, Time
from dprime_client.contract.keys import Role
from dprime_client.contract.results import Admission

EventKind = Literal[
    "identify",
    "enroll",
    "edit",
    "merge",
    "erase",
    "export",
    "remove_exemplar",
    "undo",
    "review",
    "calibrate",
    "refresh",
    "create_key",
    "revoke_key",
    "restore",
    "reembed",
    "forget_camera",
    "undo_verdict",
]


class Details(BaseModel):
    """Empty, for an event that has none. What another release has added is kept."""

    model_config = ConfigDict(extra="allow")


class Evidence(BaseModel):
    """What the site report needs to know of a sighting. None of it says who a stranger is."""

    rarity: float | None = Field(
        description="The best score, on a scale where strangers' are a standard normal. "
        "Null if nobody could have been named."
    )
    face_quality: float = Field(description="0 without a face.")
    face_width: int | None = Field(description="In pixels, where the service found the face.")
    target_fpir: float | None = Field(description="The call's own, if it had one.")
    visit_id: str | None
    named_visit: bool = Field(description="This is the look that gave its visit a person.")


class IdentifyDetails(Details):
    calibrated: bool
    note: str | None
    box: Box | None
    admission: Admission
    trial: bool = Field(False, description="Somebody tried a picture: no camera saw this.")
    evidence: Evidence | None = Field(None, description="Null in an earlier release's events.")


class EnrollDetails(Details):
    exemplars: list[str]
    created: bool


class EditDetails(Details):
    fields: list[str]


class MergeDetails(Details):
    other_id: str


class ExemplarDetails(Details):
    exemplar_id: str


class ReviewDetails(Details):
    event_id: str
    exemplar_id: str | None
    removed: list[str]


class UndoVerdictDetails(Details):
    verdict_id: str
    restored: list[str]


class UndoDetails(Details):
    removed: int
    since: float | None
    until: float | None
    captured_since: float | None = None
    captured_until: float | None = None


class CalibrateDetails(Details):
    added: int


class ClearDetails(Details):
    removed: int


class KeyDetails(Details):
    key_id: str
    role: Role


class NamedKeyDetails(KeyDetails):
    name: str


class ArchiveDetails(Details):
    identities: int


class ReembedDetails(Details):
    added: list[str]
    changed: list[str]
    dropped: list[str]


class Event(BaseModel):
    sequence: int
    id: str
    at: Time
    kind: EventKind
    key_id: str | None
    identity_id: str | None
    identity: str | None = Field(description="As it is now. Null once the person is erased.")
    name: str | None
    decision: Decided | None
    reason: str | None
    score: float | None
    threshold: float | None
    camera: str | None
    track_id: str | None
    captured_at: Time | None
    # The first that fits is taken, so the commonest leads, and each precedes those that it covers.
    details: (
        IdentifyDetails
        | EnrollDetails
        | EditDetails
        | MergeDetails
        | ReviewDetails
        | ExemplarDetails
        | UndoDetails
        | UndoVerdictDetails
        | CalibrateDetails
        | ClearDetails
        | NamedKeyDetails
        | KeyDetails
        | ArchiveDetails
        | ReembedDetails
        | Details
    ) = Field(union_mode="left_to_right")
    key_name: str | None = Field(None, description="Of a key that is stored, or was revoked.")
