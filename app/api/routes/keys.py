from fastapi import APIRouter, Request

from app.api import inputs
from app.api.bodies import read_json
from app.api.fields import Id
from app.api.guard import ADMINS, ANY_KEY, Call, GuardedRoute
from app.api.openapi import operation
from dprime_client.contract.common import Page
from dprime_client.contract.keys import Key, Me, NewKey

router = APIRouter(route_class=GuardedRoute, tags=["Keys"])


@router.get("/me", response_model_exclude_none=True, **operation(ANY_KEY))
async def show_own_key(call: Call) -> Me:
    """The name and role of the key that asks."""
    return Me(**vars(call.key))


@router.post("/keys", status_code=201, **operation(ADMINS, json=inputs.KeyIn))
async def create_key(request: Request, call: Call) -> NewKey:
    """Make a key. Only its hash is stored, so it cannot be shown again."""
    body = await read_json(request, inputs.KeyIn)
    return await call.service.keys.create(call.key.id, body.name, body.role, body.camera)


@router.get("/keys", **operation(ADMINS))
async def list_keys(call: Call) -> Page[Key]:
    """Every stored key. Those from the environment are not among them."""
    return await call.service.keys.page()


@router.delete("/keys/{id}", status_code=204, **operation(ADMINS, 404, 409))
async def revoke_key(call: Call, id: Id) -> None:
    await call.service.keys.revoke(call.key.id, id)
