"""Enrolment: an operator's samples become trusted exemplars."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from app.gallery.types import Caution
from app.replica.pool_check import require_pool
from app.service.core import Service
from app.service.identities import describe_caution
from app.service.submissions import (
    Submission,
    can_identify,
    each,
    ingest_share,
    sightings_of,
    unusable,
)
from app.settings import DAY
from app.store import exemplars, identities, pictures
from app.store.log import Write
from app.store.records import EventRecord, ExemplarRecord, IdentityRecord, new_event_id, new_id
from models.errors import BadInput
from models.sample import Sighting


@dataclass(frozen=True)
class _Usable:
    index: int
    submission: Submission
    sighting: Sighting


@dataclass
class Enrolment:
    id: str
    identity: str
    created: bool
    exemplars: list[str] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[dict[str, Any]] = field(default_factory=list)


async def enrol(
    service: Service,
    key_id: str,
    identity: str,
    facts: dict[str, Any],
    submissions: Sequence[Submission],
) -> Enrolment:
    """`facts` are the fields of the identity that the request gives, such as its name."""
    service.require_ready()
    outcomes = await each(submissions, lambda s: _one_person(service, s), ingest_share(service))
    known = await service.storage.read(identities.find, identity)
    usable, refused = _sort(service, submissions, outcomes, is_known=known is not None)

    id = known.id if known else new_id()
    cautions = await asyncio.to_thread(_cautions, service, id, usable)
    event_id = new_event_id()
    person = IdentityRecord(id=id, identity=identity, **facts)
    result = await service.change(_store, service, person, facts, usable, event_id)

    repeated = {entry["index"] for entry in result.skipped}
    result.warnings = [
        {"index": index, **describe_caution(service, caution)}
        for index, caution in cautions
        # Another request may have created this same person since the id was chosen.
        if index not in repeated and caution.other_identity_id != result.id
    ]
    result.skipped = sorted(result.skipped + refused, key=lambda entry: entry["index"])
    details = {"exemplars": result.exemplars, "created": result.created}
    await service.audit.commit(
        EventRecord(
            id=event_id, kind="enroll", key_id=key_id, identity_id=result.id, details=details
        )
    )
    return result


def skipped_entry(index: int, error: BadInput) -> dict[str, Any]:
    return {"index": index, "reason": error.code, "detail": error.detail, **error.extra}


def nothing_usable(errors: dict[int, BadInput]) -> BadInput:
    """The error for a request whose every sample was refused. A lone sample keeps its own."""
    skipped = [skipped_entry(index, error) for index, error in errors.items()]
    first = next(iter(errors.values()))
    if len(errors) == 1:
        return type(first)(first.code, first.detail, **first.extra, skipped=skipped)
    detail = f"None of the {len(errors)} samples is usable. The first: {first.detail}"
    return BadInput("no_usable_sample", detail, skipped=skipped)


async def sightings_or_error(
    service: Service, submission: Submission, thumbnail: bool = False
) -> list[Sighting] | BadInput:
    """A bad picture only skips its sample. Bad vectors mean a faulty client, and fail them all."""
    try:
        found = await sightings_of(service, submission, thumbnail)
    except BadInput as error:
        if submission.sample is None:
            raise
        return error
    return found or BadInput("no_person", "Nobody was found in the sample. Send another.")


async def _one_person(service: Service, submission: Submission) -> Sighting | BadInput:
    found = await sightings_or_error(service, submission, thumbnail=True)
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


def _sort(
    service: Service,
    submissions: Sequence[Submission],
    outcomes: Sequence[Sighting | BadInput],
    is_known: bool,
) -> tuple[list[_Usable], list[dict[str, Any]]]:
    """Split samples into the usable and the refused, or raise if none is usable."""
    anchored = is_known or any(
        isinstance(outcome, Sighting) and can_identify(service, outcome) for outcome in outcomes
    )
    usable, errors = [], {}
    for index, (submission, outcome) in enumerate(zip(submissions, outcomes, strict=True)):
        if isinstance(outcome, BadInput):
            errors[index] = outcome
        elif can_identify(service, outcome) or (anchored and _can_support(submission, outcome)):
            usable.append(_Usable(index, submission, outcome))
        else:
            errors[index] = unusable(service, outcome)
    if not usable:
        raise nothing_usable(errors)
    return usable, [skipped_entry(index, error) for index, error in errors.items()]


def _can_support(submission: Submission, sighting: Sighting) -> bool:
    """A walk seen from behind is worth keeping. One picture with only generic features is not."""
    sample = submission.sample
    is_still = sample is not None and len(sample.frames) == 1 and sighting.seen is None
    return bool(sighting.vectors) and not is_still


def _cautions(service: Service, id: str, usable: list[_Usable]) -> list[tuple[int, Caution]]:
    found = []
    for item in usable:
        cautions = service.gallery.cautions(id, item.sighting)
        # The gallery has nothing to compare a new person's samples with, but each other.
        others = [other.sighting for other in usable if other is not item]
        if id not in service.replica.labels and _is_odd_one_out(service, item.sighting, others):
            cautions = [*cautions, Caution("unlike_self")]
        found += [(item.index, caution) for caution in cautions]
    return found


def _is_odd_one_out(service: Service, sighting: Sighting, others: list[Sighting]) -> bool:
    matches = [
        float(vector @ other.vectors[name]) >= floor
        for name, vector in sighting.vectors.items()
        if (floor := service.channels[name].floor) is not None
        for other in others
        if name in other.vectors
    ]
    return bool(matches) and not any(matches)


def _store(
    write: Write,
    service: Service,
    person: IdentityRecord,
    facts: dict[str, Any],
    usable: list[_Usable],
    event_id: str,
) -> Enrolment:
    require_pool(write.connection, service.pool)
    known = identities.find(write.connection, person.identity)
    if known is None:
        # A new id, because the one chosen earlier may be that of someone erased since.
        person = replace(person, id=new_id())
        identities.add(write, person)
    elif (person := replace(known, **facts)) != known:
        identities.update(write, person)

    result = Enrolment(person.id, person.identity, created=known is None)
    for item in usable:
        digest = item.submission.digest(item.sighting)
        if same := keep_or_make_way(write, person.id, digest, item.sighting.vectors):
            repeat = BadInput("duplicate", "This sample is already stored.", exemplar_id=same)
            result.skipped.append(skipped_entry(item.index, repeat))
        else:
            result.exemplars.append(_add(write, service, person.id, item, digest, event_id))
    return result


def _add(
    write: Write, service: Service, identity_id: str, item: _Usable, digest: str, event_id: str
) -> str:
    submission, sighting = item.submission, item.sighting
    exemplar = ExemplarRecord(
        identity_id=identity_id,
        vectors=sighting.vectors,
        digest=digest,
        quality=sighting.quality,
        modality=sighting.modality,
        event_id=event_id,
        camera=submission.camera,
        track_id=submission.track_id,
        captured_at=submission.captured_at,
    )
    store_exemplar(write, service, exemplar, sighting.thumbnail)
    if service.settings.keep_sources and submission.sample is not None:
        pictures.add_source(write, exemplar.id, submission.sample)
    return exemplar.id


def keep_or_make_way(
    write: Write, identity_id: str, digest: str, channels: Iterable[str]
) -> str | None:
    """The id of the exemplar that already holds a sample that an operator vouches for.

    One that was only admitted, or that lacks a channel which the pool has gained, is removed.
    """
    same = exemplars.with_digest(write.connection, identity_id, digest)
    if same is None:
        return None
    if same.source != "admitted" and same.vectors.keys() >= set(channels):
        return same.id
    exemplars.remove(write, [same.id])
    return None


def store_exemplar(
    write: Write, service: Service, exemplar: ExemplarRecord, thumbnail: bytes | None
) -> None:
    exemplars.add(write, [exemplar])
    if thumbnail is not None:
        expires_at = time.time() + service.settings.thumbnail_days * DAY
        pictures.add_thumbnail(write, exemplar.id, thumbnail, expires_at)
