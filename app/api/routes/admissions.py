from fastapi import APIRouter

from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset, PersonId, Since, Until
from dprime_client.contract.common import Page
from dprime_client.contract.sightings import Admitted, Undone

router = APIRouter(route_class=GuardedRoute, tags=["Enrichment"])


@router.get("/admissions", **operation(OPERATORS, 404))
async def list_admissions(
    call: Call,
    identity_id: PersonId,
    since: Since = None,
    until: Until = None,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Page[Admitted]:
    """Exemplars that enrichment added, newest first."""
    return await call.service.learnt.page(identity_id, since, until, limit, offset)


@router.delete("/admissions", **operation(OPERATORS, 404))
async def undo_admissions(
    call: Call, identity_id: PersonId, since: Since = None, until: Until = None
) -> Undone:
    """Remove the admitted exemplars that these filters list. At least one filter is needed."""
    return await call.service.learnt.undo(call.key.id, identity_id, since, until)
