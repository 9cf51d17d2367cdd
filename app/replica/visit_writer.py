"""Changes to visits, committed together when they have to wait anyway, and in their order."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from app.metrics import Metrics
from app.replica.background import Threads
from app.store.database import Database, unavailable
from app.store.visit_book import VisitBook
from models.errors import Unavailable

T = TypeVar("T")

GROUP = 256
CAPACITY = 4_096
RETRY_SECONDS = 0.2


@dataclass(slots=True)
class _Job:
    change: Callable[[VisitBook], Any]
    since: float
    answer: "asyncio.Future[Any]"


class VisitWriter:
    def __init__(self, database: Database, patience: float, metrics: Metrics) -> None:
        self._database, self._patience, self._metrics = database, patience, metrics
        self._jobs: deque[_Job] = deque()
        """Each stays until it is committed, or nobody waits for it any more."""
        self._arrived = asyncio.Event()
        self.told = asyncio.Event()
        """Set when this writer has logged a message."""
        self._thread = Threads("visits")

    @property
    def pending(self) -> int:
        return len(self._jobs)

    @property
    def delay(self) -> float:
        """Seconds for which the oldest change has waited."""
        return time.monotonic() - self._jobs[0].since if self._jobs else 0.0

    async def change(self, change: Callable[[VisitBook], T]) -> T:
        """Return once it is durable. It outlasts an outage, so the caller sets any deadline."""
        if len(self._jobs) >= CAPACITY:
            raise unavailable()
        job = _Job(change, time.monotonic(), asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self._arrived.set()
        return await job.answer

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            self._arrived.clear()
            while self._jobs:
                await self._commit_group()

    def close(self) -> None:
        self._thread.close()

    async def _commit_group(self) -> None:
        group = list(islice(self._jobs, GROUP))
        wanted = [job for job in group if not job.answer.done()]
        try:
            if wanted:
                self._answer(wanted, *await self._thread.run(self._write, wanted))
        except Unavailable:
            # If only the commit's reply was lost, a look counts twice, which errs on the safe side.
            await asyncio.sleep(RETRY_SECONDS)
            return
        except Exception as error:
            for job in wanted:
                if not job.answer.done():
                    job.answer.set_exception(error)
        for _ in group:
            self._jobs.popleft()

    def _write(self, jobs: list[_Job]) -> tuple[list[Any], VisitBook]:
        with self._database.begin() as connection:
            book = VisitBook(connection, self._patience)
            return [job.change(book) for job in jobs], book

    def _answer(self, jobs: list[_Job], results: list[Any], book: VisitBook) -> None:
        if book.told:
            self.told.set()
        for job, result in zip(jobs, results, strict=True):
            if not job.answer.done():
                job.answer.set_result(result)
        # Only at its end is a visit's start sure to be known, and only one replica ends it.
        for visit in (visit for type, visit in book.told if type == "visit.ended"):
            camera = self._metrics.camera_label(visit.camera)
            self._metrics.visits.labels("accept" if visit.identity_id else "reject", camera).inc()
            if visit.identified_at is not None:
                self._metrics.visit_identified.observe(visit.identified_at - visit.started_at)
