from typing import Annotated

from fastapi import APIRouter, Depends, Query

from app.api.captured import CapturedSince, CapturedUntil
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset, PersonId, Since, Until
from app.store.learnt import LearntFilter
from dprime_client.contract.common import Page
from dprime_client.contract.sightings import Admitted, Undone

router = APIRouter(route_class=GuardedRoute, tags=["Enrichment"])


async def _filter(
    identity_id: PersonId,
    since: Since = None,
    until: Until = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
) -> LearntFilter:
    return LearntFilter(**locals())


Wanted = Annotated[LearntFilter, Depends(_filter)]
AtMost = Annotated[
    int | None, Query(ge=0, description="Remove nothing if the filters list more than this.")
]


@router.get("/admissions", **operation(OPERATORS, 404))
async def list_admissions(
    call: Call, wanted: Wanted, limit: Limit = PAGE, offset: Offset = 0
) -> Page[Admitted]:
    """Exemplars that enrichment added, newest first."""
    return await call.service.learnt.page(wanted, limit, offset)


@router.delete("/admissions", **operation(OPERATORS, 404, 409))
async def undo_admissions(call: Call, wanted: Wanted, at_most: AtMost = None) -> Undone:
    """Remove the admitted exemplars that these filters list. At least one filter is needed."""
    return await call.service.learnt.undo(call.key.id, wanted, at_most)
