"""The bodies of requests, as JSON and as forms."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import from_json

from app.api import fields
from app.api.fields import ChannelName, Expiry, File, Id, Metadata, Moment, Name, Note, Text, TopK
from app.service.submissions import Submission
from dprime_client.contract.common import Verdict
from dprime_client.contract.keys import Role
from models.sample import Box, Framing, Modality, Sample

MAX_BATCH = 256
MAX_CALIBRATION = 2_048

Coordinate = Annotated[float, Field(ge=-1_000_000, le=1_000_000, allow_inf_nan=False)]
Length = Annotated[float, Field(ge=1, le=1_000_000, allow_inf_nan=False)]
Rate = Annotated[float, Field(gt=0, lt=1, allow_inf_nan=False)]
Quality = dict[ChannelName, fields.Fraction]


class Input(BaseModel):
    # A misspelt `admit` that was ignored would do harm.
    model_config = ConfigDict(extra="forbid")


class BoxIn(Input):
    """Pixels of the upright image."""

    x: Coordinate
    y: Coordinate
    width: Length
    height: Length

    @model_validator(mode="before")
    @classmethod
    def _from_four_numbers(cls, value: Any) -> Any:
        is_four = isinstance(value, list) and len(value) == 4
        return dict(zip(cls.model_fields, value, strict=True)) if is_four else value


class Options(Input):
    """What may be said about a sample."""

    framing: Framing = "auto"
    modality: Modality = "rgb"
    box: BoxIn | None = Field(None, description="The one person to use.")
    quality: Quality | None = None
    camera: Name | None = None
    track_id: Name | None = None
    captured_at: Moment | None = None
    bystanders: bool = Field(False, description="With `auto`: smaller faces count as people too.")
    crops: bool = Field(False, description="The reply shows each face, as a small JPEG.")

    def _submission(
        self,
        frames: list[bytes] | None = None,
        silhouettes: list[bytes] | None = None,
        embeddings: dict[str, list[float]] | None = None,
        **asking: Any,
    ) -> Submission:
        sample = None
        if frames:
            box = Box(*(round(value) for _, value in self.box)) if self.box else None
            masks = tuple(silhouettes or ())
            sample = Sample(
                tuple(frames),
                masks,
                self.framing,
                self.modality,
                box,
                bystanders=self.bystanders,
                crops=self.crops,
            )
        return Submission(
            sample=sample,
            embeddings=embeddings or {},
            quality=self.quality or {},
            modality=self.modality,
            camera=self.camera,
            track_id=self.track_id,
            captured_at=self.captured_at,
            **asking,
        )


class SampleIn(Options):
    """Exactly one of `image`, `frames` and `embeddings`."""

    image: File | None = Field(None, description="An image or a clip: base64, or a data URI.")
    frames: list[File] | None = Field(
        None, min_length=1, fail_fast=True, description="One person's tracklet."
    )
    silhouettes: list[File] | None = Field(None, fail_fast=True, description="Beside `frames`.")
    embeddings: dict[ChannelName, fields.Numbers] | None = Field(
        None, min_length=1, description="By channel. Leave out those that are missing."
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = 3 - (self.image is None) - (self.frames is None) - (self.embeddings is None)
        if given != 1:
            raise ValueError(f"Expected exactly one of image, frames and embeddings, got {given}")
        if self.silhouettes and self.frames is None:
            raise ValueError("Expected frames beside the silhouettes")
        return self

    def submission(self, **asking: Any) -> Submission:
        frames = self.frames if self.image is None else [self.image]
        return self._submission(frames, self.silhouettes, self.embeddings, **asking)


class Asking(Options):
    top_k: TopK = 3
    admit: bool = Field(True, description="If false, nothing is learnt from the sighting.")
    target_fpir: Rate | None = Field(None, description="Stricter than the service's, for this one.")
    per_visit: bool = Field(False, description="Judge it at the rate that its visit has left.")
    trial: bool = Field(False, description="Somebody is trying a picture. Its event says so.")

    @model_validator(mode="after")
    def _names_its_visit(self) -> Self:
        if self.per_visit and (self.camera is None or self.track_id is None):
            raise ValueError("Expected camera and track_id beside per_visit")
        return self

    def asked(self) -> dict[str, Any]:
        return {
            "top_k": self.top_k,
            "admit": self.admit,
            "target_fpir": self.target_fpir,
            "per_visit": self.per_visit,
            "trial": self.trial,
        }


class QueryIn(Asking, SampleIn):
    """One sample: exactly one of `image`, `frames` and `embeddings`."""

    def query(self) -> Submission:
        return self.submission(**self.asked())


class BatchIn(Input):
    # Each is checked later and alone, so that a bad one does not fail the rest.
    queries: list[SkipValidation[QueryIn]] = Field(max_length=MAX_BATCH)


class Facts(Input):
    """What is known of a person. A field that is left out stays as it was."""

    name: Text | None = None
    metadata: Metadata = Field(default_factory=dict)
    consent: Note | None = Field(None, description="A note of how and when they agreed.")
    expires_at: Expiry | None = Field(None, description="When they are to be erased.")

    def facts(self) -> dict[str, Any]:
        given = {
            name: getattr(self, name) for name in self.model_fields_set & {*Facts.model_fields}
        }
        return {name: None if value == "" else value for name, value in given.items()}


class Enrolling(Facts):
    identity: Name = Field(description="Your unique key for the person, such as a badge number.")
    create_only: bool = Field(False, description="Refuse it if somebody has this `identity`.")

    def facts(self) -> dict[str, Any]:
        """Adding a photo never clears a name, whatever a client sends for "no value"."""
        return {name: value for name, value in super().facts().items() if value not in (None, {})}


class SamplesIn(Input):
    samples: list[SampleIn] = Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)

    def submissions(self) -> list[Submission]:
        return [sample.submission() for sample in self.samples]


class EnrollIn(SamplesIn, Enrolling):
    pass


class CalibrationIn(SamplesIn):
    samples: list[SampleIn] = Field(min_length=1, max_length=MAX_CALIBRATION, fail_fast=True)


class DetailsRead(Input):
    """Any of a person's details, exactly as a reply gave them."""

    identity: str | None = None
    name: str | None = None
    metadata: Metadata = Field(default_factory=dict)
    consent: str | None = None
    expires_at: Moment | None = None

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}


