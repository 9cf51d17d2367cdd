"""The HTTP application."""

from functools import cache
from importlib import metadata

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from app.api.compreface import routes as compreface
from app.api.failures import handle_failures
from app.api.guard import Guard
from app.api.observe import Observe
from app.api.openapi import describe
from app.api.query import check_query
from app.api.routes import (
    admissions,
    backup,
    cameras,
    enrichment,
    enrolment,
    events,
    health,
    identify,
    identities,
    imports,
    keys,
    outputs,
    previews,
    profiles,
    report,
    visits,
)
from app.api.uploads import Room
from app.assembly import Service
from app.console.page import mount_console

DESCRIPTION = """Is this one of the people whom an operator enrolled, and if so, who?

Press **Authorize** and paste a key. Then enrol a photo with `POST /enroll`,
and try another with `POST /identify`.

A query parameter that a route does not list is refused, and so is an unknown field in a body.
CompreFace's routes pass over both, and take the same keys as `x-api-key`."""


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="dprime",
        version=metadata.version("dprime"),
        description=DESCRIPTION,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.guard = Guard(service.keys, service.readiness, service.settings.rate_limit)
    app.state.room = Room(service.settings, service.pool)
    # Routes are tried in order, so the busiest come first.
    for routes in (
        identify,
        cameras,
        enrolment,
        identities,
        enrichment,
        admissions,
        profiles,
        visits,
        events,
        keys,
        outputs,
        previews,
        backup,
        imports,
        report,
    ):
        app.include_router(routes.router, dependencies=[Depends(check_query)])
    # Probes and scrapers add parameters of their own, and these routes have nothing to widen.
    app.include_router(health.router)
    app.include_router(compreface.router)
    mount_console(app)
    handle_failures(app)
    app.add_middleware(Observe, metrics=service.metrics)
    app.openapi = cache(lambda: describe(app, service.pool))  # type: ignore[method-assign]
    return app
