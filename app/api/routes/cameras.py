from fastapi import APIRouter, Request

from app.api import devices
from app.api.bodies import read_json
from app.api.fields import Name
from app.api.guard import ADMINS, CAMERAS, OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from dprime_client.contract.cameras import Camera, CameraReports
from dprime_client.contract.common import Page

router = APIRouter(route_class=GuardedRoute, tags=["Cameras"])


@router.post("/cameras/reports", status_code=204, **operation(CAMERAS, 409, json=CameraReports))
async def report_cameras(request: Request, call: Call) -> None:
    """A watcher says how its cameras are, and which tracks they have. It is safe to repeat."""
    body = await read_json(request, CameraReports)
    for camera in body.cameras:
        devices.own_camera(call, camera.name)
    await call.service.cameras.report(call.key.id, body.cameras)


@router.get("/cameras", **operation(OPERATORS))
async def list_cameras(call: Call) -> Page[Camera]:
    """Every camera that a watcher has reported, by name."""
    return await call.service.cameras.page()


@router.delete("/cameras/{name:path}", status_code=204, **operation(ADMINS, 404))
async def forget_camera(call: Call, name: Name) -> None:
    """For a camera that is retired. Its visits stay."""
    await call.service.cameras.forget(call.key.id, name)
