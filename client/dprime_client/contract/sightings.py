"""The sightings that are kept: exemplars, and those that await or have had a verdict."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.common import Decided, Modality, Time, Verdict

Source = Literal["enrolled", "confirmed", "admitted"]
CropSource = Literal["admitted", "confirmed", "waiting"]


class KeptSighting(BaseModel):
    id: str
    identity_id: str
    event_id: str | None
    channels: list[str]
    quality: dict[str, float]
    modality: Modality
    camera: str | None
    track_id: str | None
    captured_at: Time | None
    created_at: Time
    expires_at: Time | None
    has_thumbnail: bool


class Exemplar(KeptSighting):
    source: Source
    has_source: bool


class ExportedExemplar(Exemplar):
    embeddings: dict[str, list[float]]
    thumbnail: str | None = Field(description="A JPEG in base64.")
    frames: list[str] = Field(description="The source files in base64, if they were kept.")
    silhouettes: list[str]


class Admitted(Exemplar):
    identity: str
    name: str | None


class Review(KeptSighting):
    """A doubtful sighting, under its best candidate."""

    identity: str
    name: str | None
    decision: Decided
    reason: str = Field(description="Why it was not admitted.")
    score: float
    threshold: float | None


class Held(KeptSighting):
    """A sighting that is kept only so that a verdict can be given, or undone."""

    origin: Literal["match", "review", "admitted"]


class Crop(BaseModel):
    """A whole-body picture that is kept for training."""

    event_id: str
    source: CropSource
    modality: Modality
    captured_at: Time | None
    created_at: Time
    jpeg: str | None = Field(description="In base64. Null while it may show somebody else.")


class Denial(BaseModel):
    event_id: str
    expires_at: Time


class Ruling(BaseModel):
    id: str = Field(description="By which it is undone. Its `review` event has the same.")
    verdict: Verdict
    event_id: str
    identity_id: str = Field(description="Who the sighting is, or for `deny`, who it is not.")
    exemplar_id: str | None = Field(description="The confirmed exemplar.")
    removed: list[str] = Field(description="Admitted exemplars that were removed.")


class Undone(BaseModel):
    removed: list[str]
