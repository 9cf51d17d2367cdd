"""The kept crops as visits, and their division into those that teach and those that test."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from app.evaluation.datasets import Item
from app.store import crops
from app.store.records import CropRecord
from app.training.stfer_data import Reader
from app.words import count, people
from models.errors import BadInput
from models.person import Image, Person
from models.sample import Modality
from workers.ingest import Limits
from workers.pipeline.images import decode_image

LEAST_PEOPLE = 20
HELD_PEOPLE, HELD_DAYS = 0.3, 0.25
"""The shares that training never sees."""


@dataclass(frozen=True)
class Visit:
    id: str
    person: str
    seen_at: float
    modality: Modality
    crops: tuple[CropRecord, ...]

    @property
    def day(self) -> date:
        return crops.day_of(self.seen_at)

    def views(self) -> Person:
        """As a camera that missed the face would have seen it."""
        return Person(bodies=[_picture(crop) for crop in self.crops], modality=self.modality)


@dataclass(frozen=True)
class Split:
    visits: Sequence[Visit]
    """Oldest first."""
    first_test_day: date
    held_out: tuple[str, ...]
    """People, in an order of chance."""

    @property
    def training(self) -> list[Visit]:
        held = set(self.held_out)
        return [v for v in self.visits if v.day < self.first_test_day and v.person not in held]

    def samples(self) -> tuple[list[Item], Reader]:
        """A day is taken for an outfit. The pictures stay in memory, and are written nowhere."""
        named = {Path(crop.id): (v, crop) for v in self.training for crop in v.crops}
        items = [
            Item((name,), v.person, "train", outfit=v.day.isoformat(), modality=v.modality)
            for name, (v, _) in named.items()
        ]
        return items, lambda name: _picture(named[name][1])


def read_visits(connection: Connection) -> list[Visit]:
    by_event = defaultdict(list)
    for crop in crops.named(connection):
        by_event[crop.event_id].append(crop)
    return [
        Visit(id, own[0].identity_id, own[0].seen_at, own[0].modality, tuple(own))
        for id, own in by_event.items()
    ]


def split(visits: Sequence[Visit], seed: int) -> Split:
    """Those who came both before the test's days and on them can be held out."""
    if not visits:
        raise BadInput(
            "no_crops",
            "No crops are kept. Serve with DPRIME_KEEP_CROPS=true for a week or more, and send "
            "pictures that show the whole body.",
        )
    days = sorted({visit.day for visit in visits})
    first_test_day = days[-math.ceil(HELD_DAYS * len(days))]
    before, after = (
        {visit.person for visit in visits if (visit.day < first_test_day) == is_before}
        for is_before in (True, False)
    )
    regulars = sorted(before & after)
    if len(regulars) < LEAST_PEOPLE:
        raise BadInput(
            "too_few_crops",
            f"A test needs {LEAST_PEOPLE} people with crops both from before {first_test_day} and "
            f"from then on, and there are {len(regulars)}. In all, {people(len(before | after))} "
            f"came on {count(len(days), 'day')}. Let the site run for longer.",
        )
    order = np.random.default_rng(seed).permutation(regulars).tolist()
    return Split(visits, first_test_day, tuple(order[: round(HELD_PEOPLE * len(order))]))


def _picture(crop: CropRecord) -> Image:
    return decode_image(crop.jpeg, Limits()).pixels
