import asyncio
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field, SkipValidation

from app.api import inputs, problems
from app.api.bodies import checked, read_json, read_samples
from app.api.fields import Id
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.service.enrol import Applicant
from dprime_client.contract.enrolment import BatchEnrolled, Enrolled
from dprime_client.contract.results import Failure
from models.errors import DprimeError

router = APIRouter(route_class=GuardedRoute, tags=["People"])


class EnrollBatchIn(inputs.Input):
    # Each is checked later and alone, so that a bad one does not fail the rest.
    people: list[SkipValidation[inputs.EnrollIn]] = Field(max_length=inputs.MAX_BATCH)


@router.post(
    "/enroll",
    status_code=201,
    response_model_exclude_unset=True,
    **operation(OPERATORS, 409, json=inputs.EnrollIn, form=inputs.EnrollForm),
)
async def enroll(request: Request, call: Call) -> Enrolled:
    """Store samples of a person, who is created if `identity` is new."""
    limit = call.service.settings.max_body_bytes
    body = await read_samples(request, inputs.EnrollIn, inputs.EnrollForm, limit)
    return await call.service.enrolment.enrol(call.key.id, _applicant(body))


@router.post(
    "/enroll/batch", response_model_exclude_unset=True, **operation(OPERATORS, json=EnrollBatchIn)
)
async def enroll_batch(request: Request, call: Call) -> BatchEnrolled:
    """Enrol several people, in order. A bad one gets an `error` and does not affect the rest."""
    body = await read_json(request, EnrollBatchIn, call.service.settings.max_body_bytes)
    applicants = await asyncio.to_thread(lambda: [_checked(item) for item in body.people])
    responses = [
        Failure(error=problems.document(item)) if isinstance(item, DprimeError) else item
        for item in await call.service.enrolment.enrol_batch(call.key.id, applicants)
    ]
    return BatchEnrolled(responses=responses)


@router.post(
    "/identities/{id}/exemplars",
    status_code=201,
    response_model_exclude_unset=True,
    **operation(OPERATORS, 404, json=inputs.SamplesIn, form=inputs.PersonSamplesForm),
)
async def add_samples(request: Request, call: Call, id: Id) -> Enrolled:
    """Store more samples of this person. It creates nobody, and changes no details."""
    limit = call.service.settings.max_body_bytes
    body = await read_samples(request, inputs.SamplesIn, inputs.PersonSamplesForm, limit)
    return await call.service.enrolment.add_samples(call.key.id, id, body.submissions())


def _checked(item: Any) -> Applicant | DprimeError:
    try:
        return _applicant(checked(inputs.EnrollIn.model_validate, item))
    except DprimeError as error:
        return error


def _applicant(body: inputs.EnrollIn | inputs.EnrollForm) -> Applicant:
    return Applicant(body.identity, body.facts(), body.submissions(), create_only=body.create_only)
