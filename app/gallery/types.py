"""The values that go into and come out of a `Gallery`. Identities are known by opaque ids."""

from dataclasses import dataclass, field
from enum import Enum
from math import isnan

from dprime_client.contract.enrolment import CautionCode
from dprime_client.contract.people import Profile as Profile
from dprime_client.contract.results import ChannelMatch, Reason
from dprime_client.contract.sightings import Source
from dprime_client.contract.threshold import AdmissionRule, MethodName
from models.devices import Device
from models.errors import expect, expect_choice
from models.sample import Vector


@dataclass(frozen=True, slots=True)
class Policy:
    method: MethodName = "default"
    target_fpir: float = 0.01
    admission: AdmissionRule = "guarded"
    admission_threshold: float | None = None
    """η for the `score` and `margin` rules. None derives it from the accept threshold."""
    max_admitted: int | None = 20
    """Admitted exemplars per identity, or None for no limit. One more evicts the oldest."""
    index_device: Device = "auto"

    def __post_init__(self) -> None:
        expect_choice(MethodName, "method", self.method)
        expect_choice(AdmissionRule, "admission", self.admission)
        expect_choice(Device, "index_device", self.index_device)
        eta, limit = self.admission_threshold, self.max_admitted
        expect(0 < self.target_fpir < 1, "target_fpir", "between 0 and 1", self.target_fpir)
        expect(eta is None or not isnan(eta), "admission_threshold", "a number", eta)
        expect(limit is None or limit >= 0, "max_admitted", "0 or more", limit)

    def rate_for(self, wanted: float | None) -> float:
        """The rate to hold one search to. It may ask for a stricter one than the target."""
        rate, most = self.target_fpir if wanted is None else wanted, self.target_fpir
        expect(
            0 < rate <= most, "target_fpir", f"above 0, and at most the service's {most:g}", rate
        )
        return rate


@dataclass(frozen=True, slots=True)
class Exemplar:
    id: str
    identity_id: str
    vectors: dict[str, Vector]
    """By channel, of any scale."""
    source: Source = "enrolled"
    quality: dict[str, float] = field(default_factory=dict)
    created_at: float = 0.0
    """Unix time."""

    def __post_init__(self) -> None:
        expect(isinstance(self.identity_id, str), "identity_id", "a string", self.identity_id)
        expect_choice(Source, "source", self.source)


@dataclass(frozen=True, slots=True)
class Denial:
    """An operator's verdict that a sighting is not this person."""

    identity_id: str
    vectors: dict[str, Vector]


@dataclass(frozen=True, slots=True)
class Candidate:
    identity_id: str
    score: float
    exemplar_id: str
    channels: dict[str, ChannelMatch]


@dataclass(frozen=True, slots=True)
class Admission:
    """Whether a sighting should join the gallery, under the best candidate."""

    admit: bool
    reason: str
    """`admitted`, or a stable code for why not."""
    review: bool = False
    """The sighting is doubtful, and worth an operator's look."""
    channels: tuple[str, ...] = ()
    """Those of the sighting's vectors that are worth keeping, for either."""
    outdated: tuple[tuple[str, str], ...] = ()
    """(exemplar id, channel) of each admitted vector that shows what the person no longer wears."""


@dataclass(frozen=True, slots=True)
class Decision:
    reason: Reason
    threshold: float | None
    calibrated: bool
    candidates: list[Candidate]
    """Distinct identities, best first. On a match, the first is the person."""
    admission: Admission
    note: str | None = None
    """Which rule turned away a candidate that reached the threshold, or why there was none."""
    rarity: float | None = None
    """The best score on a scale where strangers' are a standard normal, whatever the channels and
    the gallery's size. None if nobody could have been named."""
    face_quality: float = 0.0
    """Of the face behind that score, or 0."""

    @property
    def accepted(self) -> bool:
        return self.reason == "match"

    @property
    def matched(self) -> str | None:
        return self.candidates[0].identity_id if self.accepted else None

    @property
    def score(self) -> float | None:
        return self.candidates[0].score if self.candidates else None


@dataclass(frozen=True, slots=True)
class Caution:
    """Something that an operator should know about a sample or an identity."""

    code: CautionCode
    other_identity_id: str | None = None


@dataclass(frozen=True, slots=True)
class ChannelSummary:
    in_use: bool
    holders: int
    score_mean: float | None
    score_std: float | None


@dataclass(frozen=True, slots=True)
class Summary:
    """The live epoch, and the gallery's size."""

    method: MethodName
    built_at: float
    calibrated: bool
    threshold: float | None
    target_fpir: float
    supported_fpir: float | None
    """The lowest rate that the stand-ins for strangers are numerous enough to vouch for."""
    identities: int
    exemplars: int
    non_members: int
    channels: dict[str, ChannelSummary]
    warnings: list[str]
    set_aside: int = 0
    """Non-members that score as an enrolled person would, and so do not shape the threshold."""
    live_sightings: int = 0
    """How many sightings' scores shape it."""


class Staleness(Enum):
    FRESH = "fresh"
    DRIFTED = "drifted"
    """Rebuild the epoch in the background."""
    URGENT = "urgent"
    """Rebuild before replying. This is only asked of a small gallery, where it is quick."""
