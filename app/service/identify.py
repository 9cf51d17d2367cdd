"""Identification: ingest, search, record, admit."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from app.gallery.types import Decision
from app.replica.mirror import Label
from app.service.admission import Observation, Outcome, learn
from app.service.core import Service
from app.service.submissions import Submission, each, ingest_share, sightings_of
from app.store.records import EventRecord, new_event_id
from models.errors import BadInput, DprimeError, Unavailable
from models.sample import Box, Sighting

Result = dict[str, Any]
"""One person's part of the reply. It is plain JSON, since this is the path that must be quick."""

ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Query:
    submission: Submission
    top_k: int = 3
    admit: bool = True


async def identify(service: Service, key_id: str, query: Query) -> list[Result]:
    service.require_ready()
    return await _decide(service, key_id, query, await _embed(service, query))


async def identify_batch(
    service: Service, key_id: str, queries: Sequence[Query | DprimeError]
) -> list[list[Result] | DprimeError]:
    """An item that is or becomes an error does not affect the others."""
    service.require_ready()

    async def embed(query: Query | DprimeError) -> tuple[Query, list[Sighting]] | DprimeError:
        try:
            return (
                query if isinstance(query, DprimeError) else (query, await _embed(service, query))
            )
        except (BadInput, Unavailable) as error:
            return error

    async def decide(item: tuple[Query, list[Sighting]] | DprimeError) -> Any:
        try:
            return item if isinstance(item, DprimeError) else await _decide(service, key_id, *item)
        except Unavailable as error:
            return error

    embedded = await each(queries, embed, ingest_share(service))
    # All at once, so that the searcher can batch them.
    return await each(embedded, decide, at_once=len(embedded))


async def _embed(service: Service, query: Query) -> list[Sighting]:
    may_be_kept = query.admit and service.settings.admission != "off"
    return await sightings_of(service, query.submission, thumbnail=may_be_kept)


async def _decide(
    service: Service, key_id: str, query: Query, sightings: list[Sighting]
) -> list[Result]:
    if not sightings:
        return []
    started = time.perf_counter()
    position = service.replica.position
    decisions, labels = await _search(service, sightings, query.top_k)
    service.metrics.stage_seconds.labels("search").observe(time.perf_counter() - started)

    results = []
    for sighting, decision in zip(sightings, decisions, strict=True):
        seen = Observation(new_event_id(), query.submission, sighting, decision, position)
        outcome = await learn(service, seen) if query.admit else Outcome("not_requested")
        result = _result(seen, outcome, labels)
        service.audit.add(_event(key_id, seen, result))
        _count(service, seen, outcome)
        results.append(result)
    return results


async def _search(
    service: Service, sightings: list[Sighting], top_k: int
) -> tuple[list[Decision], dict[str, Label]]:
    """Decisions, and their candidates' names. If a candidate was just erased, search again."""
    for _ in range(ATTEMPTS):
        if sightings[0].seen is None:
            decisions = await service.searcher.identify(sightings, top_k, len(sightings) > 1)
        else:
            decisions = await _search_tracks(service, sightings, top_k)
        known = service.replica.labels
        ids = {c.identity_id for decision in decisions for c in decision.candidates}
        labels = {id: label for id in ids if (label := known.get(id))}
        if len(labels) == len(ids):
            return decisions, labels
    raise Unavailable("gallery_changing", "People are being erased just now. Try again.")


async def _search_tracks(service: Service, tracks: list[Sighting], top_k: int) -> list[Decision]:
    """A person may pass twice in a clip, but cannot be two tracks at the same time."""
    decisions = await service.searcher.identify(tracks, top_k)
    accepted = [index for index, decision in enumerate(decisions) if decision.accepted]
    accepted.sort(key=lambda index: decisions[index].candidates[0].score, reverse=True)
    for rank, index in enumerate(accepted):
        rivals = [
            other
            for other in accepted[:rank]
            if _matched(decisions[other]) == _matched(decisions[index])
            and _overlap(tracks[other], tracks[index])
        ]
        if rivals:
            pair = [tracks[rivals[0]], tracks[index]]
            settled = await service.searcher.identify(pair, top_k, same_frame=True)
            decisions[rivals[0]], decisions[index] = settled
    return decisions


def _overlap(one: Sighting, other: Sighting) -> bool:
    if one.seen is None or other.seen is None:
        return True
    return one.seen[0] <= other.seen[1] and other.seen[0] <= one.seen[1]


def _matched(decision: Decision) -> str | None:
    return decision.candidates[0].identity_id if decision.accepted else None


def _box(box: Box | None) -> dict[str, int] | None:
    return asdict(box) if box else None


def _result(seen: Observation, outcome: Outcome, labels: dict[str, Label]) -> Result:
    decision, sighting = seen.decision, seen.sighting
    id = _matched(decision)
    identity, name = labels[id] if id else (None, None)
    return {
        "event_id": seen.event_id,
        "decision": "accept" if decision.accepted else "reject",
        "reason": decision.reason,
        "note": decision.note,
        "identity": identity,
        "name": name,
        "id": id,
        "score": decision.score,
        "threshold": decision.threshold,
        "calibrated": decision.calibrated,
        "box": _box(sighting.box),
        "seen": sighting.seen,
        "quality": {name: sighting.quality.get(name, 1.0) for name in sighting.vectors},
        "missing": sighting.missing,
        "admission": {
            "admitted": outcome.exemplar_id is not None,
            "reason": outcome.reason,
            "exemplar_id": outcome.exemplar_id,
            "review_id": outcome.review_id,
        },
        "candidates": [
            {
                "identity": labels[candidate.identity_id][0],
                "name": labels[candidate.identity_id][1],
                "id": candidate.identity_id,
                "score": candidate.score,
                "exemplar_id": candidate.exemplar_id,
                "channels": {
                    name: {"similarity": match.similarity, "weight": match.weight}
                    for name, match in candidate.channels.items()
                },
            }
            for candidate in decision.candidates
        ],
    }


def _event(key_id: str, seen: Observation, result: Result) -> EventRecord:
    return EventRecord(
        id=seen.event_id,
        kind="identify",
        key_id=key_id,
        identity_id=result["id"],
        decision=result["decision"],
        reason=result["reason"],
        score=result["score"],
        threshold=result["threshold"],
        camera=seen.submission.camera,
        track_id=seen.submission.track_id,
        captured_at=seen.submission.captured_at,
        details={name: result[name] for name in ("calibrated", "note", "box", "admission")},
    )


def _count(service: Service, seen: Observation, outcome: Outcome) -> None:
    metrics, decision = service.metrics, seen.decision
    verdict = "accept" if decision.accepted else "reject"
    camera = metrics.camera_label(seen.submission.camera)
    metrics.decisions.labels(verdict, decision.reason, camera).inc()
    metrics.admissions.labels(outcome.reason).inc()
    for name in service.channels:
        metrics.channel_sightings.labels(
            name, "yes" if name in seen.sighting.vectors else "no"
        ).inc()
    if decision.calibrated and decision.score is not None:
        metrics.best_score.labels(verdict).observe(decision.score)
        if decision.reason == "unknown_person":
            # For each stranger turned away, this many get in.
            rate = service.settings.target_fpir
            metrics.expected_false_accepts.inc(rate / (1 - rate))
