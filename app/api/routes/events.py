import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.responses import StreamingResponse

from app.api import spreadsheet
from app.api.fields import Id, Name
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset, Since, Until
from app.store.events import EventFilter
from dprime_client.contract.common import Decided, Page
from dprime_client.contract.events import Event, EventKind
from models.errors import Unavailable

router = APIRouter(route_class=GuardedRoute, tags=["Events"])

HEARTBEAT_SECONDS = 15.0


async def _filter(
    kind: EventKind | None = None,
    identity_id: Id | None = None,
    decision: Decided | None = None,
    reason: Name | None = None,
    camera: Name | None = None,
    track_id: Name | None = None,
    key_id: Id | None = None,
    since: Since = None,
    until: Until = None,
) -> EventFilter:
    return EventFilter(**locals())


Wanted = Annotated[EventFilter, Depends(_filter)]


@router.get("/events", **operation(OPERATORS))
async def list_events(
    call: Call, wanted: Wanted, limit: Limit = PAGE, offset: Offset = 0
) -> Page[Event]:
    """The audit trail, newest first."""
    return await call.service.events.page(wanted, limit, offset)


@router.get(
    "/events/export", response_class=StreamingResponse, **operation(OPERATORS, gives="text/csv")
)
async def export_events(call: Call, wanted: Wanted) -> StreamingResponse:
    """The audit trail as CSV, oldest first. Text that a spreadsheet would run is quoted."""
    last = await call.service.events.last_sequence()

    async def lines() -> AsyncIterator[str]:
        yield spreadsheet.header(Event)
        async for group in call.service.events.through(wanted, last):
            yield spreadsheet.rows(group)

    headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
    return StreamingResponse(lines(), media_type="text/csv", headers=headers)


@router.get(
    "/events/stream",
    response_class=StreamingResponse,
    **operation(OPERATORS, gives="text/event-stream"),
)
async def stream_decisions(
    call: Call,
    identity_id: Id | None = None,
    decision: Decided | None = None,
    camera: Name | None = None,
    after: Annotated[int | None, Query(ge=0, description="Start after this `sequence`.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, description="Overrides `after`.")] = None,
) -> StreamingResponse:
    """Decisions from every replica as server-sent events, from now on unless told otherwise."""
    wanted = EventFilter(kind="identify", identity_id=identity_id, decision=decision, camera=camera)
    now = await call.service.events.last_sequence()
    start = min(now, next(n for n in (last_event_id, after, now) if n is not None))
    messages = _messages(
        call.service.events.follow(wanted, start),
        start,
        lambda: call.service.keys.find(call.key.digest) is not None,
    )
    # nginx would hold the messages back.
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(messages, media_type="text/event-stream", headers=headers)


@router.get("/events/{id}", **operation(OPERATORS, 404))
async def show_event(call: Call, id: Id) -> Event:
    return await call.service.events.show(id)


async def _messages(
    groups: AsyncIterator[list[Event]], start: int, key_is_valid: Callable[[], bool]
) -> AsyncIterator[str]:
    # An id at once, so that a client which loses the stream before its first event misses nothing.
    yield f"retry: 1000\nid: {start}\n\n"
    sent_at = time.monotonic()
    # If the database goes, the stream ends, and the client comes back with its last id.
    with suppress(Unavailable):
        async for group in groups:
            if not key_is_valid():
                return
            if group or time.monotonic() - sent_at > HEARTBEAT_SECONDS:
                yield "".join(map(_message, group)) or ": still here\n\n"
                sent_at = time.monotonic()


def _message(event: Event) -> str:
    return f"id: {event.sequence}\ndata: {event.model_dump_json()}\n\n"
