"""The test's days once more, with the faces hidden, through the gallery that the service uses.

Each visit is first searched for, and then learnt, as its face or an operator had it learnt.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from app.gallery.gallery import Gallery
from app.gallery.types import Decision, Exemplar, Policy
from app.settings import DAY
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
    shares = np.array_split(np.arange(len(strangers)), len(tested))
    beside = {
        v.id: [strangers[row] for row in rows] for v, rows in zip(tested, shares, strict=True)
    }
    # The day before decides which clothes are known when the test begins.
    lived = [visit for visit in own if visit.seen_at > tested[0].seen_at - DAY]

    site, outcome = _Site(models, policy, outsiders), Outcome()
    site.store(map(site.exemplar, own[: len(own) - len(lived)]))
    size = math.ceil(len(lived) / EPOCHS)
    for epoch in (lived[start : start + size] for start in range(0, len(lived), size)):
        site.gallery.refresh()
        for turn in _turns(epoch):
            site.expire(turn[0].seen_at)
            members = [visit for visit in turn if visit.id in beside]
            for visit, found in site.search(members):
                is_right = found.matched == visit.person
                outcome.members[visit.id] = _margin(found) if is_right else -math.inf
            others = [each for visit in members for each in beside[visit.id]]
            outcome.strangers |= {visit.id: _margin(found) for visit, found in site.search(others)}
            site.learn(turn)
    return outcome


def _turns(visits: Sequence[Visit]) -> Iterator[list[Visit]]:
    """Different people within one hour. A change for each visit would take the gallery hours."""
    turn: dict[str, Visit] = {}
    for _, hour in groupby(visits, lambda visit: visit.seen_at // 3600):
        for visit in hour:
            if visit.person in turn:
                yield list(turn.values())
                turn = {}
            turn[visit.person] = visit
        yield list(turn.values())
        turn = {}


def _margin(decision: Decision) -> float:
    if not decision.accepted or decision.threshold is None:
        return -math.inf
    return decision.candidates[0].score - decision.threshold


class _Site:
    """A gallery whose vectors age by the visits' own times."""

    def __init__(self, models: Models, policy: Policy, outsiders: set[str]) -> None:
        self.gallery = Gallery(models.channels, policy)
        self._sightings = models.sightings
        self._channels = {channel.name: channel for channel in models.channels}
        self._records: dict[str, ExemplarRecord] = {}
        enrolled = [each for each in models.enrolled if each.identity_id not in outsiders]
        faces = {channel.name for channel in models.channels if channel.shows == "face"}
        self._faces = {
            each.identity_id: face
            for each in enrolled
            if (face := Sighting(each.vectors, each.quality).only(faces)).vectors
        }
        self.store(enrolled)

    def exemplar(self, visit: Visit) -> ExemplarRecord:
        seen = self._sightings[visit.id]
        return ExemplarRecord(
            id=visit.id,
            identity_id=visit.person,
            source="admitted",
            created_at=visit.seen_at,
            digest=visit.id,
            vectors=seen.vectors,
            quality=seen.quality,
        )

    def search(self, visits: Sequence[Visit]) -> Iterator[tuple[Visit, Decision]]:
        found = self.gallery.identify([self._sightings[visit.id] for visit in visits], top_k=1)
        return zip(visits, found, strict=True)

    def learn(self, visits: Sequence[Visit]) -> None:
        """With an enrolled face for their own, they give live evidence and outdate clothes."""
        faced = [visit for visit in visits if visit.person in self._faces]
        whole = [joined(self._sightings[v.id], self._faces[v.person]) for v in faced]
        decisions = self.gallery.identify(whole, top_k=1, sources=["replay"] * len(whole))
        changed = {visit.id: self.exemplar(visit) for visit in visits}
        for id, channel in (each for found in decisions for each in found.admission.outdated):
            old = changed.get(id, self._records[id])
            left = {name: each for name, each in old.vectors.items() if name != channel}
            changed[id] = replace(old, vectors=left)
        self.store(changed.values())

    def expire(self, now: float) -> None:
        due = [each for each in self._records.values() if (each.expires_at or math.inf) <= now]
        self.store(aged(each, self._channels, now) for each in due)

    def store(self, records: Iterable[ExemplarRecord]) -> None:
        kept, spent = [], []
        for record in records:
            self._records[record.id] = aged(record, self._channels)
            if vectors := {k: each for k, each in record.vectors.items() if k in self._channels}:
                facts = (record.source, record.quality, record.created_at)
                kept.append(Exemplar(record.id, record.identity_id, vectors, *facts))
            else:
                spent.append(record.id)
        self.gallery.apply(kept, spent)


def joined(first: Sighting, second: Sighting) -> Sighting:
    vectors, quality = first.vectors | second.vectors, first.quality | second.quality
    return replace(first, vectors=vectors, quality=quality)
