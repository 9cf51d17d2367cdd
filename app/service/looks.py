"""Holding a whole visit to the target rate, however many looks it has.

A stranger who lingers would otherwise get a fresh chance with every frame.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from app.gallery.types import Admission, Decision
from app.replica.background import logger
from app.replica.mirror import Mirror
from app.replica.searcher import Searcher
from app.replica.visit_writer import CAPACITY, VisitWriter
from app.service.submissions import Submission
from app.store import visits
from app.store.records import VisitRecord
from app.store.visit_book import TrackedResult
from dprime_client.contract.visits import Visit
from models.errors import Unavailable
from models.sample import Sighting


def share_of(look: int) -> float:
    """Of the rate, for look 1, 2, 3 and so on. All the shares sum to 0.82.

    The rest is a margin, since strangers can pass a threshold for a tiny rate more often than they
    should. The first look gets only half, because the best view of a face often comes late.
    """
    return 0.5 / look**2


class Judged(NamedTuple):
    decision: Decision
    """For the reply. Its advice on admission is the visit's."""
    rate: float
    """What that decision was held to."""
    visit: Visit | None = None


@dataclass(frozen=True, slots=True)
class _Look:
    result: TrackedResult
    sighting: Sighting
    own: Judged
    """At the call's own rate."""
    per_visit: bool
    number: int
    """As far as this replica knows."""

    def answer(self, held: Judged) -> Judged:
        """A call that did not ask keeps its own decision, but teaches only as its visit allows."""
        if self.per_visit:
            return held
        advice = held.decision.admission
        if self.own.decision.accepted and advice.reason == "rejected":
            advice = replace(advice, reason="too_weak_for_visit")
        return self.own._replace(decision=replace(self.own.decision, admission=advice))


@dataclass
class Looks:
    writer: VisitWriter
    searcher: Searcher
    mirror: Mirror
    wait: float
    _entering: set["asyncio.Task[Judged | None]"] = field(default_factory=set)
    _counts: OrderedDict[tuple[str, str], int] = field(default_factory=OrderedDict)
    """The looks at recent tracks, as far as this replica knows, for when the database is late."""

    async def judge(
        self,
        key_id: str,
        query: Submission,
        found: Sequence[tuple[str, Sighting, Decision]],
    ) -> list[Judged]:
        """`found` has each result's event id, and its decision at the call's own rate.

        If the database is late, the caller is answered without it. The visit catches up later.
        """
        rate = self.mirror.gallery.policy.rate_for(query.target_fpir)
        if query.camera is None or query.track_id is None:
            return [Judged(decision, rate) for _, _, decision in found]
        now, looks = time.time(), []
        for event_id, sighting, decision in found:
            result = TrackedResult(
                camera=query.camera,
                track_id=query.track_id,
                key_id=key_id,
                event_id=event_id,
                at=now,
                seen_at=now if query.captured_at is None else query.captured_at,
                reason=decision.reason,
                is_look=_is_look(decision),
                matched=decision.matched,
            )
            track = result.camera, result.track_id
            number = self._remember(track, self._counts.get(track, 0) + result.is_look)
            looks.append(_Look(result, sighting, Judged(decision, rate), query.per_visit, number))

        tasks = [asyncio.create_task(self._enter(look)) for look in looks]
        for task in tasks:
            self._entering.add(task)
            task.add_done_callback(self._entering.discard)
        await asyncio.wait(tasks, timeout=max(self.wait - self.writer.delay, 0))
        return [
            (task.result() if task.done() else None) or await self._without_visit(look)
            for task, look in zip(tasks, looks, strict=True)
        ]

    async def finish(self) -> None:
        """Give the looks that are still on their way a last chance."""
        if self._entering and (late := (await asyncio.wait(self._entering, timeout=self.wait))[1]):
            logger.warning("%d looks are lost: the database is unavailable.", len(late))
            for task in late:
                task.cancel()

    async def _enter(self, look: _Look) -> Judged | None:
        with suppress(Unavailable):  # a queue is full
            result, held = look.result, look.own
            visit: VisitRecord | None
            visit = counted = await self.writer.change(lambda book: book.count(result))
            if not self.writer.pending:  # else later looks have been counted here already
                self._remember((result.camera, result.track_id), counted.looks)
            # Once a visit has its person, further looks win a stranger nothing.
            if not counted.is_settled and (look.per_visit or result.matched):
                held = await self._held_to(look, counted.looks)
                if held.decision.accepted:
                    visit = await self.writer.change(lambda book: book.identify(counted.id, result))
            if visit is not None and visit.is_settled:
                held = held._replace(decision=_within(visit, held.decision))
            return look.answer(held)._replace(visit=self._shown(visit) if visit else None)
        return None

    async def _without_visit(self, look: _Look) -> Judged:
        """Nothing is learnt, since the visit may be someone else's."""
        held = await self._held_to(look, look.number) if look.per_visit else look.own
        return held._replace(decision=_untaught(held.decision, "unavailable"))

    async def _held_to(self, look: _Look, number: int) -> Judged:
        """The decision at this look's share of the rate. It can only be stricter."""
        if not look.result.is_look:
            return look.own
        # A rate that is absurdly small must not be rounded to none.
        decision, rate = look.own.decision, look.own.rate * share_of(number) or look.own.rate
        (strict,) = await self.searcher.identify([look.sighting], top_k=1, target_fpir=rate)
        # The first search knew who else is in the picture, so all but its threshold stands.
        held = replace(decision, threshold=strict.threshold)
        if decision.accepted and strict.matched != decision.matched:
            best = [each.identity_id for each in strict.candidates]
            advice = (
                strict.admission
                if best == [decision.matched]
                else Admission(False, "gallery_changed")
            )
            held = replace(held, reason="unknown_person", note=strict.note, admission=advice)
        return Judged(held, rate)

    def _remember(self, track: tuple[str, str], looks: int) -> int:
        self._counts[track] = looks
        self._counts.move_to_end(track)
        if len(self._counts) > CAPACITY:
            self._counts.popitem(last=False)
        return looks

    def _shown(self, visit: VisitRecord) -> Visit:
        identity, name = self.mirror.labels.get(visit.identity_id or "", (None, None))
        return visits.shown(vars(visit) | {"identity": identity, "name": name})


def _is_look(decision: Decision) -> bool:
    """Whether anyone could have been named. If not, a stranger has had no chance."""
    compared = decision.candidates and decision.note != "too_few_holders"
    return bool(compared) and decision.reason in ("match", "unknown_person")


def _within(visit: VisitRecord, decision: Decision) -> Decision:
    """A visit is one person's. A look at anyone else means that the track or the look is wrong."""
    if not decision.candidates or decision.candidates[0].identity_id == visit.identity_id:
        return decision
    if not decision.accepted:
        return _untaught(decision, "other_person")
    advice = Admission(False, "other_person")
    return replace(decision, reason="unknown_person", note="other_person", admission=advice)


def _untaught(decision: Decision, reason: str) -> Decision:
    advice = decision.admission
    wanted = advice.admit or advice.review
    return replace(decision, admission=Admission(False, reason)) if wanted else decision
