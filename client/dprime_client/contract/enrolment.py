"""What became of the samples that an operator sent."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.common import Box
from dprime_client.contract.results import CROP, Failure

CautionCode = Literal[
    "looks_like_other", "unlike_self", "weakly_enrolled", "too_small", "covered_face", "other_faces"
]


class Choice(BaseModel):
    """Somebody in a picture of several, who could be enrolled from it."""

    box: Box = Field(description="Send it as `box` to choose them.")
    face_box: Box | None
    crop: str | None = Field(description=CROP, repr=False)


class Used(BaseModel):
    """Whom a picture or a clip was taken to show."""

    index: int
    box: Box | None
    face_box: Box | None
    crop: str | None = Field(description=CROP, repr=False)
    other_faces: list[Box] = Field(description="Those that were passed over as bystanders'.")


class Skipped(BaseModel):
    index: int
    reason: str
    detail: str
    boxes: list[Box] | None = Field(None, description="For `several_people`.")
    choices: list[Choice] | None = Field(None, description="Those of them with a usable face.")
    exemplar_id: str | None = Field(None, description="For `duplicate`: the one that is stored.")


class Caution(BaseModel):
    code: CautionCode
    detail: str
    other_id: str | None
    other_identity: str | None
    other_name: str | None = None


class SampleCaution(Caution):
    index: int


class Enrolled(BaseModel):
    id: str
    identity: str
    created: bool
    exemplars: list[str] = Field(description="The ids of those that this request added.")
    skipped: list[Skipped]
    warnings: list[SampleCaution]
    used: list[Used] = Field(default_factory=list)


class BatchEnrolled(BaseModel):
    responses: list[Enrolled | Failure]
