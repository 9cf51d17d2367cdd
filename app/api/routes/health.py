from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.guard import MONITORS, PUBLIC, Call, GuardedRoute
from app.api.openapi import operation
from dprime_client.contract.common import Health

router = APIRouter(route_class=GuardedRoute, tags=["Health"])


@router.get("/healthz", **operation(PUBLIC))
async def alive() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", **operation(PUBLIC, 503))
async def ready(request: Request) -> Health:
    """The models and the gallery are loaded, and the database answers."""
    request.app.state.service.monitoring.check_ready()
    return Health()


@router.get("/metrics", response_class=Response, **operation(MONITORS, gives="text/plain"))
async def metrics(call: Call) -> Response:
    """For Prometheus."""
    return Response(await call.service.monitoring.render_metrics(), media_type=CONTENT_TYPE_LATEST)
