"""Enrolment: an operator's samples become trusted exemplars."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from app.gallery.types import Caution
from app.replica.async_database import AsyncDatabase
from app.replica.mirror import Mirror
from app.replica.pool_check import require_pool
from app.replica.readiness import Readiness
from app.replica.searcher import Searcher
from app.replica.writer import Writer
from app.service import faces, remarks
from app.service.sifting import Sifted, seeking_bystanders, sift
from app.service.submissions import SampleReader, Submission
from app.settings import DAY, Settings
from app.store import events, exemplars, identities, pictures
from app.store.ageing import aged
from app.store.log import Write
from app.store.records import EventRecord, ExemplarRecord, IdentityRecord, new_event_id, new_id
from dprime_client.contract.enrolment import Enrolled, SampleCaution
from dprime_client.contract.events import EnrollDetails
from models.errors import BadInput, DprimeError, NotFound
from models.pool import Channel
from models.sample import Sighting

GROUP_PEOPLE, GROUP_SAMPLES = 64, 256
"""The most in one transaction, so that other writers do not wait long."""


@dataclass(frozen=True)
class Applicant:
    identity: str
    facts: dict[str, Any]
    """The fields of the identity that the request gives, such as its name."""
    submissions: Sequence[Submission]
    any_case: bool = False
    """Whether an identity that differs only in case is the same person. Not for batches."""
    create_only: bool = False
    id: str | None = None
    """They must be this stored person, whatever has become of the identity."""

    def refusal(self, stored: IdentityRecord | None) -> DprimeError | None:
        if stored is None:
            return NotFound("identity") if self.id else None
        return remarks.taken(stored.id) if self.create_only else None


@dataclass
class _Case:
    """One applicant, on the way from samples that were read to a reply."""

    applicant: Applicant
    id: str
    samples: Sifted
    event_id: str = field(default_factory=new_event_id)
    created: bool = False
    added: dict[int, ExemplarRecord] = field(default_factory=dict)
    refusal: DprimeError | None = None
    """If another request got to the person first."""


_Read = tuple[Applicant, list[list[Sighting] | BadInput]]


@dataclass
class Enrolment:
    readiness: Readiness
    reader: SampleReader
    database: AsyncDatabase
    mirror: Mirror
    searcher: Searcher
    writer: Writer
    settings: Settings
    _group_turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Batches take turns. Side by side they are no quicker, and searches wait twice as long."""

    async def enrol(self, key_id: str, applicant: Applicant) -> Enrolled:
        self.readiness.require_ready()
        [reply] = await self._enrol_group(key_id, [await self._read(applicant)])
        if isinstance(reply, DprimeError):
            raise reply
        return reply

    async def add_samples(
        self, key_id: str, id: str, submissions: Sequence[Submission]
    ) -> Enrolled:
        person = await self.database.read(identities.require, id)
        return await self.enrol(key_id, Applicant(person.identity, {}, submissions, id=id))

    async def enrol_batch(
        self, key_id: str, applicants: Sequence[Applicant | DprimeError]
    ) -> list[Enrolled | DprimeError]:
        """As if one after the other. Somebody who is refused does not affect the rest."""
        self.readiness.require_ready()
        replies: dict[int, Enrolled | DprimeError] = {}
        waiting: dict[int, _Read] = {}
        for place, applicant in enumerate(applicants):
            try:
                if isinstance(applicant, DprimeError):
                    raise applicant
                waiting[place] = await self._read(applicant)
            except DprimeError as error:
                replies[place] = error
            await asyncio.sleep(0)  # Reading embeddings never waits, and so never gives way.
        while waiting:
            # A small gallery's scale changes with every person, and so would the warnings.
            is_small = await asyncio.to_thread(self.mirror.gallery.is_small)
            places = _next_group(waiting, 1 if is_small else GROUP_PEOPLE)
            group = [waiting.pop(place) for place in places]
            replies.update(zip(places, await self._enrol_group(key_id, group), strict=True))
        return [replies[place] for place in range(len(applicants))]

    async def _read(self, applicant: Applicant) -> _Read:
        submissions = list(map(seeking_bystanders, applicant.submissions))
        return applicant, await self.reader.read_each(submissions, thumbnail=True)

    async def _enrol_group(
        self, key_id: str, group: Sequence[_Read]
    ) -> list[Enrolled | DprimeError]:
        """Different people, in one transaction."""
        known = await self.database.read(_known, [applicant for applicant, _ in group])
        judged = [self._case(each, found, known.get(each.identity)) for each, found in group]
        cases = [case for case in judged if isinstance(case, _Case)]
        replies = iter(await self._enrol_cases(key_id, cases) if cases else ())
        return [next(replies) if isinstance(case, _Case) else case for case in judged]

    async def _enrol_cases(self, key_id: str, cases: list[_Case]) -> list[Enrolled | DprimeError]:
        gallery = self.mirror.gallery
        samples = {case.id: list(case.samples.usable.values()) for case in cases}
        examined = await asyncio.to_thread(gallery.examine, samples)
        if len(cases) == 1:
            found = await asyncio.to_thread(gallery.cautions_on, examined)
            await self.writer.change(self._store, key_id, cases)
        else:
            # They can be compared with each other only once they are in the gallery.
            async with self._group_turn, self.searcher.giving_way():
                await self.writer.change(self._store, key_id, cases)
            # Only now are the ids of new people settled.
            whose = [case.id for case in cases for _ in case.samples.usable]
            examined = replace(examined, whose=whose)
            new = {case.id for case in cases if case.created}
            found = await asyncio.to_thread(self.mirror.gallery.cautions_on, examined, new)
        each = iter(found)
        return [self._reply(case, list(islice(each, len(case.samples.usable)))) for case in cases]

    def _store(self, write: Write, key_id: str, cases: Sequence[_Case]) -> None:
        require_pool(write.connection, self.mirror.pool)
        _save_people(write, cases)
        cases = [case for case in cases if case.refusal is None]
        for case in cases:
            _pick_new_samples(write, case, self.reader.channels)
        exemplars.add(write, [exemplar for case in cases for exemplar in case.added.values()])
        for case in cases:
            for index, exemplar in case.added.items():
                until = exemplar.created_at + self.settings.thumbnail_days * DAY
                thumbnail = case.samples.usable[index].thumbnail
                pictures.add_thumbnail(write, exemplar.id, thumbnail, until)
                sample = case.applicant.submissions[index].sample
                if self.settings.keep_sources and sample:
                    pictures.add_source(write, exemplar.id, sample)
        events.record(write, *(_event(key_id, case) for case in cases))

    def _reply(self, case: _Case, found: list[list[Caution]]) -> Enrolled | DprimeError:
        if case.refusal:
            return case.refusal
        usable, bystanders = case.samples.usable, case.samples.bystanders
        warnings = [
            SampleCaution(index=index, **vars(remarks.describe(caution, self.mirror.labels)))
            for (index, sighting), among_others in zip(usable.items(), found, strict=True)
            for caution in remarks.on_picture(sighting, bool(bystanders[index])) + among_others
            # Another request may have created this same person since the cautions were sought.
            if index in case.added and caution.other_identity_id != case.id
        ]
        return Enrolled(
            id=case.id,
            identity=case.applicant.identity,
            skipped=remarks.skipped(case.samples.errors),
            warnings=warnings,
            used=[
                faces.used(index, sighting, bystanders[index])
                for index, sighting in usable.items()
                if case.applicant.submissions[index].sample
            ],
            **vars(_details(case)),
        )

    def _case(
        self,
        applicant: Applicant,
        found: Sequence[list[Sighting] | BadInput],
        known: IdentityRecord | None,
    ) -> _Case | DprimeError:
        if refusal := applicant.refusal(known):
            return refusal
        samples = sift(self.reader, applicant.submissions, found, is_known=bool(known))
        if not samples.usable:
            return remarks.nothing_usable(samples.errors)
        return _Case(applicant, known.id if known else new_id(), samples)


