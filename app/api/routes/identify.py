import asyncio
import time
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from app.api import devices, inputs, problems
from app.api.bodies import checked, read_json, read_samples
from app.api.guard import CAMERAS, Caller, GuardedRoute, caller_of
from app.api.openapi import operation
from app.service.submissions import Submission
from dprime_client.contract.results import BatchResults, Failure, Results
from models.errors import DprimeError

router = APIRouter(route_class=GuardedRoute, tags=["Identify"])


@router.post(
    "/identify",
    response_model=Results,
    **operation(CAMERAS, json=inputs.QueryIn, form=inputs.QueryForm),
)
async def identify(request: Request) -> Response:
    """Say who is in a sample: one result for each person, largest first."""
    call = await caller_of(request)
    service = call.service
    started = time.perf_counter()
    limit = service.settings.max_body_bytes
    body = await read_samples(request, inputs.QueryIn, inputs.QueryForm, limit)
    service.metrics.stage_seconds.labels("read").observe(time.perf_counter() - started)
    query = devices.allowed(call, body.query())
    results = await service.identification.identify(call.key.id, query)
    call.require_key()
    # It was checked when it was made, so FastAPI need not check it again.
    return Response(devices.told(call, results).model_dump_json(), media_type="application/json")


@router.post(
    "/identify/batch",
    response_model=BatchResults,
    **operation(CAMERAS, json=inputs.BatchIn),
)
async def identify_batch(request: Request) -> Response:
    """Answer several queries, in order. A bad one gets an `error` and does not affect the rest."""
    call = await caller_of(request)
    body = await read_json(request, inputs.BatchIn, call.service.settings.max_body_bytes)
    queries = await asyncio.to_thread(lambda: [_query(call, item) for item in body.queries])
    # Each becomes text at once. As objects they would be large, and slow to collect.
    responses = await call.service.identification.identify_batch(
        call.key.id, queries, partial(_response, call)
    )
    call.require_key()
    return Response(f'{{"responses":[{",".join(responses)}]}}', media_type="application/json")


def _query(call: Caller, item: Any) -> Submission | DprimeError:
    try:
        return devices.allowed(call, checked(inputs.QueryIn.model_validate, item).query())
    except DprimeError as error:
        return error


def _response(call: Caller, outcome: Results | DprimeError) -> str:
    if isinstance(outcome, DprimeError):
        return Failure(error=problems.document(outcome)).model_dump_json()
    return devices.told(call, outcome).model_dump_json()
