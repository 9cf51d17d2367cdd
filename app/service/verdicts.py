"""An operator's word on what enrichment did: reviews, denials and undo."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from app.metrics import Metrics
from app.replica.writer import Writer
from app.settings import DAY, Settings
from app.store import events, exemplars, identities, pictures, reviews
from app.store.log import Write
from app.store.records import DenialRecord, EventRecord, ExemplarRecord, OwnedRecord, ReviewRecord
from app.store.visit_book import VisitBook
from dprime_client.contract.common import Verdict
from dprime_client.contract.events import ReviewDetails
from dprime_client.contract.sightings import Ruling
from models.errors import BadInput, Conflict, NotFound


@dataclass
class Verdicts:
    writer: Writer
    metrics: Metrics
    settings: Settings

    async def rule_on_review(
        self, key_id: str, id: str, verdict: Verdict, to_id: str | None, to_identity: str | None
    ) -> Ruling:
        """`reassign` names its person by id or by the operator's key."""

        def rule(write: Write) -> Ruling:
            review = reviews.get(write.connection, id, time.time())
            if review is None:
                raise NotFound("review", "It may have had its verdict, or have expired.")
            reviews.remove(write, review.id)
            if verdict == "deny":
                self._correct_visit(write, review, verdict, None)
                return self._deny(write, review)
            candidate = review.identity_id
            owner = candidate if verdict == "confirm" else _target(write, to_id, to_identity)
            self._correct_visit(write, review, verdict, owner)
            return Ruling(
                verdict=verdict,
                event_id=review.event_id,
                identity_id=owner,
                removed=[] if owner == candidate else self._deny(write, review, owner).removed,
                exemplar_id=self._confirm(write, review, owner),
            )

        return await self._carry_out(key_id, rule)

    async def deny_event(self, key_id: str, event_id: str) -> Ruling:
        """Say "not this person" of a sighting that was admitted or queued."""

        def rule(write: Write) -> Ruling:
            review = reviews.of_event(write.connection, event_id, time.time())
            sighting = review or exemplars.admitted_by(write.connection, event_id)
            if sighting is None:
                raise Conflict(
                    "sighting_not_kept",
                    "Nothing is kept of this event's sighting, so there is nothing to deny. "
                    "Only sightings that are admitted or await review are kept.",
                )
            if review is not None:
                reviews.remove(write, review.id)
            self._correct_visit(write, sighting, "deny", None)
            return self._deny(write, sighting)

        return await self._carry_out(key_id, rule)

    def _correct_visit(
        self, write: Write, seen: OwnedRecord, verdict: Verdict, person: str | None
    ) -> None:
        if seen.camera is not None and seen.track_id is not None:
            book = VisitBook(write.connection, self.settings.visit_seconds)
            book.rule(seen, verdict, person, time.time())

    def _confirm(self, write: Write, review: ReviewRecord, identity_id: str) -> str:
        exemplar = review.copy_as(ExemplarRecord, identity_id=identity_id, source="confirmed")
        if same := exemplars.keep_or_make_way(write, exemplar):
            return same
        exemplars.add(write, [exemplar])
        until = exemplar.created_at + self.settings.thumbnail_days * DAY
        pictures.add_thumbnail(write, exemplar.id, review.thumbnail, until)
        return exemplar.id

    def _deny(self, write: Write, seen: OwnedRecord, subject_id: str | None = None) -> Ruling:
        """Remove what was admitted from the sighting or its track, and bar it from matching."""

        def is_from_it(exemplar: ExemplarRecord) -> bool:
            same_track = (
                seen.track_id is not None
                and (exemplar.camera, exemplar.track_id) == (seen.camera, seen.track_id)
                and abs(exemplar.created_at - seen.created_at) <= self.settings.track_seconds
            )
            return exemplar.source == "admitted" and (same_track or exemplar.digest == seen.digest)

        id = seen.identity_id
        wrong = list(filter(is_from_it, exemplars.of_identity(write.connection, id)))
        removed = [exemplar.id for exemplar in wrong]
        exemplars.remove(write, removed)
        for denied in (seen, *(e for e in wrong if e.digest != seen.digest)):
            denial = DenialRecord(
                identity_id=id,
                subject_id=subject_id,
                event_id=str(denied.event_id),
                expires_at=time.time() + self.settings.denial_days * DAY,
                vectors=denied.vectors,
            )
            reviews.add_denial(write, denial)
        return Ruling(
            verdict="deny",
            event_id=seen.event_id,
            identity_id=id,
            exemplar_id=None,
            removed=removed,
        )

    async def _carry_out(self, key_id: str, rule: Callable[[Write], Ruling]) -> Ruling:
        def change(write: Write) -> Ruling:
            ruling = rule(write)
            events.record(write, _event(key_id, ruling))
            return ruling

        ruling = await self.writer.delete(change)
        self.metrics.reviews.labels(ruling.verdict).inc()
        return ruling


def _event(key_id: str, ruling: Ruling) -> EventRecord:
    return EventRecord(
        kind="review",
        key_id=key_id,
        identity_id=ruling.identity_id,
        reason=ruling.verdict,
        details=ReviewDetails(
            event_id=ruling.event_id, exemplar_id=ruling.exemplar_id, removed=ruling.removed
        ),
    )


def _target(write: Write, id: str | None, identity: str | None) -> str:
    connection = write.connection
    person = identities.get(connection, id) if id else identities.find(connection, identity or "")
    if person is None:
        raise BadInput(
            "unknown_identity",
            "The person to reassign this sighting to is not enrolled. Enrol them first.",
        )
    return person.id
