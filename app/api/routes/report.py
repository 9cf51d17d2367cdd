from fastapi import APIRouter

from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import Since, Until
from dprime_client.contract.report import Report

router = APIRouter(route_class=GuardedRoute, tags=["Report"])


@router.get("/report", **operation(OPERATORS))
async def show_report(call: Call, since: Since = None, until: Until = None) -> Report:
    """How the site is doing, by camera and by person, and the one step that would help most.

    The period is by the service's clock, as for events. By default it is the last seven days.
    """
    return await call.service.reports.report(since, until)
