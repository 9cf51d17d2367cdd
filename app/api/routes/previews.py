from fastapi import APIRouter, Request

from app.api import devices
from app.api.bodies import read_json
from app.api.guard import CAMERAS, OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from dprime_client.contract.common import Page
from dprime_client.contract.previews import Preview, PreviewIn, PreviewsIn, WantedIn

router = APIRouter(route_class=GuardedRoute, tags=["Cameras"])


@router.post("/previews", **operation(OPERATORS, json=PreviewsIn))
async def ask_for_previews(request: Request, call: Call) -> Page[Preview]:
    """Ask these cameras' watchers for their newest frames, and wait a few seconds for them.

    A camera that gives none is left out. No frame is stored.
    """
    body = await read_json(request, PreviewsIn)
    previews = await call.service.previews.ask(body.cameras)
    call.require_key()
    return previews


@router.post("/cameras/wanted", **operation(CAMERAS, json=WantedIn))
async def await_wanted(request: Request, call: Call) -> Page[str]:
    """A watcher waits to hear of which of its cameras a frame is wanted. After 20 s, of none."""
    body = await read_json(request, WantedIn)
    for name in body.cameras:
        devices.own_camera(call, name)
    wanted = await call.service.previews.wanted(body.cameras)
    call.require_key()
    return wanted


@router.post("/cameras/previews", status_code=204, **operation(CAMERAS, json=PreviewIn))
async def deliver_preview(request: Request, call: Call) -> None:
    """A watcher sends a frame that is wanted. It goes to those who wait for it, and no further."""
    preview = await read_json(request, PreviewIn)
    devices.own_camera(call, preview.camera)
    call.service.previews.deliver(preview)
