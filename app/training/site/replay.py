"""The test's days once more, with the faces hidden, through the gallery that the service uses.

Each visit is first searched for, and then learnt, as its face or an operator had it learnt.
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.gallery.gallery import Gallery
from app.gallery.types import Decision, Exemplar, Policy
from app.store.ageing import aged
from app.store.records import ExemplarRecord
from app.training.site.visits import Split, Visit
from models.pool import Channel
from models.sample import Sighting

EPOCHS = 24
"""A site builds far more, but little changes from one to the next."""
MOST_STRANGERS = 2000


@dataclass(frozen=True)
class Models:
    """One pool, and what it makes of the site."""

    channels: Sequence[Channel]
    enrolled: Sequence[ExemplarRecord]
    sightings: Mapping[str, Sighting]
    """By visit."""


@dataclass
class Outcome:
    """By visit: how far it passed its threshold, or −inf if it was not let in as it should be."""

    members: dict[str, float] = field(default_factory=dict)
    strangers: dict[str, float] = field(default_factory=dict)
    """These should not be let in at all."""


def replay(split: Split, models: Models, policy: Policy) -> Outcome:
    """No stranger's picture is kept, so each half of the held-out people takes a turn as them."""
    halves = set(split.held_out[::2]), set(split.held_out[1::2])
    first, second = (_replay(split, models, policy, strangers) for strangers in halves)
    return Outcome(second.members | first.members, first.strangers | second.strangers)


def _replay(split: Split, models: Models, policy: Policy, outsiders: set[str]) -> Outcome:
    own = [visit for visit in split.visits if visit.person not in outsiders]
    tested = [visit for visit in own if visit.day >= split.first_test_day]
    strangers = [visit for visit in split.visits if visit.person in outsiders]
    strangers = strangers[:: math.ceil(2 * len(strangers) / MOST_STRANGERS)]
    turns = np.array_split(np.arange(len(strangers)), len(tested))

    site, outcome = _Site(models, policy), Outcome()
    site.store([each for each in models.enrolled if each.identity_id not in outsiders])
    site.learn(own[: len(own) - len(tested)])
    for place, (visit, turn) in enumerate(zip(tested, turns, strict=True)):
        site.expire(visit.seen_at)
        if place % math.ceil(len(tested) / EPOCHS) == 0:
            site.gallery.refresh()
        asked = [visit, *(strangers[row] for row in turn)]
        member, *others = site.gallery.identify([models.sightings[v.id] for v in asked], top_k=1)
        outcome.members[visit.id] = _margin(member) if member.matched == visit.person else -math.inf
        outcome.strangers |= {v.id: _margin(d) for v, d in zip(asked[1:], others, strict=True)}
        site.learn([visit])
    return outcome


def _margin(decision: Decision) -> float:
    if not decision.accepted or decision.threshold is None:
        return -math.inf
    return decision.candidates[0].score - decision.threshold


class _Site:
    """A gallery whose vectors age by the visits' own times."""

    def __init__(self, models: Models, policy: Policy) -> None:
        self.gallery = Gallery(models.channels, policy)
        self._sightings = models.sightings
        self._channels = {channel.name: channel for channel in models.channels}
        self._due: list[tuple[float, str, ExemplarRecord]] = []

    def learn(self, visits: Sequence[Visit]) -> None:
        records = (
            ExemplarRecord(
                id=visit.id,
                identity_id=visit.person,
                source="admitted",
                created_at=visit.seen_at,
                digest=visit.id,
                vectors=self._sightings[visit.id].vectors,
                quality=self._sightings[visit.id].quality,
            )
            for visit in visits
        )
        self.store([aged(record, self._channels) for record in records])

    def expire(self, now: float) -> None:
        left = []
        while self._due and self._due[0][0] <= now:
            left.append(aged(heapq.heappop(self._due)[2], self._channels, now))
        self.store(left)

    def store(self, records: Sequence[ExemplarRecord]) -> None:
        kept, spent = [], []
        for record in records:
            vectors = {k: each for k, each in record.vectors.items() if k in self._channels}
            if not vectors:
                spent.append(record.id)
                continue
            facts = (record.source, record.quality, record.created_at)
            kept.append(Exemplar(record.id, record.identity_id, vectors, *facts))
            if record.expires_at is not None:
                heapq.heappush(self._due, (record.expires_at, record.id, record))
        self.gallery.apply(kept, spent)
