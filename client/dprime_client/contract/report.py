"""How the site is doing, by camera and by person."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.common import Time

View = Literal["clear_face", "fair_face", "poor_face", "no_face", "not_compared"]
CameraProblem = Literal["few_faces", "small_faces", "blurred_faces"]
SeldomReason = Literal["never_recognised", "weak_matches", "missed_by_verdict"]
StepCode = Literal[
    "enrol_people",
    "await_visits",
    "check_enrolment",
    "few_faces",
    "small_faces",
    "blurred_faces",
    "renew_photos",
    "add_photos",
    "add_strangers",
    "none",
]


class Estimate(BaseModel):
    """The best guess, and a 95% interval."""

    estimate: float
    low: float
    high: float


class Tally(BaseModel):
    """Of some visits. Estimates are null where there is too little to go by."""

    visits: int = Field(description="A sighting without a track counts as a visit of its own.")
    recognised: int = Field(description="Those that the service named, rightly or not.")
    miss_rate: Estimate | None = Field(
        None, description="The share of enrolled people's visits that did not get their name."
    )
    misses: Estimate | None = Field(None, description="How many visits that is.")
    false_accept_rate: Estimate | None = Field(
        None, description="The share of strangers' visits that were named."
    )
    false_accepts: Estimate | None = Field(None, description="How many visits that is.")


class ViewTally(Tally):
    view: View = Field(description="The best that the visit showed.")


class CameraTally(Tally):
    camera: str | None = Field(description="Null for the calls that named none.")
    with_face: float = Field(description="The share of its visits that showed a face.")
    face_quality: float | None = Field(description="The median, of each visit's best face.")
    face_width: float | None = Field(description="The same in pixels, where pictures were sent.")
    problems: list[CameraProblem]


class SeldomRecognised(BaseModel):
    id: str
    identity: str
    name: str | None
    recognised: int = Field(description="Their visits that were named since their latest photo.")
    usual: float = Field(description="The same for the median person.")
    reason: SeldomReason
    weakly_enrolled: bool = Field(description="They have no clear sample.")
    detail: str = Field(description="Why they are listed, for people.")


class Step(BaseModel):
    code: StepCode = Field(description="Stable, for programs.")
    detail: str = Field(description="What to do and why, for people.")
    camera: str | None = Field(None, description="Where the step is about one.")


class Report(Tally):
    since: Time
    until: Time
    truncated: bool = Field(description="Only the newest sightings were read, so `since` is later.")
    sightings: int
    sighting_miss_rate: Estimate | None = Field(
        description="`miss_rate` with each sighting counted by itself, by the reply that it got."
    )
    ruled_misses: int = Field(description="Misses that verdicts have shown.")
    ruled_wrong: int = Field(description="Named visits that verdicts have shown to be wrong.")
    enrolled: int
    people_recognised: int = Field(description="Those who were named at least once.")
    views: list[ViewTally]
    cameras: list[CameraTally] = Field(description="The busiest, and those first.")
    people: list[SeldomRecognised] = Field(description="The first of them, worst first.")
    seldom_recognised: int = Field(description="How many there are in all.")
    step: Step = Field(description="The one that would help most.")
