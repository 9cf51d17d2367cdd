"""What the caller is told of a decision."""

from app.gallery.types import Decision
from app.service.faces import crop_of
from app.service.submissions import Submission
from app.store.identities import Label
from dprime_client.contract.results import Admission, Candidate, Result
from dprime_client.contract.visits import Visit
from models.sample import Sighting


def decision_result(
    event_id: str,
    query: Submission,
    sighting: Sighting,
    decision: Decision,
    admission: Admission,
    labels: dict[str, Label],
    visit: Visit | None,
) -> Result:
    identity, name = labels[decision.matched] if decision.matched else (None, None)
    return Result(
        event_id=event_id,
        decision="accept" if decision.accepted else "reject",
        reason=decision.reason,
        note=decision.note,
        identity=identity,
        name=name,
        id=decision.matched,
        score=decision.score,
        threshold=decision.threshold,
        calibrated=decision.calibrated,
        box=sighting.box,
        face_box=sighting.face_box,
        crop=crop_of(sighting),
        seen=sighting.seen,
        quality={name: sighting.quality.get(name, 1.0) for name in sighting.vectors},
        missing=sighting.missing,
        admission=admission,
        candidates=[
            Candidate(
                identity=labels[candidate.identity_id].identity,
                name=labels[candidate.identity_id].name,
                id=candidate.identity_id,
                score=candidate.score,
                exemplar_id=candidate.exemplar_id,
                channels=candidate.channels,
            )
            for candidate in decision.candidates
        ],
        visit=visit,
    )
