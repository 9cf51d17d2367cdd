"""What became of the samples that an operator sent."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.common import Box
from dprime_client.contract.results import Failure

CautionCode = Literal[
    "looks_like_other", "unlike_self", "weakly_enrolled", "too_small", "covered_face"
]


class Skipped(BaseModel):
    index: int
    reason: str
    detail: str
    boxes: list[Box] | None = Field(None, description="For `several_people`.")
    exemplar_id: str | None = Field(None, description="For `duplicate`: the one that is stored.")


class Caution(BaseModel):
    code: CautionCode
    detail: str
    other_id: str | None
    other_identity: str | None


class SampleCaution(Caution):
    index: int


class Enrolled(BaseModel):
    id: str
    identity: str
    created: bool
    exemplars: list[str] = Field(description="The ids of those that this request added.")
    skipped: list[Skipped]
    warnings: list[SampleCaution]


class BatchEnrolled(BaseModel):
    responses: list[Enrolled | Failure]
