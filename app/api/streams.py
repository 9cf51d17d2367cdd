"""Server-sent events from a numbered log, which a client can resume on any replica."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Header, Query
from fastapi.responses import StreamingResponse

from app.api.guard import Caller
from app.replica.feed import F, Feed, Logged
from models.errors import Unavailable

MEDIA_TYPE = "text/event-stream"
HEARTBEAT_SECONDS = 15.0


async def _cursor(
    after: Annotated[int | None, Query(ge=0, description="Start after this `sequence`.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, description="Overrides `after`.")] = None,
) -> int | None:
    return after if last_event_id is None else last_event_id


Cursor = Annotated[int | None, Depends(_cursor)]


def stream(
    call: Caller, feed: Feed[F], wanted: F, cursor: int | None, last: int
) -> StreamingResponse:
    """From `cursor` on, or else from the log's `last` entry."""
    start = last if cursor is None else min(cursor, last)
    # nginx would hold the messages back.
    headers = {"X-Accel-Buffering": "no"}
    lines = _lines(call, feed.follow(wanted, start), start)
    return StreamingResponse(lines, media_type=MEDIA_TYPE, headers=headers)


async def _lines(
    call: Caller, groups: AsyncIterator[list[Logged]], start: int
) -> AsyncIterator[str]:
    # An id at once, so that a client which loses the stream before its first event misses nothing.
    yield f"retry: 1000\nid: {start}\n\n"
    sent_at = time.monotonic()
    # If the database goes, the stream ends, and the client comes back with its last id.
    with suppress(Unavailable):
        async for group in groups:
            if call.service.keys.find(call.key.digest) is None:
                return
            if group or time.monotonic() - sent_at > HEARTBEAT_SECONDS:
                yield "".join(map(_message, group)) or ": still here\n\n"
                sent_at = time.monotonic()


def _message(logged: Logged) -> str:
    # Some clients also break a line at these three, which a name may hold and JSON leaves bare.
    data = logged.json
    for character in "\x85\u2028\u2029":
        data = data.replace(character, f"\\u{ord(character):04x}")
    return f"id: {logged.entry.sequence}\ndata: {data}\n\n"
