"""The bytes of request bodies: how many one may have, and how many all may hold together."""

import asyncio
import io
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator

from fastapi import Request
from starlette.requests import ClientDisconnect

from app.api.inputs import MAX_CALIBRATION
from app.api.problems import Refusal
from app.api.turns import Turns
from app.settings import MEGABYTE, Settings
from models.errors import TooLarge
from models.pool import Pool

SMALL_BODY = 256 * 1024
"""The limit for routes that take no samples, and the most that is checked on the event loop."""
UNCOUNTED = 64 * 1024
"""A body this small always has room. The limit on connections bounds their sum."""

NUMBER_BYTES = 8
VALUE_BYTES = 512
"""About what any other JSON value takes, with its key, by the time that it has been checked."""
SAMPLE_VALUES = 32
"""In a sample that has every option."""


class Room:
    """The memory for bodies. A key may hold as much as it leaves free, so others always fit."""

    def __init__(self, settings: Settings, pool: Pool) -> None:
        dims = [channel.dim for channel in pool.channels]
        sample = sum(dims) * NUMBER_BYTES + SAMPLE_VALUES * VALUE_BYTES
        self.longest_vector = max(dims, default=0)
        self.most_parsed = max(settings.max_body_bytes, MAX_CALIBRATION * sample)
        self._free = max(int(settings.max_in_flight_mb * MEGABYTE), 2 * self.most_parsed)
        self._held: Counter[str] = Counter()
        self.turns = asyncio.Lock()

    def take(self, key_id: str, size: int, taken: int) -> None:
        """`taken` is what the same request has already."""
        held = self._held[key_id]
        if held + size > self._free - size:
            if held > taken:
                detail = "This key has too much in flight. Send it again when the rest is answered."
                raise Refusal(429, "too_many_uploads", detail)
            raise Refusal(503, "uploads_full", "Other uploads take the room. Try again shortly.")
        self._held[key_id] += size
        self._free -= size

    def give_back(self, key_id: str, size: int) -> None:
        self._held -= Counter({key_id: size})
        self._free += size


class Upload:
    """One request's body. It holds room for its length or its parsed size, whichever is more."""

    def __init__(self, request: Request, limit: int = SMALL_BODY) -> None:
        self._request, self._limit = request, limit
        self._caller = request.scope["caller"]
        self.room: Room = request.app.state.room
        self.size = self._parsed = self._taken = 0
        self._turns = Turns(self.room.turns)
        self.give_way = self._turns.give_way

    @property
    def is_small(self) -> bool:
        return max(self.size, self._parsed) <= SMALL_BODY

    async def chunks(self) -> AsyncGenerator[bytes]:
        """It is counted as it comes, since a chunked one declares no length."""
        self._expect(int(self._request.headers.get("content-length", 0)))
        try:
            asked = time.perf_counter()
            async for chunk in self._request.stream():
                self._turns.ends += time.perf_counter() - asked  # Waiting is not work.
                self.size += len(chunk)
                self._expect(self.size)
                yield chunk
                await self.give_way()
                asked = time.perf_counter()
        except ClientDisconnect:
            detail = "The connection closed during the upload."
            raise Refusal(400, "incomplete_body", detail) from None
        self._caller.require_key()

    async def whole(self) -> bytes:
        return await joined(self.chunks())

    def grow(self, size: int) -> None:
        """Count memory that parsing is about to take."""
        self._parsed += size
        if self._parsed > self.room.most_parsed:
            raise TooLarge(
                "too_many_values",
                f"Once parsed, the body may take {self.room.most_parsed:,} bytes, at "
                f"{NUMBER_BYTES} for a vector's number and {VALUE_BYTES} for any other value. "
                "Send fewer samples at a time.",
            )
        self._hold(self._parsed)

    def _expect(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge(
                "body_too_large",
                f"The body may have {self._limit:,} bytes, and this one has at least {size:,}. "
                "Send smaller files, or fewer at a time.",
            )
        self._hold(size)

    def _hold(self, size: int) -> None:
        if (more := size - UNCOUNTED - self._taken) <= 0:
            return
        key_id = self._caller.key.id
        self.room.take(key_id, more, self._taken)
        # Each request has a task of its own, which ends when its handler has finished.
        if not self._taken and (task := asyncio.current_task()):
            task.add_done_callback(lambda _: self.room.give_back(key_id, self._taken))
        self._taken += more


async def joined(chunks: AsyncIterator[bytes]) -> bytes:
    """`BytesIO` gives up its buffer without a copy."""
    body = io.BytesIO()
    async for chunk in chunks:
        body.write(chunk)
    return body.getvalue()
