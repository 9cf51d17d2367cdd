from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from app.api import spreadsheet, streams
from app.api.captured import CapturedSince, CapturedUntil
from app.api.fields import Id, Name
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset, PersonId, Since, Until
from app.store.events import EventFilter
from dprime_client.contract.common import Decided, Page
from dprime_client.contract.events import Event, EventKind

router = APIRouter(route_class=GuardedRoute, tags=["Events"])


async def _filter(
    identity_id: PersonId,
    kind: EventKind | None = None,
    decision: Decided | None = None,
    reason: Name | None = None,
    camera: Name | None = None,
    track_id: Name | None = None,
    key_id: Id | None = None,
    since: Since = None,
    until: Until = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
) -> EventFilter:
    return EventFilter(**locals())


Wanted = Annotated[EventFilter, Depends(_filter)]


@router.get("/events", **operation(OPERATORS, 404))
async def list_events(
    call: Call, wanted: Wanted, limit: Limit = PAGE, offset: Offset = 0
) -> Page[Event]:
    """The audit trail, newest first."""
    return await call.service.events.page(wanted, limit, offset)


@router.get(
    "/events/export",
    response_class=StreamingResponse,
    **operation(OPERATORS, 404, gives="text/csv"),
)
async def export_events(call: Call, wanted: Wanted) -> StreamingResponse:
    """The audit trail as CSV, oldest first. Text that a spreadsheet would run is quoted."""
    last = await call.service.events.last_sequence()

    async def lines() -> AsyncIterator[str]:
        yield spreadsheet.header(Event)
        async for group in call.service.events.through(wanted, last):
            call.require_key()
            yield spreadsheet.rows(group)

    headers = {"Content-Disposition": 'attachment; filename="events.csv"'}
    return StreamingResponse(lines(), media_type="text/csv", headers=headers)


@router.get(
    "/events/stream",
    response_class=StreamingResponse,
    **operation(OPERATORS, 404, gives=streams.MEDIA_TYPE),
)
async def stream_decisions(
    call: Call,
    cursor: streams.Cursor,
    identity_id: PersonId,
    decision: Decided | None = None,
    camera: Name | None = None,
) -> StreamingResponse:
    """Decisions from every replica as server-sent events, from now on unless told otherwise."""
    wanted = EventFilter(kind="identify", identity_id=identity_id, decision=decision, camera=camera)
    events = call.service.events
    last = await events.last_sequence()
    return streams.stream(call, events.feed, wanted, cursor, last)


@router.get("/events/{id}", **operation(OPERATORS, 404))
async def show_event(call: Call, id: Id) -> Event:
    return await call.service.events.show(id)
