"""Samples of known non-members, which show how real strangers score at this site."""

import asyncio
from collections.abc import Sequence
from typing import Any

from app.gallery.types import Caution
from app.replica.pool_check import require_pool
from app.service.core import Service
from app.service.enrol import nothing_usable, sightings_or_error, skipped_entry
from app.service.errors import Conflict
from app.service.identities import describe_caution
from app.service.submissions import Submission, can_identify, each, ingest_share, unusable
from app.store import non_members
from app.store.log import Write
from app.store.records import EventRecord, SightingRecord
from models.errors import BadInput
from models.sample import Sighting

IS_MEMBER = (
    "Matches an enrolled person. If it is them, it raises the threshold for everyone: "
    "clear the calibration, and send it again without this sample."
)


async def calibrate(
    service: Service, key_id: str, submissions: Sequence[Submission]
) -> dict[str, Any]:
    """Everyone in each sample counts as a non-member. Returns once the threshold has moved."""
    service.require_ready()
    outcomes = await each(
        submissions, lambda s: sightings_or_error(service, s), ingest_share(service)
    )
    usable: list[tuple[int, Sighting]] = []
    errors: dict[int, BadInput] = {}
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, BadInput):
            errors[index] = outcome
        elif people := [sighting for sighting in outcome if can_identify(service, sighting)]:
            usable += [(index, sighting) for sighting in people]
        else:
            errors[index] = unusable(service, outcome[0])
    if not usable:
        raise nothing_usable(errors)

    warnings = await asyncio.to_thread(_look_alikes, service, usable)
    repeats = await service.change(_store, service, submissions, usable)
    added = len(usable) - len(repeats)
    errors |= dict.fromkeys(repeats, BadInput("duplicate", "This sample is already stored."))
    await service.audit.commit(
        EventRecord(kind="calibrate", key_id=key_id, details={"added": added})
    )
    if added:
        await service.epochs.refresh()
    skipped = [skipped_entry(index, errors[index]) for index in sorted(errors)]
    return await status(service) | {"added": added, "skipped": skipped, "warnings": warnings}


async def status(service: Service) -> dict[str, Any]:
    counts = await service.storage.read(non_members.counts)
    summary = await asyncio.to_thread(service.gallery.summary)
    return {
        "total": sum(counts.values()),
        "modalities": counts,
        "threshold": summary.threshold,
        "calibrated": summary.calibrated,
        "supported_fpir": summary.supported_fpir,
        "advice": summary.warnings,
    }


async def clear(service: Service, key_id: str) -> None:
    removed = await service.change(non_members.clear)
    await service.epochs.refresh()
    await service.record_deletion(
        EventRecord(kind="calibrate", key_id=key_id, details={"removed": removed})
    )


def _look_alikes(service: Service, usable: list[tuple[int, Sighting]]) -> list[dict[str, Any]]:
    """These are kept all the same: strangers who score high are what calibration is for."""
    decisions = service.gallery.identify([sighting for _, sighting in usable], 1)
    return [
        describe_caution(service, Caution("looks_like_other", decision.candidates[0].identity_id))
        | {"index": index, "detail": IS_MEMBER}
        for (index, _), decision in zip(usable, decisions, strict=True)
        if decision.accepted
    ]


def _store(
    write: Write,
    service: Service,
    submissions: Sequence[Submission],
    usable: list[tuple[int, Sighting]],
) -> list[int]:
    """Return the indexes of the samples that were stored already."""
    require_pool(write.connection, service.pool)
    digests = non_members.digests(write.connection)
    added, repeats = [], []
    for index, s in usable:
        digest = submissions[index].digest(s)
        if digest in digests:
            repeats.append(index)
            continue
        digests.add(digest)
        added.append(
            SightingRecord(vectors=s.vectors, digest=digest, quality=s.quality, modality=s.modality)
        )
    if len(digests) > (limit := service.settings.max_non_members):
        raise Conflict(
            "calibration_full",
            f"{limit} non-member samples may be kept, and these would make {len(digests)}. "
            "Clear them with DELETE /calibration, or raise DPRIME_MAX_NON_MEMBERS.",
        )
    non_members.add(write, added)
    return repeats
