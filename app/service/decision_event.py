"""What the audit trail keeps of a decision."""

from app.gallery.types import Decision
from app.service.submissions import Submission
from app.store.records import EventRecord
from dprime_client.contract.events import Evidence, IdentifyDetails
from dprime_client.contract.results import Admission
from dprime_client.contract.visits import Visit
from models.sample import Sighting


def decision_event(
    id: str,
    key_id: str,
    query: Submission,
    sighting: Sighting,
    decision: Decision,
    admission: Admission,
    visit: Visit | None = None,
) -> EventRecord:
    return EventRecord(
        id=id,
        kind="identify",
        key_id=key_id,
        identity_id=decision.matched,
        decision="accept" if decision.accepted else "reject",
        reason=decision.reason,
        score=decision.score,
        threshold=decision.threshold,
        camera=query.camera,
        track_id=query.track_id,
        captured_at=query.captured_at,
        details=IdentifyDetails(
            calibrated=decision.calibrated,
            note=decision.note,
            box=sighting.box,
            admission=admission,
            trial=query.trial,
            evidence=Evidence(
                rarity=None if decision.rarity is None else round(decision.rarity, 2),
                face_quality=round(decision.face_quality, 3),
                face_width=sighting.face_box.width if sighting.face_box else None,
                target_fpir=query.target_fpir,
                visit_id=visit.id if visit else None,
                named_visit=bool(visit and visit.identified_at and visit.event_id == id),
            ),
        ),
    )
