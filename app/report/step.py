"""The one step that would help most: the one with the most misses within its reach."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.fusion.samples import Floats
from app.report.errors import Errors
from app.report.visits import CLEAR_FACE, FAIR_FACE, NO_FACE, NOT_COMPARED, POOR_FACE, VIEWS, Visits
from app.words import people as count_people
from dprime_client.contract.report import CameraProblem, CameraTally, SeldomRecognised, Step

WORTH_A_STEP = 0.02
"""The share of enrolled people's visits that a step must be able to win."""
LEAST_WRONG = 3
MANY_FACES = 100
"""If this many usable faces name hardly anyone, waiting for more will not help."""

CAUSES: dict[CameraProblem, list[int]] = {
    "few_faces": [NO_FACE, NOT_COMPARED],
    "small_faces": [POOR_FACE],
    "blurred_faces": [POOR_FACE],
}
ADVICE: dict[CameraProblem, str] = {
    "few_faces": "Turn or lower {} so that people walk towards it. Too many visits show no face.",
    "small_faces": "Move {} closer, zoom it in or raise its resolution. Its faces are too small.",
    "blurred_faces": "Focus {}, light its scene or aim it at people's fronts. Its faces are "
    "blurred or turned away.",
}


def best_step(
    visits: Visits,
    errors: Errors | None,
    cameras: Sequence[CameraTally],
    people: Sequence[SeldomRecognised],
    enrolled: int,
) -> Step:
    if not enrolled:
        return Step(code="enrol_people", detail="Enrol the people who should be recognised.")
    if errors is None:
        return _without_estimates(visits, cameras, people)
    wrong = int(visits.is_wrong.sum())
    allowed = errors.strangers.sum(axis=1).mean() * visits.chance.mean()
    if wrong >= max(LEAST_WRONG, 2 * allowed):
        detail = "Add photos of known strangers. Verdicts show too many people wrongly recognised."
        return Step(code="add_strangers", detail=detail)
    least = WORTH_A_STEP * errors.members.sum(axis=1).mean()
    steps = _steps(visits, np.median(errors.misses, axis=0), cameras, people)
    nothing = Step(code="none", detail="Nothing stands out. No one step would win many visits.")
    otherwise = _renew(people) if people else nothing  # To them it matters, however few they are.
    return max([(least, otherwise), *steps], key=lambda each: each[0])[1]


def _steps(
    visits: Visits,
    misses: Floats,
    cameras: Sequence[CameraTally],
    people: Sequence[SeldomRecognised],
) -> Iterator[tuple[float, Step]]:
    """Each with the misses that it could win. `misses` are by view."""
    rejected = visits.take(~visits.is_named)
    view = rejected.view
    missed = (misses / np.maximum(np.bincount(view, minlength=len(VIEWS)), 1))[view]
    for camera in cameras:
        is_here = rejected.camera == (camera.camera or "")
        poor: CameraProblem = (
            "blurred_faces" if "blurred_faces" in camera.problems else "small_faces"
        )
        for problem in ("few_faces", poor):
            yield missed[is_here & np.isin(view, CAUSES[problem])].sum(), _at(camera, problem)
    theirs = sum(max(person.usual - person.recognised, 1) for person in people)
    if people:
        yield min(theirs, misses.sum()), _renew(people)
    detail = "Add a recent photo of everyone, best from these cameras. Even good faces are missed."
    yield misses[[CLEAR_FACE, FAIR_FACE]].sum() - theirs, Step(code="add_photos", detail=detail)


def _without_estimates(
    visits: Visits, cameras: Sequence[CameraTally], people: Sequence[SeldomRecognised]
) -> Step:
    """Hardly anyone was named, which may be the very thing to mend."""
    for camera in cameras:
        if camera.problems and 2 * camera.recognised < camera.visits:
            return _at(camera, camera.problems[0])
    if people:
        return _renew(people)
    if (visits.view <= FAIR_FACE).sum() >= MANY_FACES > 10 * visits.is_named.sum():
        detail = "Many faces were seen, and hardly any recognised. Try a photo of someone enrolled."
        return Step(code="check_enrolment", detail=detail)
    detail = "Let the cameras see more visits. Too few people have been recognised to tell."
    return Step(code="await_visits", detail=detail)


def _at(camera: CameraTally, problem: CameraProblem) -> Step:
    name = f"the camera “{camera.camera}”" if camera.camera else "the camera"
    return Step(code=problem, detail=ADVICE[problem].format(name), camera=camera.camera)


def _renew(people: Sequence[SeldomRecognised]) -> Step:
    whom = f"the {count_people(len(people))} who {'is' if len(people) == 1 else 'are'}"
    return Step(
        code="renew_photos", detail=f"Add a clear, recent photo of {whom} seldom recognised."
    )
