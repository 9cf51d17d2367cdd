"""Identification: ingest, search, count the look, admit, record."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from app.gallery import types
from app.gallery.types import Decision
from app.metrics import Metrics
from app.replica.event_buffer import EventBuffer
from app.replica.mirror import Mirror
from app.replica.readiness import Readiness
from app.replica.searcher import Searcher, batch_size
from app.service.decision_event import decision_event
from app.service.decision_result import decision_result
from app.service.enrichment import Enrichment
from app.service.looks import Looks
from app.service.submissions import SampleReader, Submission, each
from app.store.identities import Label
from app.store.records import HeldRecord, OwnedRecord, new_event_id
from dprime_client.contract.results import Result, Results
from models.errors import BadInput, DprimeError, Unavailable
from models.sample import Sighting

T = TypeVar("T")

ATTEMPTS = 3

Read = tuple[Submission, list[Sighting]]
Search = Callable[..., Awaitable[list[Decision]]]


@dataclass
class Identification:
    readiness: Readiness
    reader: SampleReader
    mirror: Mirror
    searcher: Searcher
    looks: Looks
    enrichment: Enrichment
    events: EventBuffer
    metrics: Metrics
    match_seconds: float

    async def identify(self, key_id: str, query: Submission) -> Results:
        self.readiness.require_ready()
        return await self._decide(key_id, query, await self._read(query))

    async def identify_batch(
        self,
        key_id: str,
        queries: Sequence[Submission | DprimeError],
        finish: Callable[[Results | DprimeError], T],
    ) -> list[T]:
        """What `finish` makes of each outcome. An error in one does not affect the others."""
        self.readiness.require_ready()

        async def read(item: Submission | DprimeError) -> Read | DprimeError:
            try:
                return item if isinstance(item, DprimeError) else (item, await self._read(item))
            except (BadInput, Unavailable) as error:
                return error

        async def decide(item: Read | DprimeError) -> T:
            try:
                outcome = (
                    item if isinstance(item, DprimeError) else await self._decide(key_id, *item)
                )
            except Unavailable as error:
                outcome = error
            return finish(outcome)

        embedded = await each(queries, read, self.reader.at_once)
        # Only one search's worth waits at a time, so other requests get their turns in between.
        top_k = max((item.top_k for item in queries if isinstance(item, Submission)), default=1)
        return await each(embedded, decide, at_once=batch_size(top_k))

    async def _read(self, query: Submission) -> list[Sighting]:
        self.mirror.gallery.policy.rate_for(query.target_fpir)  # Refused before the costly part.
        may_be_learnt = query.admit and self.mirror.gallery.policy.admission != "off"
        may_be_kept = may_be_learnt or self._may_hold(query)
        found = await self.reader.read(query, thumbnail=may_be_kept, bodies=may_be_kept)
        return found[: query.most_people]

    async def _decide(self, key_id: str, query: Submission, sightings: list[Sighting]) -> Results:
        if not sightings:
            return Results(results=[])
        self.readiness.require_ready()  # again, since embedding may have taken long
        started, position = time.perf_counter(), self.mirror.position
        decisions, labels = await self._search(key_id, query, sightings)
        self.metrics.stage_seconds.labels("search").observe(time.perf_counter() - started)

        found = [(new_event_id(), *pair) for pair in zip(sightings, decisions, strict=True)]
        judged = await self.looks.judge(key_id, query, found)
        results = []
        for (event_id, sighting, _), (decision, rate, visit) in zip(found, judged, strict=True):
            event_for = partial(
                decision_event, event_id, key_id, query, sighting, decision, visit=visit
            )
            visit_id = visit.id if visit else None
            admission = await self.enrichment.learn(
                event_id, query, sighting, decision, position, visit_id, event_for
            )
            is_kept = admission.exemplar_id is not None or admission.review_id is not None
            if not is_kept:
                self.events.add(event_for(admission))
            # A visit's one match is the look that named it.
            is_repeat = visit and visit.identity_id and visit.event_id != event_id
            if decision.matched and self._may_hold(query) and not is_repeat:
                match = query.record(sighting, decision.matched, event_id)
                self._hold(match, sighting, visit_id, with_crops=not is_kept)
            result = decision_result(event_id, query, sighting, decision, admission, labels, visit)
            results.append(result)
            self._count(query, result, rate)
        return Results(results=results)

    def _may_hold(self, query: Submission) -> bool:
        """A watcher's first looks teach nothing, but they are what names its visit."""
        return self.match_seconds > 0 and (query.admit or query.track_id is not None)

    def _hold(
        self, match: OwnedRecord, sighting: Sighting, visit_id: str | None, with_crops: bool
    ) -> None:
        until = time.time() + self.match_seconds
        self.events.add(match.copy_as(HeldRecord, expires_at=until, thumbnail=sighting.thumbnail))
        for crop in match.crops(sighting.bodies if with_crops else (), visit_id, until):
            self.events.add(crop)

    async def _search(
        self, key_id: str, query: Submission, sightings: list[Sighting]
    ) -> tuple[list[Decision], dict[str, Label]]:
        """Decisions, and their candidates' names. If a candidate was just erased, search again."""
        search = partial(
            self.searcher.identify,
            top_k=query.top_k,
            target_fpir=query.target_fpir,
            source=key_id if query.admit else None,
        )
        for _ in range(ATTEMPTS):
            if sightings[0].seen is None:
                decisions = await search(sightings, same_frame=len(sightings) > 1)
            else:
                decisions = await _search_tracks(search, sightings)
            ids = {c.identity_id for decision in decisions for c in decision.candidates}
            labels = {id: label for id in ids if (label := self.mirror.labels.get(id))}
            if len(labels) == len(ids):
                return [self._unless_expired(decision) for decision in decisions], labels
        raise Unavailable("gallery_changing", "People are being erased just now. Try again.")

    def _unless_expired(self, decision: Decision) -> Decision:
        """Their erasure waits until the clock can be trusted. Refusing them need not."""
        expires_at = self.mirror.expiries.get(decision.matched or "")
        if expires_at is None or time.time() < expires_at:
            return decision
        advice = types.Admission(False, "rejected")
        return replace(decision, reason="unknown_person", note="expired", admission=advice)

    def _count(self, query: Submission, result: Result, rate: float) -> None:
        metrics, camera = self.metrics, query.camera
        metrics.decisions.labels(result.decision, result.reason, metrics.camera_label(camera)).inc()
        metrics.admissions.labels(result.admission.reason).inc()
        for name in self.reader.channels:
            metrics.channel_sightings.labels(name, "yes" if name in result.quality else "no").inc()
        if result.calibrated and result.score is not None:
            metrics.best_score.labels(result.decision).observe(result.score)
            if result.reason == "unknown_person":
                # For each stranger turned away, this many get in.
                metrics.expected_false_accepts.inc(rate / (1 - rate))


async def _search_tracks(search: Search, tracks: list[Sighting]) -> list[Decision]:
    """A person may pass twice in a clip, but cannot be two tracks at the same time."""
    decisions = await search(tracks)
    accepted = [index for index, decision in enumerate(decisions) if decision.accepted]
    accepted.sort(key=lambda index: decisions[index].candidates[0].score, reverse=True)
    for rank, index in enumerate(accepted):
        rivals = [
            other
            for other in accepted[:rank]
            if decisions[other].matched == decisions[index].matched
            and _overlap(tracks[other], tracks[index])
        ]
        if rivals:
            pair = [tracks[rivals[0]], tracks[index]]
            settled = await search(pair, same_frame=True)
            decisions[rivals[0]], decisions[index] = settled
    return decisions


def _overlap(one: Sighting, other: Sighting) -> bool:
    if one.seen is None or other.seen is None:
        return True
    return one.seen[0] <= other.seen[1] and other.seen[0] <= one.seen[1]
