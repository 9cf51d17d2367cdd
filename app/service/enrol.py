"""Enrolment: an operator's samples become trusted exemplars."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from app.gallery.types import Caution
from app.replica.async_database import AsyncDatabase
from app.replica.mirror import Mirror
from app.replica.pool_check import require_pool
from app.replica.readiness import Readiness
from app.replica.writer import Writer
from app.service import remarks
from app.service.submissions import SampleReader, Submission
from app.settings import DAY, Settings
from app.store import events, exemplars, identities, pictures
from app.store.log import Write
from app.store.records import EventRecord, IdentityRecord, new_event_id, new_id
from dprime_client.contract.enrolment import Enrolled, SampleCaution
from dprime_client.contract.events import EnrollDetails
from models.errors import BadInput
from models.sample import Sighting


@dataclass
class Enrolment:
    readiness: Readiness
    reader: SampleReader
    database: AsyncDatabase
    mirror: Mirror
    writer: Writer
    settings: Settings

    async def enrol(
        self, key_id: str, identity: str, facts: dict[str, Any], submissions: Sequence[Submission]
    ) -> Enrolled:
        """`facts` are the fields of the identity that the request gives, such as its name."""
        self.readiness.require_ready()
        found = await self.reader.read_each(submissions, thumbnail=True)
        known = await self.database.read(identities.find, identity)
        usable, errors = self._sort(submissions, found, is_known=known is not None)
        cautions = await asyncio.to_thread(self._cautions, known.id if known else new_id(), usable)
        event_id = new_event_id()

        def store(write: Write) -> tuple[str, EnrollDetails]:
            require_pool(write.connection, self.mirror.pool)
            id, created = _save_person(write, identity, facts)
            added = []
            for index, sighting in usable.items():
                exemplar = submissions[index].record(sighting, id, event_id)
                if same := exemplars.keep_or_make_way(write, exemplar):
                    errors[index] = remarks.duplicate(exemplar_id=same)
                    continue
                exemplars.add(write, [exemplar])
                until = exemplar.created_at + self.settings.thumbnail_days * DAY
                pictures.add_thumbnail(write, exemplar.id, sighting.thumbnail, until)
                if self.settings.keep_sources and (sample := submissions[index].sample):
                    pictures.add_source(write, exemplar.id, sample)
                added.append(exemplar.id)
            done = EnrollDetails(exemplars=added, created=created)
            event = EventRecord(
                id=event_id, kind="enroll", key_id=key_id, identity_id=id, details=done
            )
            events.record(write, event)
            return id, done

        id, done = await self.writer.change(store)
        warnings = [
            SampleCaution(index=index, **vars(remarks.describe(caution, self.mirror.labels)))
            for index, caution in cautions
            # Another request may have created this same person since the cautions were sought.
            if index not in errors and caution.other_identity_id != id
        ]
        skipped = remarks.skipped(errors)
        return Enrolled(id=id, identity=identity, skipped=skipped, warnings=warnings, **vars(done))

    def _sort(
        self,
        submissions: Sequence[Submission],
        found: Sequence[list[Sighting] | BadInput],
        is_known: bool,
    ) -> tuple[dict[int, Sighting], dict[int, BadInput]]:
        """Split samples, by index, into the usable and the refused. Raise if none is usable."""
        people = [
            _without_covered_face(submission, _one_person(each))
            for submission, each in zip(submissions, found, strict=True)
        ]
        can_identify = self.reader.can_identify
        anchored = is_known or any(isinstance(p, Sighting) and can_identify(p) for p in people)
        usable, errors = {}, {}
        for index, person in enumerate(people):
            if isinstance(person, BadInput):
                errors[index] = person
            elif can_identify(person) or (anchored and _can_support(submissions[index], person)):
                usable[index] = person
            elif "covered_face" in person.flaws.values():
                errors[index] = remarks.covered_face()
            else:
                errors[index] = self.reader.unusable(person)
        if not usable:
            raise remarks.nothing_usable(errors)
        return usable, errors

    def _cautions(self, id: str, usable: Mapping[int, Sighting]) -> list[tuple[int, Caution]]:
        found = self.mirror.gallery.cautions_together(id, list(usable.values()))
        return [
            (index, caution)
            for (index, sighting), among_others in zip(usable.items(), found, strict=True)
            for caution in remarks.on_picture(sighting) + among_others
        ]


def _one_person(found: list[Sighting] | BadInput) -> Sighting | BadInput:
    if isinstance(found, BadInput):
        return found
    if len(found) > 1:
        return BadInput(
            "several_people",
            f"The sample shows {len(found)} people. Send it again with `box` set to one of "
            "`boxes`, or use a picture of this person alone.",
            boxes=[asdict(sighting.box) for sighting in found if sighting.box],
        )
    return found[0]


def _without_covered_face(
    submission: Submission, found: Sighting | BadInput
) -> Sighting | BadInput:
    """Covered faces resemble each other, whatever their quality. A stated quality insists."""
    if isinstance(found, BadInput):
        return found
    covered = {name for name, flaw in found.flaws.items() if flaw == "covered_face"}
    return found.only(found.vectors.keys() - (covered - submission.quality.keys()))


def _can_support(submission: Submission, sighting: Sighting) -> bool:
    """A walk seen from behind is worth keeping. One picture with only generic features is not."""
    sample = submission.sample
    is_still = sample is not None and len(sample.frames) == 1 and sighting.seen is None
    return bool(sighting.vectors) and not is_still


def _save_person(write: Write, identity: str, facts: dict[str, Any]) -> tuple[str, bool]:
    """Return their id, and whether they are new."""
    known = identities.find(write.connection, identity)
    if known is None:
        identities.add(write, person := IdentityRecord(identity=identity, **facts))
    elif (person := replace(known, **facts)) != known:
        identities.update(write, person)
    return person.id, known is None
