from fastapi import APIRouter, Request

from app.api import inputs
from app.api.bodies import read_samples
from app.api.fields import Id
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.openapi import operation
from app.api.parameters import PAGE, Limit, Offset
from dprime_client.contract.common import Page
from dprime_client.contract.threshold import Calibrated, Calibration, Epoch, NonMember

router = APIRouter(route_class=GuardedRoute, tags=["Threshold"])


@router.get("/profiles", **operation(OPERATORS))
async def show_epoch(call: Call) -> Epoch:
    """The live epoch: its threshold, its age and each channel's statistics."""
    return await call.service.profiles.show()


@router.post("/profiles/refresh", **operation(OPERATORS))
async def refresh_epoch(call: Call) -> Epoch:
    """Build a new epoch now. The reply comes when it is live."""
    return await call.service.profiles.refresh(call.key.id)


@router.post(
    "/calibration",
    response_model_exclude_unset=True,
    **operation(OPERATORS, 409, json=inputs.CalibrationIn, form=inputs.SamplesForm),
)
async def calibrate(request: Request, call: Call) -> Calibrated:
    """Add samples of people who are known not to be enrolled, and set the threshold by them."""
    limit = call.service.settings.max_body_bytes
    body = await read_samples(request, inputs.CalibrationIn, inputs.SamplesForm, limit)
    return await call.service.calibrator.add(call.key.id, body.submissions())


@router.get("/calibration", **operation(OPERATORS))
async def show_calibration(call: Call) -> Calibration:
    """How many non-member samples are stored."""
    return await call.service.calibrator.show()


@router.delete("/calibration", status_code=204, **operation(OPERATORS))
async def clear_calibration(call: Call) -> None:
    """Erase every non-member sample."""
    await call.service.calibrator.remove(call.key.id)


@router.get("/calibration/samples", **operation(OPERATORS))
async def list_non_members(call: Call, limit: Limit = PAGE, offset: Offset = 0) -> Page[NonMember]:
    """The non-member samples, newest first, and whom each would be accepted as."""
    return await call.service.calibrator.samples(limit, offset)


@router.delete("/calibration/samples/{id}", status_code=204, **operation(OPERATORS, 404))
async def remove_non_member(call: Call, id: Id) -> None:
    """Erase one non-member sample, such as a member's photo that was sent by mistake."""
    await call.service.calibrator.remove(call.key.id, id)
