from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from app.api import inputs
from app.api.bodies import read_json
from app.api.fields import Id, Name, Text
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset
from dprime_client.contract.common import Page
from dprime_client.contract.people import Identity, ListedPerson, Person, PersonExport

router = APIRouter(route_class=GuardedRoute, tags=["People"])


@router.get("/identities", **operation(OPERATORS))
async def list_identities(
    call: Call,
    q: Annotated[Text | None, Query(description="Part of a name or an identity.")] = None,
    identity: Annotated[Name | None, Query(description="Exactly this identity.")] = None,
    cautions: Annotated[bool, Query(description="Costs one search for each person.")] = False,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Page[ListedPerson]:
    """People, in order of `identity`."""
    return await call.service.browser.people(q, identity, cautions, limit, offset)


@router.get("/identities/{id}", **operation(OPERATORS, 404))
async def show_identity(call: Call, id: Id) -> Identity:
    """One person, with their exemplars and profile."""
    return await call.service.browser.person(id)


@router.patch(
    "/identities/{id}",
    **operation(OPERATORS, 404, 409, json=inputs.EditIn),
)
async def edit_identity(request: Request, call: Call, id: Id) -> Identity:
    """Change the fields that are given. Null clears a name, a consent note or an expiry."""
    body = await read_json(request, inputs.EditIn)
    await call.service.people.edit(call.key.id, id, body.facts(), body.was.given())
    return await call.service.browser.person(id)


@router.delete("/identities/{id}", status_code=204, **operation(OPERATORS, 404))
async def erase_identity(call: Call, id: Id) -> None:
    """Erase a person: their details, vectors, pictures, reviews and verdicts."""
    await call.service.people.erase(call.key.id, id)


@router.get("/identities/{id}/merge", **operation(OPERATORS, 404))
async def preview_merge(
    call: Call, id: Id, other_id: Annotated[Id, Query(description="The duplicate.")]
) -> Person:
    """The details that this person would have after a merge. Nothing changes."""
    return await call.service.people.preview_merge(id, other_id)


@router.post(
    "/identities/{id}/merge",
    **operation(OPERATORS, 404, 409, json=inputs.MergeIn),
)
async def merge_identities(request: Request, call: Call, id: Id) -> Identity:
    """Fold a duplicate into this person."""
    body = await read_json(request, inputs.MergeIn)
    await call.service.people.merge(call.key.id, id, body.other_id, body.expected.given())
    return await call.service.browser.person(id)


@router.get("/identities/{id}/export", response_model=PersonExport, **operation(OPERATORS, 404))
async def export_identity(call: Call, id: Id) -> StreamingResponse:
    """Everything that is held on one person, vectors and pictures included."""
    export, lists = await call.service.exporter.export(call.key.id, id)

    async def text() -> AsyncIterator[str]:
        yield export.model_dump_json(exclude=set(lists)).removesuffix("}")
        for field, parts in lists.items():
            yield f',"{field}":['
            separator = ""
            async for items in parts:
                call.require_key()
                if items:
                    yield separator + ",".join(item.model_dump_json() for item in items)
                    separator = ","
            yield "]"
        yield "}"

    return StreamingResponse(text(), media_type="application/json")


@router.delete("/exemplars/{id}", status_code=204, **operation(OPERATORS, 404))
async def remove_exemplar(call: Call, id: Id) -> None:
    """Remove one exemplar. The person stays, even if it was their last."""
    await call.service.people.remove_exemplar(call.key.id, id)


@router.get(
    "/exemplars/{id}/thumbnail",
    response_class=Response,
    **operation(OPERATORS, 404, gives="image/jpeg"),
)
async def exemplar_thumbnail(call: Call, id: Id) -> Response:
    return Response(await call.service.browser.exemplar_thumbnail(id), media_type="image/jpeg")
