"""What a watcher says of its cameras, and what the service shows of them."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from dprime_client.contract.checked import GivenTime, Name
from dprime_client.contract.common import Modality, Time
from dprime_client.contract.visits import Visit

MAX_CAMERAS = 256
"""In one report, and in one service."""
MAX_TRACKS = 256
"""Of one camera, in one report."""
MAX_PROBLEM = 500

ReportedState = Literal["connecting", "live", "overloaded", "offline", "unauthorized", "stopped"]
CameraState = Literal[ReportedState, "silent"]


def _one_line(text: str) -> str:
    """It may quote a decoder or a camera, whose odd words must not cost a report its tracks."""
    shown = "".join(each if each.isprintable() else " " for each in text[:MAX_PROBLEM])
    return " ".join(shown.split())


PerSecond = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]
Total = Annotated[int, Field(ge=0, lt=2**53)]
Pixels = Annotated[int, Field(ge=1, le=1_000_000)]


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TrackReport(Report):
    track_id: Name
    started_at: GivenTime
    seen_at: GivenTime
    ended: bool = False

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.seen_at < self.started_at:
            raise ValueError("Expected a `seen_at` that is not before `started_at`")
        return self


class CameraReport(Report):
    name: Name
    state: ReportedState = Field(description="`stopped` is a watcher's clean exit.")
    problem: Annotated[str, AfterValidator(_one_line)] | None = Field(
        None, description=f"For people. It is cut to {MAX_PROBLEM} characters."
    )
    fps: PerSecond = Field(0.0, description="Frames received a second.")
    looks_per_second: PerSecond = 0.0
    frames: Total = Field(0, description="Received since the watcher started.")
    dropped_frames: Total = Field(0, description="Since the watcher started.")
    width: Pixels | None = None
    height: Pixels | None = None
    modality: Modality = "rgb"
    tracks: list[TrackReport] = Field(default_factory=list, max_length=MAX_TRACKS, fail_fast=True)


class CameraReports(Report):
    cameras: list[CameraReport] = Field(max_length=MAX_CAMERAS, fail_fast=True)


class Camera(BaseModel):
    name: str
    state: CameraState = Field(description="`silent` if its watcher has ceased to report.")
    problem: str | None
    fps: float = Field(description="Frames received a second.")
    looks_per_second: float
    frames: int = Field(description="Received since the watcher started.")
    dropped_frames: int = Field(description="Since the watcher started.")
    width: int | None
    height: int | None
    modality: Modality
    state_since: Time
    reported_at: Time
    last_visit: Visit | None
