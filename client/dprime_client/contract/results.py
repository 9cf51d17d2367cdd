"""The answer to "who is this?"."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from dprime_client.contract.common import Box, Decided, Problem, Reason
from dprime_client.contract.visits import Visit

CROP = "With `crops`: their face, or else their body, as a JPEG in base64."


@dataclass(frozen=True, slots=True)
class ChannelMatch:
    similarity: Annotated[float, Field(description="The raw cosine.")]
    weight: float


class Candidate(BaseModel):
    identity: str
    name: str | None
    id: str
    score: float
    exemplar_id: str
    channels: dict[str, ChannelMatch]


class Admission(BaseModel):
    admitted: bool
    reason: str
    exemplar_id: str | None
    review_id: str | None


class Result(BaseModel):
    event_id: str
    decision: Decided
    reason: Reason
    note: str | None = Field(
        description="Which rule turned away a score above the threshold, or barred one."
    )
    identity: str | None
    name: str | None
    id: str | None
    score: float | None
    threshold: float | None
    calibrated: bool = Field(
        description="If false, the gallery has no scale yet, and `score` is a cosine."
    )
    box: Box | None
    face_box: Box | None = Field(None, description="Where the face is, in a still picture.")
    crop: str | None = Field(None, description=CROP, repr=False)
    seen: list[float] | None = Field(description="A clip's track: its first and last second.")
    quality: dict[str, float] = Field(description="For each channel that the sighting has.")
    missing: dict[str, str] = Field(description="Why each other channel found nothing.")
    admission: Admission
    candidates: list[Candidate]
    visit: Visit | None = Field(
        None, description="With `camera` and `track_id`, unless the database is slow or down."
    )


class Results(BaseModel):
    results: list[Result]


class Failure(BaseModel):
    error: Problem


class BatchResults(BaseModel):
    responses: list[Results | Failure]
