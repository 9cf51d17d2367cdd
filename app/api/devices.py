"""What a device may ask, and what it is told. Scores of chosen inputs would reveal the gallery."""

from dataclasses import replace

from app.api.guard import Caller
from app.api.problems import Refusal
from app.service.submissions import Submission
from dprime_client.contract.results import Admission, Result, Results

WITHHELD = Admission(admitted=False, reason="withheld", exemplar_id=None, review_id=None)
"""Whether a rejection is queued for review says how close it came."""


def allowed(call: Caller, query: Submission) -> Submission:
    if not _is_device(call):
        return query
    if query.sample is None:
        raise Refusal(
            403,
            "pictures_only",
            "This key may identify only pictures and clips. Embeddings need another role.",
        )
    return replace(query, camera=own_camera(call, query.camera), top_k=1)


def own_camera(call: Caller, named: str | None) -> str | None:
    tied = call.key.camera
    if tied is not None and named not in (None, tied):
        raise Refusal(403, "wrong_camera", f"This key speaks only for the camera {tied!r}.")
    return tied or named


def told(call: Caller, reply: Results) -> Results:
    if not _is_device(call):
        return reply
    return Results(results=[_outline(result, call.key.id) for result in reply.results])


def _is_device(call: Caller) -> bool:
    role = call.key.role
    return role == "device" or (role == "camera" and call.service.settings.restrict_camera_keys)


def _outline(result: Result, key_id: str) -> Result:
    hidden: dict[str, object] = {"candidates": []}
    if result.decision == "reject":
        hidden |= {"score": None, "threshold": None, "note": None, "admission": WITHHELD}
    # Or guessing a track's id would tell whom another camera has seen.
    if result.visit is not None and result.visit.key_id != key_id:
        hidden["visit"] = None
    return result.model_copy(update=hidden)
