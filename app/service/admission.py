"""Enrichment: acting on the gallery's advice to admit a sighting, or to have it reviewed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from app.gallery.types import Decision
from app.replica.background import database_deadline
from app.replica.pool_check import require_pool
from app.service.core import Service
from app.service.enrol import store_exemplar
from app.service.submissions import Submission
from app.settings import DAY
from app.store import exemplars, identities, reviews
from app.store.log import Write
from app.store.records import ExemplarRecord, ReviewRecord, digest_of
from models.errors import Unavailable
from models.sample import Sighting

ATTEMPTS = 3

REVIEWS_PER_IDENTITY = 20
"""So that one person who lingers before a camera cannot push everyone else out of the queue."""

SAME_REVIEW = 0.99
"""Above this cosine in every channel, an operator would be looking at the same picture twice."""


@dataclass(frozen=True, slots=True)
class Observation:
    event_id: str
    submission: Submission
    sighting: Sighting
    decision: Decision
    position: int
    """The decision knew of every change up to this log position."""

    @property
    def identity_id(self) -> str:
        return self.decision.candidates[0].identity_id


@dataclass(frozen=True, slots=True)
class Outcome:
    reason: str
    exemplar_id: str | None = None
    review_id: str | None = None


class _Declined(Exception):
    """Rolls the transaction back, which spares the disk."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class _Outdated(Exception):
    """The person's exemplars have changed since the decision was made."""


async def learn(service: Service, seen: Observation) -> Outcome:
    """Never fails: the decision is worth more to the caller than the admission."""
    advice = seen.decision.admission
    if not (advice.admit or advice.review):
        return Outcome(advice.reason)
    try:
        with service.metrics.stage_seconds.labels("admit").time():
            async with database_deadline(service.settings.database_timeout):
                return await (_admit(service, seen) if advice.admit else _queue(service, seen))
    except Unavailable:
        return Outcome("unavailable")
    except _Declined as declined:
        return Outcome(declined.reason if advice.admit else advice.reason)


def next_expiry(service: Service, channels: Iterable[str], created_at: float) -> float | None:
    """When the first of an admitted exemplar's vectors reaches its channel's `max_age`."""
    ages = [service.channels[name].max_age for name in channels if name in service.channels]
    return min((created_at + age for age in ages if age is not None), default=None)


async def _admit(service: Service, seen: Observation) -> Outcome:
    """Admit only on advice that saw the person's present exemplars, on whichever replica.

    Otherwise repeats that arrive together would each miss the others, and all be admitted.
    """
    async with service.admitting:
        for _ in range(ATTEMPTS):
            try:
                return Outcome("admitted", await service.change(_store_admission, service, seen))
            except _Outdated:
                await service.replica.catch_up()
            position = service.replica.position
            (decision,) = await service.searcher.identify([seen.sighting], top_k=1)
            if not decision.admission.admit:
                return Outcome(decision.admission.reason)
            if decision.candidates[0].identity_id != seen.identity_id:
                break
            seen = replace(seen, decision=decision, position=position)
    return Outcome("gallery_changed")


def _store_admission(write: Write, service: Service, seen: Observation) -> str:
    revision = _require_person(write, service, seen)
    _claim_track(write, service, seen, "admitted")
    if revision > seen.position:
        raise _Outdated
    fields = _fields(seen)
    if exemplars.with_digest(write.connection, seen.identity_id, fields["digest"]):
        raise _Declined("duplicate")
    now = time.time()
    expires_at = next_expiry(service, seen.sighting.vectors, now)
    exemplar = ExemplarRecord(source="admitted", created_at=now, expires_at=expires_at, **fields)
    store_exemplar(write, service, exemplar, seen.sighting.thumbnail)
    exemplars.evict(write, seen.identity_id, keep=service.settings.max_admitted)
    return exemplar.id


async def _queue(service: Service, seen: Observation) -> Outcome:
    review_id = await service.storage.write(_store_review, service, seen)
    service.metrics.reviews.labels("queued").inc()
    return Outcome(seen.decision.admission.reason, review_id=review_id)


def _store_review(write: Write, service: Service, seen: Observation) -> str:
    _require_person(write, service, seen)
    _claim_track(write, service, seen, "reviewed")
    now, decision = time.time(), seen.decision
    for queued in reviews.waiting(write.connection, now, seen.identity_id):
        if _is_same_picture(queued, seen.sighting):
            raise _Declined("duplicate")
    review = ReviewRecord(
        decision="accept" if decision.accepted else "reject",
        reason=decision.admission.reason,
        score=decision.candidates[0].score,
        threshold=decision.threshold,
        expires_at=now + service.settings.review_days * DAY,
        thumbnail=seen.sighting.thumbnail,
        **_fields(seen),
    )
    in_all = service.settings.max_reviews
    reviews.add(write, review, per_identity=REVIEWS_PER_IDENTITY, in_all=in_all)
    return review.id


def _require_person(write: Write, service: Service, seen: Observation) -> int:
    """Return their revision. The write lock orders this with any erasure."""
    require_pool(write.connection, service.pool)
    revision = identities.revision(write.connection, seen.identity_id)
    if revision is None:
        raise _Declined("erased")
    return revision


def _claim_track(write: Write, service: Service, seen: Observation, purpose: str) -> None:
    """Trackers number their tracks for each camera, and start again in time."""
    camera, track_id = seen.submission.camera, seen.submission.track_id
    if track_id is None:
        return
    claim, now = digest_of(repr((purpose, camera, track_id)).encode()), time.time()
    if reviews.is_claimed(write.connection, claim, now):
        raise _Declined("same_track")
    reviews.add_claim(write, claim, now + service.settings.track_seconds)


def _is_same_picture(review: ReviewRecord, sighting: Sighting) -> bool:
    return review.vectors.keys() == sighting.vectors.keys() and all(
        vector @ review.vectors[name] > SAME_REVIEW for name, vector in sighting.vectors.items()
    )


def _fields(seen: Observation) -> dict[str, Any]:
    """What an admitted exemplar and a review item both record."""
    submission, sighting = seen.submission, seen.sighting
    return {
        "identity_id": seen.identity_id,
        "event_id": seen.event_id,
        "vectors": sighting.vectors,
        "digest": submission.digest(sighting),
        "quality": sighting.quality,
        "modality": sighting.modality,
        "camera": submission.camera,
        "track_id": submission.track_id,
        "captured_at": submission.captured_at,
    }
