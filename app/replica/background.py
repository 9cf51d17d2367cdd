"""Blocking work off the event loop, and jobs that repeat in the background."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from app.store.database import unavailable
from models.errors import DprimeError

T = TypeVar("T")

logger = logging.getLogger("dprime")


class Threads:
    """Each kind of work has its own, so that a stalled database cannot hold up searches."""

    def __init__(self, name: str, count: int = 1) -> None:
        self._executor = ThreadPoolExecutor(count, thread_name_prefix=f"dprime-{name}")

    def run(self, work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._executor, work, *arguments)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)


@asynccontextmanager
async def database_deadline(seconds: float) -> AsyncIterator[None]:
    """Stop waiting for a database that keeps its connections open but does not answer."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise unavailable() from None


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Wait until `event` is set, or for `seconds` at most."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def repeat(
    name: str,
    job: Callable[[], Awaitable[object]],
    seconds: float,
    wake: asyncio.Event | None = None,
) -> None:
    """Run `job` every `seconds`, and whenever `wake` is set. An outage is logged once."""
    wake = wake or asyncio.Event()
    failing = False
    while True:
        wake.clear()
        try:
            await job()
        except Exception as error:
            if not failing:
                expected = isinstance(error, DprimeError)
                logger.warning("%s failed: %s", name, error, exc_info=not expected)
            failing = True
        else:
            if failing:
                logger.warning("%s works again.", name)
            failing = False
        await wait_for(wake, seconds)