class EditIn(Facts):
    identity: Name | None = None
    was: DetailsRead = Field(
        default_factory=DetailsRead, description="Refuse the edit if one of these has changed."
    )

    def facts(self) -> dict[str, Any]:
        return super().facts() | ({"identity": self.identity} if self.identity else {})


class MergeIn(Input):
    other_id: Id = Field(description="The duplicate. Its records move here, and it is erased.")
    expected: DetailsRead = Field(
        default_factory=DetailsRead, description="Refuse the merge if it would give other details."
    )


class VerdictIn(Input):
    verdict: Verdict
    identity: Name | None = Field(None, description="For `reassign`: who it really is.")
    identity_id: Id | None = Field(None, description="The same, by id.")

    @model_validator(mode="after")
    def _names_a_person_to_reassign_to(self) -> Self:
        named = (self.identity is not None) + (self.identity_id is not None)
        if named != (self.verdict == "reassign"):
            raise ValueError("Expected one of identity and identity_id, with `reassign` only")
        return self


class KeyIn(Input):
    name: Name
    role: Role
    camera: Name | None = Field(None, description="For a `device`: the one camera it may name.")

    @model_validator(mode="after")
    def _ties_only_a_device(self) -> Self:
        if self.camera is not None and self.role != "device":
            raise ValueError("Expected the role `device` beside camera")
        return self


def _json_field(value: Any) -> Any:
    return from_json(value) if isinstance(value, str) else value


def _box_field(value: Any) -> Any:
    is_bare = isinstance(value, str) and not value.lstrip().startswith(("{", "["))
    return value.split(",") if is_bare else _json_field(value)


def _as_text(description: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "description": description, "examples": [""]})


Upload = Annotated[
    bytes, Field(strict=True), WithJsonSchema({"type": "string", "format": "binary"})
]


class SampleForm(Options):
    file: list[Upload] = Field(min_length=1, description="Images or clips.")
    silhouettes: list[Upload] = Field(default_factory=list, description="For a tracklet.")
    box: Annotated[BoxIn | None, BeforeValidator(_box_field), _as_text("x,y,width,height")] = None
    quality: Annotated[Quality | None, BeforeValidator(_json_field), _as_text("JSON")] = None


class QueryForm(SampleForm, Asking):
    """Several files are the frames of one tracklet."""

    def query(self) -> Submission:
        return self._submission(self.file, self.silhouettes, **self.asked())


class SamplesForm(SampleForm):
    """Each file is a sample."""

    tracklet: bool = Field(False, description="The files are the frames of one sample.")

    def submissions(self) -> list[Submission]:
        if self.tracklet or self.silhouettes:
            return [self._submission(self.file, self.silhouettes)]
        return [self._submission([file]) for file in self.file]


class PersonSamplesForm(SamplesForm):
    """Each file is a sample."""

    file: list[Upload] = Field(min_length=1, max_length=MAX_BATCH, description="Images or clips.")


class EnrollForm(PersonSamplesForm, Enrolling):
    """Each file is a sample."""

    metadata: Annotated[Metadata, BeforeValidator(_json_field), _as_text("JSON")] = Field(
        default_factory=dict
    )
