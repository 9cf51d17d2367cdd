from fastapi import APIRouter, Request, Response

from app.api import inputs
from app.api.bodies import read_json
from app.api.fields import Id
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset, PersonId
from app.service.verdicts import Word
from dprime_client.contract.common import Page
from dprime_client.contract.sightings import Review, Ruling

router = APIRouter(route_class=GuardedRoute, tags=["Enrichment"])


@router.get("/reviews", **operation(OPERATORS, 404))
async def list_reviews(
    call: Call, identity_id: PersonId, limit: Limit = PAGE, offset: Offset = 0
) -> Page[Review]:
    """Doubtful sightings that await a verdict, newest first."""
    return await call.service.browser.reviews(identity_id, limit, offset)


@router.post(
    "/reviews/{id}",
    **operation(OPERATORS, 404, json=inputs.VerdictIn),
)
async def rule_on_review(request: Request, call: Call, id: Id) -> Ruling:
    """Confirm a sighting, reassign it to another enrolled person, or say "not this person"."""
    return await call.service.verdicts.rule_on_review(call.key.id, id, await _word(request))


@router.get(
    "/reviews/{id}/thumbnail",
    response_class=Response,
    **operation(OPERATORS, 404, gives="image/jpeg"),
)
async def review_thumbnail(call: Call, id: Id) -> Response:
    return Response(await call.service.browser.review_thumbnail(id), media_type="image/jpeg")


@router.post("/events/{id}/deny", **operation(OPERATORS, 404, 409))
async def deny_event(call: Call, id: Id) -> Ruling:
    """Say "not this person" of a sighting that was accepted, or that awaits review."""
    return await call.service.verdicts.deny_event(call.key.id, id)


@router.post("/visits/{id}/verdict", **operation(OPERATORS, 404, 409, json=inputs.VerdictIn))
async def rule_on_visit(request: Request, call: Call, id: Id) -> Ruling:
    """Confirm a visit's person, name another, or say "not this person"."""
    return await call.service.verdicts.rule_on_visit(call.key.id, id, await _word(request))


@router.delete("/verdicts/{id}", status_code=204, **operation(OPERATORS, 404, 409))
async def undo_verdict(call: Call, id: Id) -> None:
    """Put the visit, the queue and the gallery back as they were."""
    await call.service.verdicts.undo(call.key.id, id)


async def _word(request: Request) -> Word:
    return Word(**dict(await read_json(request, inputs.VerdictIn)))
