"""Enrichment: acting on the gallery's advice to admit a sighting, or to have it reviewed."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from app.gallery.types import Decision
from app.metrics import Metrics
from app.replica.background import database_deadline
from app.replica.mirror import Mirror
from app.replica.pool_check import require_pool
from app.replica.searcher import Searcher
from app.replica.writer import Writer
from app.service.submissions import Submission
from app.settings import DAY, Settings
from app.store import crops, events, identities, pictures, reviews
from app.store.admissions import Admissions, Declined, claim
from app.store.log import Write
from app.store.records import EventRecord, ExemplarRecord, OwnedRecord, ReviewRecord
from dprime_client.contract.results import Admission
from models.errors import Unavailable
from models.sample import Sighting

ATTEMPTS = 3

REVIEWS_PER_IDENTITY = 20
"""So that one person who lingers before a camera cannot push everyone else out of the queue."""

SAME_REVIEW = 0.99
"""Above this cosine in every channel, an operator would be looking at the same picture twice."""

EventFor = Callable[[Admission], EventRecord]
"""The decision's event, which says what was learnt from it."""


class _Outdated(Exception):
    """The person's exemplars have changed since the decision was made."""


@dataclass
class Enrichment:
    mirror: Mirror
    writer: Writer
    searcher: Searcher
    admissions: Admissions
    metrics: Metrics
    settings: Settings
    _admitting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def learn(
        self,
        event_id: str,
        query: Submission,
        sighting: Sighting,
        decision: Decision,
        position: int,
        visit_id: str | None,
        event_for: EventFor,
    ) -> Admission:
        """No outage fails it: the decision is worth more to the caller than the admission.

        The decision knew of every change up to the log's `position`. If the sighting is kept, its
        event is stored with it.
        """
        advice = decision.admission
        if not query.admit:
            return _outcome("not_requested")
        if not (advice.admit or advice.review):
            return _outcome(advice.reason)
        seen = query.record(sighting, decision.candidates[0].identity_id, event_id)
        kept = sighting.only(advice.channels)
        seen = replace(seen, vectors=kept.vectors, quality=kept.quality)
        try:
            with self.metrics.stage_seconds.labels("admit").time():
                async with database_deadline(self.settings.database_timeout):
                    if advice.admit:
                        return await self._admit(
                            seen, sighting, decision, position, visit_id, event_for
                        )
                    return await self._queue(seen, kept, decision, visit_id, event_for)
        except Unavailable:
            return _outcome("unavailable")
        except Declined as declined:
            return _outcome(declined.reason if advice.admit else advice.reason)

    async def _admit(
        self,
        seen: OwnedRecord,
        sighting: Sighting,
        decision: Decision,
        position: int,
        visit_id: str | None,
        event_for: EventFor,
    ) -> Admission:
        """Admit only on advice that saw the person's present exemplars, on whichever replica.

        Otherwise repeats that arrive together would each miss the others, and all be admitted.
        """

        def store(write: Write) -> Admission:
            revision = self._require_person(write, seen.identity_id)
            # First, so that a track which has had its admission is told so, and not searched again.
            self._claim_visit(write, visit_id, "admitted")
            self.admissions.add(
                write, exemplar := seen.copy_as(ExemplarRecord), decision.admission.outdated
            )
            if revision > position:
                raise _Outdated
            until = exemplar.created_at + self.settings.thumbnail_days * DAY
            pictures.add_thumbnail(write, exemplar.id, sighting.thumbnail, until)
            kept = seen.crops(sighting.bodies, visit_id)
            crops.add(write.connection, kept, self.settings.max_crops)
            outcome = _outcome("admitted", exemplar_id=exemplar.id)
            events.record(write, event_for(outcome))
            return outcome

        async with self._admitting:
            for _ in range(ATTEMPTS):
                try:
                    return await self.writer.change(store)
                except _Outdated:
                    await self.mirror.catch_up()
                position = self.mirror.position
                (decision,) = await self.searcher.identify([sighting], top_k=1)
                if not decision.admission.admit:
                    return _outcome(decision.admission.reason)
                if decision.candidates[0].identity_id != seen.identity_id:
                    break
        return _outcome("gallery_changed")

    async def _queue(
        self,
        seen: OwnedRecord,
        sighting: Sighting,
        decision: Decision,
        visit_id: str | None,
        event_for: EventFor,
    ) -> Admission:
        def store(write: Write) -> Admission:
            self._require_person(write, seen.identity_id)
            review = seen.copy_as(
                ReviewRecord,
                decision="accept" if decision.accepted else "reject",
                reason=decision.admission.reason,
                score=decision.score,
                threshold=decision.threshold,
                expires_at=time.time() + self.settings.review_days * DAY,
                thumbnail=sighting.thumbnail,
            )
            self.admissions.claim_track(write, review, "reviewed")
            self._claim_visit(write, visit_id, "reviewed")
            waiting = reviews.waiting(write.connection, review.created_at, seen.identity_id)
            if any(_is_same_picture(queued, sighting) for queued in waiting):
                raise Declined("duplicate")
            in_all = self.settings.max_reviews
            reviews.add(write, review, per_identity=REVIEWS_PER_IDENTITY, in_all=in_all)
            doubted = seen.crops(sighting.bodies, visit_id, review.expires_at)
            crops.add(write.connection, doubted, self.settings.max_crops)
            outcome = _outcome(decision.admission.reason, review_id=review.id)
            events.record(write, event_for(outcome))
            return outcome

        outcome = await self.writer.commit(store)
        self.metrics.reviews.labels("queued").inc()
        return outcome

    def _claim_visit(self, write: Write, visit_id: str | None, purpose: str) -> None:
        """Someone at a desk stays for longer than their track's claim lasts."""
        if visit_id is not None:
            claim(write, (purpose, visit_id), time.time(), self.settings.event_days * DAY)

    def _require_person(self, write: Write, identity_id: str) -> int:
        """Return their revision. The write lock orders this with any erasure."""
        require_pool(write.connection, self.mirror.pool)
        revision = identities.revision(write.connection, identity_id)
        if revision is None:
            raise Declined("erased")
        return revision


def _outcome(
    reason: str, exemplar_id: str | None = None, review_id: str | None = None
) -> Admission:
    admitted = exemplar_id is not None
    return Admission(admitted=admitted, reason=reason, exemplar_id=exemplar_id, review_id=review_id)


def _is_same_picture(review: ReviewRecord, sighting: Sighting) -> bool:
    return review.vectors.keys() == sighting.vectors.keys() and all(
        vector @ review.vectors[name] > SAME_REVIEW for name, vector in sighting.vectors.items()
    )
