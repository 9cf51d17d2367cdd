"""Samples of known non-members, which show how real strangers score at this site."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from app.gallery.types import Caution
from app.replica.async_database import AsyncDatabase
from app.replica.epochs import EpochBuilder
from app.replica.mirror import Mirror
from app.replica.pool_check import require_pool
from app.replica.readiness import Readiness
from app.replica.searcher import Searcher
from app.replica.writer import Writer
from app.service import faces, remarks
from app.service.submissions import SampleReader, Submission
from app.store import events, non_members
from app.store.log import Write
from app.store.records import EventRecord, SightingRecord
from dprime_client.contract.common import Page
from dprime_client.contract.enrolment import SampleCaution
from dprime_client.contract.events import CalibrateDetails, ClearDetails
from dprime_client.contract.threshold import Calibrated, Calibration, NonMember
from models.errors import BadInput, Conflict, NotFound
from models.sample import Sighting

IS_MEMBER = (
    "Matches an enrolled person. It is set aside if it scores far above the other non-members. "
    "If it is them, remove it: `dprime calibrate --list` shows its id."
)


@dataclass
class Calibrator:
    readiness: Readiness
    reader: SampleReader
    database: AsyncDatabase
    mirror: Mirror
    searcher: Searcher
    writer: Writer
    epochs: EpochBuilder
    max_non_members: int

    async def add(self, key_id: str, submissions: Sequence[Submission]) -> Calibrated:
        """Everyone in each sample counts as a non-member. Returns once the threshold has moved."""
        self.readiness.require_ready()
        usable: list[tuple[int, Sighting]] = []
        errors: dict[int, BadInput] = {}
        for index, found in enumerate(await self.reader.read_each(submissions)):
            if isinstance(found, BadInput):
                errors[index] = found
            elif people := list(filter(self.reader.can_identify, found)):
                usable += [(index, sighting) for sighting in people]
            else:
                errors[index] = self.reader.unusable(found[0])
        if not usable:
            raise remarks.nothing_usable(errors)

        warnings = await self._look_alikes(usable)
        ids, repeats = await self.writer.change(self._store, key_id, submissions, usable)
        added = len(ids)
        if added:
            await self.epochs.refresh()
        skipped = remarks.skipped(errors | dict.fromkeys(repeats, remarks.duplicate()))
        state = await self.show()
        used = [faces.used(index, seen) for index, seen in usable if submissions[index].sample]
        return Calibrated(
            **vars(state), added=added, samples=ids, skipped=skipped, warnings=warnings, used=used
        )

    async def show(self) -> Calibration:
        counts = await self.database.read(non_members.counts)
        summary = await asyncio.to_thread(self.mirror.gallery.summary)
        return Calibration(
            total=sum(counts.values()),
            modalities=counts,
            set_aside=summary.set_aside,
            threshold=summary.threshold,
            calibrated=summary.calibrated,
            supported_fpir=summary.supported_fpir,
            advice=summary.warnings,
        )

    async def samples(self, limit: int, offset: int) -> Page[NonMember]:
        stored = await self.database.read(non_members.page, limit, offset)
        total = sum((await self.database.read(non_members.counts)).values())
        sightings = [
            Sighting(s.vectors, s.quality, s.modality).only(self.reader.channels) for s in stored
        ]
        decisions = await self.searcher.identify_in_turns(sightings)
        items = [
            self._shown(each, decision.matched)
            for each, decision in zip(stored, decisions, strict=True)
        ]
        return Page(items=items, total=total)

    async def remove(self, key_id: str, id: str | None = None) -> None:
        """One sample, or with no id all of them."""

        def change(write: Write) -> None:
            details = ClearDetails(removed=non_members.remove(write, id))
            if id is not None and not details.removed:
                raise NotFound("sample", "GET /calibration/samples lists those that are stored.")
            events.record(write, EventRecord(kind="calibrate", key_id=key_id, details=details))

        await self.writer.change(change)
        await self.epochs.refresh()
        await self.database.scrub()  # after the epoch that was fitted with them has gone too

    def _shown(self, sample: SightingRecord, matched: str | None) -> NonMember:
        identity, name = self.mirror.labels.get(matched or "", (None, None))
        return NonMember(
            **vars(sample),
            channels=list(sample.vectors),
            accepted_as=identity,
            accepted_name=name,
            accepted_id=identity and matched,
        )

    async def _look_alikes(self, usable: list[tuple[int, Sighting]]) -> list[SampleCaution]:
        """These are kept all the same: strangers who score high are what calibration is for."""
        decisions = await self.searcher.identify_in_turns([sighting for _, sighting in usable])
        warnings = []
        for (index, _), decision in zip(usable, decisions, strict=True):
            if decision.accepted:
                caution = Caution("looks_like_other", decision.matched)
                described = vars(remarks.describe(caution, self.mirror.labels))
                warnings.append(SampleCaution(index=index, **described | {"detail": IS_MEMBER}))
        return warnings

    def _store(
        self,
        write: Write,
        key_id: str,
        submissions: Sequence[Submission],
        usable: list[tuple[int, Sighting]],
    ) -> tuple[list[str], list[int]]:
        """Return the new samples' ids, and the indexes of those that were stored already."""
        require_pool(write.connection, self.mirror.pool)
        digests = non_members.digests(write.connection)
        added, repeats = [], []
        for index, seen in usable:
            digest = submissions[index].digest(seen)
            if digest in digests:
                repeats.append(index)
                continue
            digests.add(digest)
            record = SightingRecord(
                vectors=seen.vectors, digest=digest, quality=seen.quality, modality=seen.modality
            )
            added.append(record)
        if len(digests) > (limit := self.max_non_members):
            raise Conflict(
                "calibration_full",
                f"{limit} non-member samples may be kept, and these would make {len(digests)}. "
                "Clear them with DELETE /calibration, or raise DPRIME_MAX_NON_MEMBERS.",
            )
        non_members.add(write, added)
        details = CalibrateDetails(added=len(added))
        events.record(write, EventRecord(kind="calibrate", key_id=key_id, details=details))
        return [record.id for record in added], repeats
