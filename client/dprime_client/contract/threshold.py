"""The live epoch, and the non-members that calibrate it."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.advice import Advice
from dprime_client.contract.common import Modality, Time
from dprime_client.contract.enrolment import SampleCaution, Skipped, Used

MethodName = Literal["default", "paper"]
AdmissionRule = Literal["guarded", "score", "margin", "off"]
Kind = Literal["face", "body", "gait", "other"]


class ChannelState(BaseModel):
    backbone: str
    fingerprint: str
    dim: int
    kind: Kind
    floor: float | None
    has_curve: bool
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
    live_sightings: int = Field(description="How many sightings' scores shape the threshold.")
    channels: dict[str, ChannelState]
    warnings: list[str]
    advice: list[Advice] = Field(
        default_factory=list, description="Each of the `warnings`, with its code and parameters."
    )


class Calibration(BaseModel):
    total: int
    modalities: dict[str, int]
    set_aside: int = Field(description="Those that score as enrolled people do, and are not used.")
    calibrated: bool
    threshold: float | None
    supported_fpir: float | None
    advice: list[str] = Field(description="Why the target rate may not hold, and what would help.")


class NonMember(BaseModel):
    id: str
    channels: list[str]
    quality: dict[str, float]
    modality: Modality
    created_at: Time
    accepted_as: str | None = Field(description="The identity that it would be accepted as now.")
    accepted_name: str | None = Field(None, description="That person's name.")
    accepted_id: str | None = Field(None, description="That person's id.")


class Calibrated(Calibration):
    added: int
    samples: list[str] = Field(description="The ids of those that this request added.")
    skipped: list[Skipped]
    warnings: list[SampleCaution]
    used: list[Used] = Field(default_factory=list)
