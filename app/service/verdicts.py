"""An operator's word on a review, a decision or a visit, and taking it back."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from app.metrics import Metrics
from app.replica.writer import Writer
from app.service.ruling_book import Case, RulingBook
from app.settings import Settings
from app.store import events, exemplars, identities, reviews, rulings
from app.store.log import Write
from app.store.records import EventRecord
from dprime_client.contract.common import Verdict
from dprime_client.contract.events import ReviewDetails, UndoVerdictDetails
from dprime_client.contract.sightings import Ruling
from models.errors import BadInput, Conflict, NotFound

Rule = Callable[[Connection, RulingBook], Ruling]


@dataclass(frozen=True)
class Word:
    """`reassign` names its person by id, or by the operator's key."""

    verdict: Verdict
    identity_id: str | None = None
    identity: str | None = None

    def person(self, connection: Connection, candidate: str | None) -> str | None:
        if self.verdict != "reassign":
            return candidate if self.verdict == "confirm" else None
        person = (
            identities.get(connection, self.identity_id)
            if self.identity_id
            else identities.find(connection, self.identity or "")
        )
        if person is None:
            raise BadInput(
                "unknown_identity",
                "The person to reassign this sighting to is not enrolled. Enrol them first.",
            )
        return person.id


@dataclass
class Verdicts:
    writer: Writer
    metrics: Metrics
    settings: Settings

    async def rule_on_review(self, key_id: str, id: str, word: Word) -> Ruling:
        def rule(connection: Connection, book: RulingBook) -> Ruling:
            review = reviews.get(connection, id, book.now)
            if review is None:
                raise NotFound("review", "It may have had its verdict, or have expired.")
            visit = book.visits.during(review.camera, review.track_id, review.created_at)
            case = Case(review.identity_id, str(review.event_id), visit)
            return book.rule(case, word.verdict, word.person(connection, case.candidate))

        return await self._carry_out(key_id, rule)

    async def rule_on_visit(self, key_id: str, id: str, word: Word) -> Ruling:
        """A verdict that still stands is not replaced, since the operator may not have seen it."""

        def rule(connection: Connection, book: RulingBook) -> Ruling:
            if (visit := book.visits.get(id)) is None:
                raise NotFound("visit", "It may have expired, or its person may have been erased.")
            if rulings.latest(connection, [id]):
                raise Conflict("already_ruled", "This visit has a verdict. Undo that one first.")
            person = word.person(connection, visit.identity_id)
            # One that named nobody may still have a sighting that waits for review.
            doubted = person and visit.event_id and _case_of_event(connection, book, visit.event_id)
            candidate = visit.identity_id or (doubted.candidate if doubted else person)
            if candidate is None or visit.event_id is None:
                raise Conflict(
                    "nobody_named",
                    "Nobody was named in this visit. If it has had a look, `reassign` names them.",
                )
            return book.rule(Case(candidate, visit.event_id, visit), word.verdict, person)

        return await self._carry_out(key_id, rule)

    async def deny_event(self, key_id: str, event_id: str) -> Ruling:
        """Say "not this person" of a sighting that was accepted or queued."""

        def rule(connection: Connection, book: RulingBook) -> Ruling:
            if case := _case_of_event(connection, book, event_id):
                visit = case.visit
                is_named = visit and (visit.identity_id, visit.verdict) == (case.candidate, None)
                if is_named or book.kept(case):
                    return book.rule(case, "deny", None)
            raise Conflict(
                "sighting_not_kept",
                "Nothing is kept of this event's sighting, so there is nothing to deny. It was no "
                "match, or has had its verdict, or is older than DPRIME_MATCH_DAYS.",
            )

        return await self._carry_out(key_id, rule)

    async def undo(self, key_id: str, id: str) -> None:
        def change(write: Write) -> None:
            if (ruling := rulings.get(write.connection, id)) is None:
                raise NotFound("verdict", "It may have been undone already, or be too old.")
            restored = RulingBook(write, self.settings).undo(ruling)
            event = EventRecord(
                kind="undo_verdict",
                key_id=key_id,
                identity_id=ruling.subject_id or ruling.identity_id,
                details=UndoVerdictDetails(verdict_id=id, restored=restored),
            )
            events.record(write, event)

        await self.writer.delete(change)

    async def _carry_out(self, key_id: str, rule: Rule) -> Ruling:
        def change(write: Write) -> Ruling:
            ruling = rule(write.connection, RulingBook(write, self.settings))
            events.record(write, _event(key_id, ruling))
            return ruling

        ruling = await self.writer.delete(change)
        self.metrics.reviews.labels(ruling.verdict).inc()
        return ruling


def _case_of_event(connection: Connection, book: RulingBook, id: str) -> Case | None:
    """A rejection's event names no candidate, and an exemplar may outlive its event."""
    if seen := reviews.of_event(connection, id, book.now) or exemplars.admitted_by(connection, id):
        visit = book.visits.during(seen.camera, seen.track_id, seen.created_at)
        return Case(seen.identity_id, id, visit)
    event = events.get(connection, id)
    if event is None or event.kind != "identify" or event.identity_id is None:
        return None
    visit = book.visits.during(event.camera, event.track_id, event.at.timestamp())
    return Case(event.identity_id, id, visit)


def _event(key_id: str, ruling: Ruling) -> EventRecord:
    return EventRecord(
        id=ruling.id,
        kind="review",
        key_id=key_id,
        identity_id=ruling.identity_id,
        reason=ruling.verdict,
        details=ReviewDetails(
            event_id=ruling.event_id, exemplar_id=ruling.exemplar_id, removed=ruling.removed
        ),
    )
