"""The live epoch, and the non-members that calibrate it."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.common import Time
from dprime_client.contract.enrolment import SampleCaution, Skipped

MethodName = Literal["default", "paper"]
AdmissionRule = Literal["guarded", "score", "margin", "off"]


class ChannelState(BaseModel):
    backbone: str
    fingerprint: str
    dim: int
    floor: float | None
    supporting: bool
    max_age: float | None
    note: str
    in_use: bool
    holders: int
    score_mean: float | None
    score_std: float | None


class Epoch(BaseModel):
    method: MethodName
    admission: AdmissionRule
    built_at: Time
    age: float = Field(description="In seconds.")
    calibrated: bool
    threshold: float | None
    target_fpir: float
    supported_fpir: float | None = Field(description="The lowest rate that the data can vouch for.")
    identities: int
    exemplars: int
    non_members: int
    channels: dict[str, ChannelState]
    warnings: list[str]


class Calibration(BaseModel):
    total: int
    modalities: dict[str, int]
    calibrated: bool
    threshold: float | None
    supported_fpir: float | None
    advice: list[str] = Field(description="Why the target rate may not hold, and what would help.")


class Calibrated(Calibration):
    added: int
    skipped: list[Skipped]
    warnings: list[SampleCaution]
