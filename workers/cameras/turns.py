"""Sharing a few threads among many cameras, so that under load each slows down alike."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Turns(Generic[T]):
    """First come, first served. Nothing waits twice, or has two turns at once."""

    def __init__(self) -> None:
        self._waiting: dict[T, None] = {}
        self._served: set[T] = set()
        self._changed = threading.Condition()
        self._is_closed = False

    def ask(self, who: T) -> None:
        with self._changed:
            self._waiting.setdefault(who)
            self._changed.notify()

    def begin(self) -> T | None:
        """Wait for the next in line. None once closed."""
        with self._changed:
            while not self._is_closed:
                for who in self._waiting:
                    if who not in self._served:
                        del self._waiting[who]
                        self._served.add(who)
                        return who
                self._changed.wait()
            return None

    def end(self, who: T) -> None:
        """Call `begin` next: `who` may be waiting again, and no other thread is told."""
        with self._changed:
            self._served.discard(who)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
