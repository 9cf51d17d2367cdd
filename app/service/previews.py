"""Handing a camera's newest frame from its watcher to the operators who are waiting for one.

The service cannot call a watcher, so each watcher keeps a request open to hear what is wanted.
A frame is held only by the requests that it answers, so none is ever served from a cache.
"""

import asyncio
import io
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from PIL.JpegImagePlugin import JpegImageFile
from pydantic import TypeAdapter

from app.replica.topic import Topic
from app.service.cameras import Cameras
from dprime_client.contract.common import Page
from dprime_client.contract.previews import MAX_PREVIEWS, MAX_SIDE, Preview
from models.errors import BadInput

FRAME_WAIT = 3.0
"""Seconds for which an operator's request waits for the watchers."""
WANTED_WAIT = 20.0
"""Seconds for which a watcher's request waits for an operator. Proxies allow that."""

Message = Preview | list[str]
"""A frame, or the cameras of which one is wanted."""
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)


class Previews:
    def __init__(self, cameras: Cameras, redis_url: str | None) -> None:
        self._cameras = cameras
        self._topic = Topic(redis_url, "previews", self._hear, backlog=2 * MAX_PREVIEWS)
        self._wanted_until: dict[str, float] = {}
        self._orders: dict[object, dict[str, Preview | None]] = {}
        """For each operator's request that is waiting here: its cameras, and what has come."""
        self._news = asyncio.Event()
        self._is_closed = False

    async def ask(self, names: Sequence[str]) -> Page[Preview]:
        """A camera is left out if it gives no picture, or its watcher does not answer in time."""
        listed = (await self._cameras.page(with_visits=False)).items
        watched = {camera.name for camera in listed if camera.state in ("live", "overloaded")}
        ticket = object()
        order = self._orders[ticket] = dict.fromkeys(name for name in names if name in watched)
        try:
            self._tell_all(list(order))
            await self._until(lambda: all(order.values()), FRAME_WAIT)
        finally:
            del self._orders[ticket]
        previews = [preview for preview in order.values() if preview]
        return Page[Preview](items=previews, total=len(previews))

    async def wanted(self, names: Sequence[str]) -> Page[str]:
        """Wait until somebody asks for one of these cameras, or for a while."""
        await self._until(lambda: any(map(self._is_wanted, names)), WANTED_WAIT)
        wanted = list(filter(self._is_wanted, dict.fromkeys(names)))
        return Page[str](items=wanted, total=len(wanted))

    def deliver(self, preview: Preview) -> None:
        """One that nobody has asked for is dropped."""
        _require_small_jpeg(preview.jpeg)
        if self._is_wanted(preview.camera):
            self._tell_all(preview)

    async def run(self) -> None:
        await self._topic.run("Passing cameras' frames between replicas")

    def close(self) -> None:
        """Answer whoever waits, so that the server can stop."""
        self._is_closed = True
        self._wake()

    def _is_wanted(self, name: str) -> bool:
        return self._wanted_until.get(name, 0) > time.monotonic()

    def _tell_all(self, message: Message) -> None:
        self._topic.publish(_MESSAGE.dump_json(message))
        self._take(message)

    def _hear(self, text: bytes) -> None:
        with suppress(ValueError):  # Its text, in the log, would quote the frame.
            self._take(_MESSAGE.validate_json(text))

    def _take(self, message: Message) -> None:
        if isinstance(message, Preview):
            self._wanted_until.pop(message.camera, None)
            for order in self._orders.values():
                if message.camera in order:
                    order[message.camera] = message
        else:
            self._wanted_until |= dict.fromkeys(message, time.monotonic() + FRAME_WAIT)
        self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def _until(self, is_so: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (is_so() or self._is_closed):
                    await self._news.wait()


def _require_small_jpeg(file: bytes) -> None:
    """By its header. A few bytes can claim a size that would exhaust the operator's browser."""
    with suppress(SyntaxError, OSError, ValueError):
        if max(JpegImageFile(io.BytesIO(file)).size) <= MAX_SIDE:
            return
    raise BadInput("bad_preview", f"`jpeg` should be a JPEG of at most {MAX_SIDE} pixels a side.")
