"""Following a numbered log. One read serves every follower, so an idle one costs very little."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.store.rows import CHUNK
from dprime_client.contract.events import Event
from dprime_client.contract.visits import VisitMessage

QUIET_SECONDS = 1.0


class Filter(Protocol):
    def matches(self, entry: Any) -> bool: ...


F = TypeVar("F", bound=Filter)


@dataclass
class Logged:
    entry: Event | VisitMessage

    @cached_property
    def json(self) -> str:
        """Made once, however many follow."""
        return self.entry.model_dump_json()


@dataclass(eq=False)
class _Follower:
    wanted: Filter
    cursor: int
    news: "asyncio.Future[list[Logged]]"
    since: float = field(default_factory=time.monotonic)


@dataclass
class Feed(Generic[F]):
    database: AsyncDatabase
    read_after: Callable[[Connection, F, int], tuple[list[Any], int]]
    read_last: Callable[[Connection], int]
    everything: F
    grown: asyncio.Event
    """Set when the log may have more. It wakes the job that calls `hand_out`."""
    _is_closed: bool = False
    _last: int = 0
    _waiting: set[_Follower] = field(default_factory=set)
    _catching_up: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def last(self) -> int:
        self._last = await self.database.read(self.read_last)
        return self._last

    async def follow(self, wanted: F, cursor: int) -> AsyncIterator[list[Logged]]:
        """Entries as they are stored, on any replica. A quiet moment gives an empty group.

        Nothing is queued for a slow follower. It falls behind, and then reads for itself.
        """
        while not self._is_closed:
            if self._last - cursor > CHUNK:
                async with self._catching_up:
                    found, cursor, _ = await self._read(wanted, cursor)
            else:
                follower = _Follower(wanted, cursor, asyncio.get_running_loop().create_future())
                self._waiting.add(follower)
                if cursor < self._last:
                    self.grown.set()
                try:
                    found = await follower.news
                finally:
                    self._waiting.discard(follower)
                cursor = follower.cursor
            yield found

    async def hand_out(self) -> None:
        if not (followers := list(self._waiting)):
            return
        try:
            start = min(follower.cursor for follower in followers)
            found, reached, last = await self._read(self.everything, start)
        except Exception as error:
            for follower in followers:
                if not follower.news.done():
                    follower.news.set_exception(error)
            raise
        quiet_since = time.monotonic() - QUIET_SECONDS
        for follower in followers:
            cursor, matches = follower.cursor, follower.wanted.matches
            news = [each for each in found if each.entry.sequence > cursor and matches(each.entry)]
            follower.cursor = min(max(cursor, reached), last)
            if (news or follower.since < quiet_since) and not follower.news.done():
                follower.news.set_result(news)
                await asyncio.sleep(0)  # Requests are answered between one follower and the next.
        if reached < last:
            self.grown.set()

    def close(self) -> None:
        """End every `follow`."""
        self._is_closed = True
        for follower in self._waiting:
            if not follower.news.done():
                follower.news.set_result([])

    async def _read(self, wanted: F, cursor: int) -> tuple[list[Logged], int, int]:
        """Some entries, the cursor after them, and the log's last entry."""

        def read(connection: Connection) -> tuple[list[Any], int, int]:
            return *self.read_after(connection, wanted, cursor), self.read_last(connection)

        found, reached, last = await self.database.read(read)
        self._last = last
        return [Logged(entry) for entry in found], reached, last
