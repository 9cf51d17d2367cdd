"""A lock that a busy thread cannot keep to itself."""

from collections import deque
from threading import Lock


class FairLock:
    """Threads get it in the order in which they asked.

    A plain lock goes to whoever runs first, so a thread that works in short turns would take it
    straight back, and a search would wait for all of them.
    """

    def __init__(self) -> None:
        self._guard = Lock()
        self._queue: deque[Lock] = deque()
        """A ticket for each thread, which is unlocked at its turn. The first is the holder's."""

    def __enter__(self) -> None:
        ticket = Lock()
        try:
            with self._guard:
                if self._queue:
                    ticket.acquire()
                self._queue.append(ticket)
            ticket.acquire()
        except BaseException:  # such as Ctrl-C
            self._leave(ticket)
            raise

    def __exit__(self, *_: object) -> None:
        self._leave(self._queue[0])

    def _leave(self, ticket: Lock) -> None:
        with self._guard:
            if ticket in self._queue:
                was_first = ticket is self._queue[0]
                self._queue.remove(ticket)
                if was_first and self._queue:
                    self._queue[0].release()