def _next_group(waiting: Mapping[int, _Read], most: int) -> list[int]:
    """The first places. Somebody who is named again starts a new group, and is known by then."""
    places: dict[str, int] = {}
    samples = 0
    for place, (applicant, found) in islice(waiting.items(), most):
        samples += len(found)
        if places and (applicant.identity in places or samples > GROUP_SAMPLES):
            break
        places[applicant.identity] = place
    return list(places.values())


def _known(connection: Connection, applicants: Sequence[Applicant]) -> dict[str, IdentityRecord]:
    """Those who are stored, by the identity that they were asked for under."""
    known = identities.find_each(connection, [each.identity for each in applicants if not each.id])
    for each in applicants:
        if each.id and (person := identities.get(connection, each.id)):
            known[each.identity] = person
    for identity in {each.identity for each in applicants if each.any_case} - known.keys():
        if person := identities.find_in_any_case(connection, identity):
            known[identity] = person
    return known


def _save_people(write: Write, cases: Sequence[_Case]) -> None:
    """Settles each one's id, and whether they are new, now that nobody else can write."""
    known = _known(write.connection, [case.applicant for case in cases])
    new = []
    for case in cases:
        identity, facts = case.applicant.identity, case.applicant.facts
        stored = known.get(identity)
        case.refusal = case.applicant.refusal(stored)
        if case.refusal:
            continue
        if stored is None:
            new.append(person := IdentityRecord(identity=identity, **facts))
        elif (person := replace(stored, **facts)) != stored:
            identities.update(write, person)
        case.id, case.created = person.id, stored is None
    identities.add(write, *new)


def _pick_new_samples(write: Write, case: _Case, channels: Mapping[str, Channel]) -> None:
    holders: dict[str, str] = {}  # by digest
    for index, sighting in case.samples.usable.items():
        exemplar = case.applicant.submissions[index].record(sighting, case.id, case.event_id)
        if exemplar.digest not in holders:
            stored = None if case.created else exemplars.keep_or_make_way(write, exemplar)
            holders[exemplar.digest] = stored or exemplar.id
        if (holder := holders[exemplar.digest]) == exemplar.id:
            case.added[index] = aged(exemplar, channels)
        else:
            case.samples.errors[index] = remarks.duplicate(exemplar_id=holder)


def _details(case: _Case) -> EnrollDetails:
    return EnrollDetails(exemplars=[each.id for each in case.added.values()], created=case.created)


def _event(key_id: str, case: _Case) -> EventRecord:
    return EventRecord(
        id=case.event_id, kind="enroll", key_id=key_id, identity_id=case.id, details=_details(case)
    )
