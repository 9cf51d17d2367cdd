"""Enrolled people."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from dprime_client.contract.common import Time
from dprime_client.contract.enrolment import Caution
from dprime_client.contract.events import Event
from dprime_client.contract.sightings import Crop, Denial, Exemplar, ExportedExemplar, Held, Review
from dprime_client.contract.visits import Visit


@dataclass(frozen=True, slots=True)
class Profile:
    """Empty, with no tail, while the gallery is too small to be calibrated."""

    dprime: dict[str, float]
    weights: dict[str, float]
    tail_mean: float | None
    tail_std: float | None


class Person(BaseModel):
    id: str
    identity: str
    name: str | None
    metadata: dict[str, Any]
    consent: str | None
    created_at: Time
    expires_at: Time | None


class ListedPerson(Person):
    counts: dict[str, int] = Field(description="Exemplars by source.")
    thumbnail_id: str | None = Field(description="The exemplar that has their reference picture.")
    cautions: list[Caution] | None = Field(None, description="Only with `cautions=true`.")


class Identity(Person):
    thumbnail_id: str | None = Field(description="The exemplar that has their reference picture.")
    exemplars: list[Exemplar]
    profile: Profile | None
    cautions: list[Caution]


class PersonExport(Person):
    exemplars: list[ExportedExemplar]
    profile: Profile | None
    reviews: list[Review]
    held: list[Held]
    denials: list[Denial]
    events: list[Event]
    visits: list[Visit]
    crops: list[Crop] = []
