from fastapi import APIRouter, Request

from app.api import inputs
from app.api.bodies import read_samples
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from dprime_client.contract.enrolment import Enrolled

router = APIRouter(route_class=GuardedRoute, tags=["People"])


@router.post(
    "/enroll",
    status_code=201,
    response_model_exclude_unset=True,
    **operation(OPERATORS, json=inputs.EnrollIn, form=inputs.EnrollForm),
)
async def enroll(request: Request, call: Call) -> Enrolled:
    """Store samples of a person, who is created if `identity` is new."""
    limit = call.service.settings.max_body_bytes
    body = await read_samples(request, inputs.EnrollIn, inputs.EnrollForm, limit)
    return await call.service.enrolment.enrol(
        call.key.id, body.identity, body.facts(), body.submissions()
    )
