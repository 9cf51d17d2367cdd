"""Searches, batched when they have to wait anyway. An idle service adds no delay."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from app.gallery.types import Decision
from app.metrics import Metrics
from app.replica.background import Threads
from app.replica.mirror import Mirror
from models.errors import Unavailable
from models.sample import Sighting

BATCH = 64
"""Sightings in one search. More would gain little, and keep the first of them waiting."""

CANDIDATES = 3 * BATCH
"""Asked for in one search. Its time grows with them."""

TURN = 8
CAPACITY = 4_096


def batch_size(top_k: int) -> int:
    return max(1, min(BATCH, CANDIDATES // top_k))


@dataclass(slots=True)
class _Job:
    sightings: Sequence[Sighting]
    top_k: int
    same_frame: bool
    target_fpir: float | None
    source: str | None
    answer: "asyncio.Future[list[Decision]]"

    def can_join(self, other: "_Job") -> bool:
        asks_the_same = (self.top_k, self.target_fpir) == (other.top_k, other.target_fpir)
        return asks_the_same and not (self.same_frame or other.same_frame)


class Searcher:
    def __init__(self, mirror: Mirror, metrics: Metrics) -> None:
        self._mirror, self._metrics = mirror, metrics
        self._thread = Threads("search")
        self._busy = False
        self._waiting: deque[_Job] = deque()
        self._seconds = 0.0
        """That all searches so far have taken."""

    @property
    def pending(self) -> int:
        return len(self._waiting)

    async def identify(
        self,
        sightings: Sequence[Sighting],
        top_k: int,
        same_frame: bool = False,
        target_fpir: float | None = None,
        source: str | None = None,
    ) -> list[Decision]:
        if len(self._waiting) >= CAPACITY:
            raise Unavailable("search_queue_full", "Too many searches are waiting. Slow down.")
        answer = asyncio.get_running_loop().create_future()
        job = _Job(sightings, top_k, same_frame, target_fpir, source, answer)
        self._waiting.append(job)
        self._dispatch()
        return await job.answer

    async def identify_in_turns(self, sightings: Sequence[Sighting]) -> list[Decision]:
        """For an operator's long list. Cameras' searches go in between."""
        decisions = []
        for start in range(0, len(sightings), TURN):
            decisions += await self.identify(sightings[start : start + TURN], top_k=1)
        return decisions

    @asynccontextmanager
    async def giving_way(self) -> AsyncIterator[None]:
        """For a step of bulk work. It then rests for as long as searches took beside it."""
        before = self._seconds
        yield
        await asyncio.sleep(self._seconds - before)

    def close(self) -> None:
        self._thread.close()

    def _dispatch(self) -> None:
        if self._busy or not self._waiting:
            return
        jobs = [first := self._waiting.popleft()]
        sightings = list(first.sightings)
        size = batch_size(first.top_k)
        while self._waiting and len(sightings) < size and first.can_join(self._waiting[0]):
            jobs.append(self._waiting.popleft())
            sightings += jobs[-1].sightings
        self._metrics.search_batch.observe(len(sightings))
        sources = [job.source for job in jobs for _ in job.sightings]
        identify = partial(
            self._mirror.gallery.identify, target_fpir=first.target_fpir, sources=sources
        )
        search = self._thread.run(identify, sightings, first.top_k, first.same_frame)
        self._busy = True
        search.add_done_callback(partial(self._answer, jobs, time.perf_counter()))

    def _answer(
        self, jobs: list[_Job], began: float, search: "asyncio.Future[list[Decision]]"
    ) -> None:
        self._busy = False
        self._seconds += time.perf_counter() - began
        start = 0
        for job in jobs:
            end = start + len(job.sightings)
            if job.answer.done() or search.cancelled():
                job.answer.cancel()
            elif error := search.exception():
                job.answer.set_exception(error)
            else:
                job.answer.set_result(search.result()[start:end])
            start = end
        self._dispatch()
