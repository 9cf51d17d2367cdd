"""Whose face a sample is of, and showing the sender which one that was."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict

from dprime_client.contract.enrolment import Choice, Used
from models.errors import BadInput
from models.sample import Box, Sighting


def crop_of(sighting: Sighting) -> str | None:
    return b64encode(sighting.crop).decode() if sighting.crop else None


def used(index: int, sighting: Sighting, passed_over: Sequence[Sighting] = ()) -> Used:
    return Used(
        index=index,
        box=sighting.box,
        face_box=sighting.face_box,
        crop=crop_of(sighting),
        other_faces=[other.face_box for other in passed_over if other.face_box],
    )


def several_people(found: Sequence[Sighting], usable: Sequence[Sighting]) -> BadInput:
    choices = [
        Choice(box=box, face_box=each.face_box, crop=crop_of(each)).model_dump()
        for each in usable
        if (box := _box_of_only(each, found))
    ]
    return BadInput(
        "several_people",
        f"The sample shows {len(found)} people. Send it again with `box` set to one of "
        "`boxes`, or use a picture of this person alone.",
        boxes=[asdict(sighting.box) for sighting in found if sighting.box],
        choices=choices,
    )


def _box_of_only(person: Sighting, everyone: Sequence[Sighting]) -> Box | None:
    """Their own box, unless it holds another face too, which could then be taken for theirs."""
    if person.box is None or person.face_box is None:
        return person.box
    others = (each.face_box for each in everyone if each.face_box != person.face_box)
    is_shared = any(face and _holds(person.box, face) for face in others)
    return person.face_box if is_shared else person.box


def _holds(box: Box, face: Box) -> bool:
    x, y = face.x + face.width / 2, face.y + face.height / 2
    return 0 <= x - box.x <= box.width and 0 <= y - box.y <= box.height
