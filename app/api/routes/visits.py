from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from app.api import streams
from app.api.fields import Id, Name, Text
from app.api.guard import LISTENERS, OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset, PersonId, Since, Until
from app.store.messages import MessageFilter
from app.store.visits import VisitFilter
from dprime_client.contract.common import Decided, Page, Verdict
from dprime_client.contract.visits import ListedVisit, VisitCount

router = APIRouter(route_class=GuardedRoute, tags=["Visits"])


async def _filter(
    identity_id: PersonId,
    decision: Decided | None = None,
    reason: Name | None = None,
    verdict: Verdict | None = None,
    camera: Name | None = None,
    track_id: Name | None = None,
    key_id: Id | None = None,
    since: Since = None,
    until: Until = None,
    q: Annotated[Text | None, Query(description="Part of a name or an identity.")] = None,
    latest: Annotated[bool, Query(description="Only each person's last one.")] = False,
) -> VisitFilter:
    return VisitFilter(**locals())


Wanted = Annotated[VisitFilter, Depends(_filter)]
Step = Annotated[int, Query(ge=1, le=366 * 86_400, description="Seconds that each count covers.")]


@router.get("/visits", **operation(LISTENERS, 404))
async def list_visits(
    call: Call, wanted: Wanted, limit: Limit = PAGE, offset: Offset = 0
) -> Page[ListedVisit]:
    """Newest first. The order and the period are by `started_at`."""
    return await call.service.visits.page(wanted, limit, offset)


@router.get(
    "/visits/stream",
    response_class=StreamingResponse,
    **operation(LISTENERS, 404, gives=streams.MEDIA_TYPE),
)
async def stream_visits(
    call: Call,
    cursor: streams.Cursor,
    identity_id: PersonId,
    decision: Decided | None = None,
    camera: Name | None = None,
) -> StreamingResponse:
    """`visit.identified`, `visit.ended` and `visit.corrected`, as server-sent events."""
    feed = call.service.visits.feed
    wanted = MessageFilter(identity_id=identity_id, decision=decision, camera=camera)
    return streams.stream(call, feed, wanted, cursor, await feed.last())


@router.get("/visits/counts", **operation(LISTENERS, 404))
async def count_visits(call: Call, wanted: Wanted, step: Step = 3_600) -> Page[VisitCount]:
    """How many began in each step from `since` to `until`, oldest first."""
    return await call.service.visits.counts(wanted, step)


@router.get("/visits/{id}", **operation(LISTENERS, 404))
async def show_visit(call: Call, id: Id) -> ListedVisit:
    return await call.service.visits.show(id)


@router.get(
    "/visits/{id}/thumbnail",
    response_class=Response,
    **operation(OPERATORS, 404, gives="image/jpeg"),
)
async def visit_thumbnail(call: Call, id: Id) -> Response:
    """The look that named its person."""
    return Response(await call.service.visits.thumbnail(id), media_type="image/jpeg")
