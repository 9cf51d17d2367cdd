"""What a verdict changes, and the way back. Each change is noted in the verdict's ruling."""

import time
from dataclasses import dataclass, replace

from app.settings import DAY, Settings
from app.store import channels, crops, exemplars, held, pictures, reviews, rulings
from app.store.ageing import aged
from app.store.log import Write
from app.store.records import (
    DenialRecord,
    ExemplarRecord,
    HeldRecord,
    OwnedRecord,
    ReviewRecord,
    RulingRecord,
    VisitRecord,
)
from app.store.visit_book import VisitBook
from dprime_client.contract.common import Verdict
from dprime_client.contract.sightings import Ruling
from models.errors import Conflict

_REVIEW_FACTS = ("decision", "reason", "score", "threshold", "expires_at")


@dataclass(frozen=True)
class Case:
    """A decision that took somebody for `candidate`, and its visit if it was part of one."""

    candidate: str
    event_id: str
    visit: VisitRecord | None


class RulingBook:
    """For one transaction."""

    def __init__(self, write: Write, settings: Settings) -> None:
        self.visits = VisitBook(write.connection, settings.visit_seconds)
        self.now = time.time()
        self._write, self._settings = write, settings
        self._taken: list[HeldRecord] = []

    def kept(self, case: Case) -> list[OwnedRecord]:
        """What is left of the sighting, and of the one that named its visit."""
        connection = self._write.connection
        found: list[OwnedRecord] = []
        for id in self._decisions(case):
            sighting = (
                reviews.of_event(connection, id, self.now)
                or held.open_match(connection, id, self.now)
                or exemplars.admitted_by(connection, id)
            )
            if sighting is not None and sighting.identity_id == case.candidate:
                found.append(sighting)
        return found

    def rule(self, case: Case, verdict: Verdict, person: str | None) -> Ruling:
        """`person` is who it really is, if anyone."""
        settings, kept = self._settings, self.kept(case)
        ruling = RulingRecord(
            identity_id=case.candidate,
            subject_id=person,
            position=self._write.position,
            expires_at=self.now + max(settings.denial_days, settings.match_days) * DAY,
        )
        for review in (each for each in kept if isinstance(each, ReviewRecord)):
            self._take_review(review)
        # Read before a denial takes an admitted exemplar's thumbnail away.
        picture = self._picture(kept[0]) if kept else None
        for seen in kept if person else ():
            crops.confirm(
                self._write, str(seen.event_id), str(person), ruling.id, settings.max_crops
            )
        removed = [] if person == case.candidate else self._deny(ruling, case, kept)
        confirmed = self._confirm(ruling, kept[0], picture, person) if person and kept else None

        visit = case.visit
        # That it was not one candidate says nothing against another, whom a later look named.
        if visit is not None and (person or visit.identity_id in (None, case.candidate)):
            ruling.visit_id = visit.id
            ruling.former_id, ruling.former_verdict = visit.identity_id, visit.verdict
            self.visits.rule(visit, verdict, person, self.now)

        rulings.add(self._write, ruling)
        held.put_under(self._write, ruling.id, [each.event_id for each in kept])
        held.add(self._write, (replace(each, ruling_id=ruling.id) for each in self._taken))
        return Ruling(
            id=ruling.id,
            verdict=verdict,
            event_id=case.event_id,
            identity_id=person or case.candidate,
            exemplar_id=confirmed,
            removed=removed,
        )

    def undo(self, ruling: RulingRecord) -> list[str]:
        """Returns the admitted exemplars that are back."""
        write = self._write
        if visit := ruling.visit_id and self.visits.get(ruling.visit_id):
            if rulings.latest(write.connection, [visit.id])[visit.id] != ruling.id:
                raise Conflict("later_verdict", "Its visit has a later verdict. Undo that first.")
            self.visits.rule(visit, ruling.former_verdict, ruling.former_id, self.now)
        exemplars.remove(write, filter(None, [ruling.exemplar_id]))
        reviews.remove_denials(write, ruling.denial_ids, ruling.identity_id)
        crops.undo_verdict(write, ruling.subject_id, ruling.id)
        restored = []
        for taken in held.release(write, ruling.id):
            if taken.origin == "review":
                review = taken.moved_to(ReviewRecord, thumbnail=taken.thumbnail, **taken.facts)
                reviews.put_back(write, review)
            elif not exemplars.with_digest(write.connection, taken.identity_id, taken.digest):
                self._readmit(taken)
                restored.append(taken.id)
        rulings.remove(write, ruling.id)
        return restored

    def _decisions(self, case: Case) -> list[str]:
        naming = case.visit and case.visit.identified_at is not None and case.visit.event_id
        return list(dict.fromkeys([case.event_id, naming or case.event_id]))

    def _picture(self, sighting: OwnedRecord) -> bytes | None:
        if isinstance(sighting, ReviewRecord | HeldRecord):
            return sighting.thumbnail
        return pictures.thumbnail(self._write.connection, sighting.id, self.now)

    def _confirm(
        self, ruling: RulingRecord, seen: OwnedRecord, picture: bytes | None, person: str
    ) -> str:
        if same := exemplars.with_digest(self._write.connection, person, seen.digest):
            if same.source != "admitted":
                return same.id
            self._take_admitted(same)
        pool = channels.by_name(self._write.connection)
        # The exemplar is made now, but the sighting may be days old.
        left = aged(seen.moved_to(ExemplarRecord, source="confirmed"), pool, self.now)
        exemplar = aged(left.copy_as(ExemplarRecord, identity_id=person, source="confirmed"), pool)
        self._add(exemplar, picture)
        ruling.exemplar_id = exemplar.id
        return exemplar.id

    def _deny(self, ruling: RulingRecord, case: Case, kept: list[OwnedRecord]) -> list[str]:
        """Remove what was admitted from the sightings or their track, and bar it all."""
        own = exemplars.of_identity(self._write.connection, case.candidate)
        wrong = [e for e in own if e.source == "admitted" and self._is_from(e, case.visit, kept)]
        for exemplar in wrong:
            self._take_admitted(exemplar)
        events = {case.event_id, *(each.event_id for each in (*wrong, *kept))}
        crops.deny(self._write, case.candidate, events, case.visit.id if case.visit else None)
        for denied in {each.digest: each for each in (*wrong, *kept)}.values():
            denial = DenialRecord(
                identity_id=case.candidate,
                subject_id=ruling.subject_id,
                event_id=str(denied.event_id),
                expires_at=self.now + self._settings.denial_days * DAY,
                vectors=denied.vectors,
            )
            reviews.add_denial(self._write, denial)
            ruling.denial_ids.append(denial.id)
        return [exemplar.id for exemplar in wrong]

    def _is_from(
        self, exemplar: ExemplarRecord, visit: VisitRecord | None, kept: list[OwnedRecord]
    ) -> bool:
        """Trackers start their numbers again in time, so a track is only itself for a while."""
        spans = [(each.camera, each.track_id, each.created_at, each.created_at) for each in kept]
        if visit is not None:
            spans.append((visit.camera, visit.track_id, visit.created_at, visit.touched_at))
        slack = self._settings.track_seconds
        return any(each.digest == exemplar.digest for each in kept) or any(
            track_id is not None
            and (camera, track_id) == (exemplar.camera, exemplar.track_id)
            and first - slack <= exemplar.created_at <= last + slack
            for camera, track_id, first, last in spans
        )

    def _take_review(self, review: ReviewRecord) -> None:
        facts = {name: getattr(review, name) for name in _REVIEW_FACTS}
        self._hold(review, origin="review", facts=facts)
        reviews.remove(self._write, review.id)

    def _take_admitted(self, exemplar: ExemplarRecord) -> None:
        self._hold(exemplar, origin="admitted", facts={"expires_at": exemplar.expires_at})
        exemplars.remove(self._write, [exemplar.id])

    def _hold(self, sighting: OwnedRecord, **fields: object) -> None:
        until, picture = self.now + self._settings.match_days * DAY, self._picture(sighting)
        self._taken.append(
            sighting.moved_to(HeldRecord, expires_at=until, thumbnail=picture, **fields)
        )

    def _readmit(self, taken: HeldRecord) -> None:
        self._add(taken.moved_to(ExemplarRecord, source="admitted", **taken.facts), taken.thumbnail)
        exemplars.evict(self._write, taken.identity_id, keep=self._settings.max_admitted)

    def _add(self, exemplar: ExemplarRecord, picture: bytes | None) -> None:
        exemplars.add(self._write, [exemplar])
        until = exemplar.created_at + self._settings.thumbnail_days * DAY
        pictures.add_thumbnail(self._write, exemplar.id, picture, until)
