"""Long work on a body goes in turns, with rests between them.

A search lets go of the interpreter at every call into NumPy. Beside work that never rests it has
to wait for it again each time, and so takes many times as long.
"""

import asyncio
import threading
import time

TURN_SECONDS = 0.001
REST_SECONDS = 0.001

_thread = threading.local()


class Turns:
    """For one request on the event loop. All share `queue`, so none works in another's rest."""

    def __init__(self, queue: asyncio.Lock) -> None:
        self._queue = queue
        self.ends = time.perf_counter() + TURN_SECONDS

    async def give_way(self) -> None:
        if time.perf_counter() > self.ends:
            async with self._queue:
                await asyncio.sleep(REST_SECONDS)
            self.ends = time.perf_counter() + TURN_SECONDS


def rest_thread() -> None:
    """The same for a thread. On the event loop, which gets only short work, it does nothing."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        if (worked := time.thread_time()) > getattr(_thread, "rested_at", 0) + TURN_SECONDS:
            _thread.rested_at = worked
            time.sleep(REST_SECONDS)
