"""The database, as the event loop sees it: awaitable, and never for longer than a deadline."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from app.replica.background import Threads, database_deadline
from app.store.database import Database
from app.store.engines import CONNECTIONS
from app.store.log import Write

P = ParamSpec("P")
T = TypeVar("T")


class AsyncDatabase:
    def __init__(self, database: Database, timeout: float) -> None:
        self._database = database
        self.needs_scrub = True
        """True at first, in case the last run died between a deletion and its scrub."""
        self._timeout = timeout
        # Apart, so that writers who wait for the lock, or scrubs for a reader, hold up no others.
        self._readers = Threads("read", CONNECTIONS // 2)
        self._writers = Threads("write", CONNECTIONS // 2)
        self._scrubbers = Threads("scrub", CONNECTIONS // 2)

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(self._readers, self._database.read, query, args, kwargs)

    async def begin(
        self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(self._writers, self._database.begin, change, args, kwargs)

    async def write(
        self, change: Callable[Concatenate[Write, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(self._writers, self._database.write, change, args, kwargs)

    async def scrub(self, waits: bool = True) -> None:
        """Clear deleted rows from the files. If this fails, the next sweep tries again."""
        self.needs_scrub = False
        try:
            await self._scrubbers.run(self._database.scrub, waits)
        except BaseException:
            self.needs_scrub = True
            raise

    def close(self) -> None:
        self._readers.close()
        self._writers.close()
        self._scrubbers.close()

    async def _run(
        self,
        threads: Threads,
        transaction: Callable[[], AbstractContextManager[Any]],
        work: Callable[..., T],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> T:
        def run() -> T:
            with transaction() as handle:
                return work(handle, *args, **kwargs)

        async with database_deadline(self._timeout):
            return await threads.run(run)
