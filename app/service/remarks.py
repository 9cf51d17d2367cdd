"""What an operator is told about a sample or a person: why it was skipped, or what is odd."""

from collections.abc import Mapping
from typing import get_args

from app.gallery import types
from app.store.identities import Label
from dprime_client.contract.enrolment import Caution, CautionCode, Skipped
from models.errors import BadInput, Conflict
from models.sample import Sighting

ADVICE = {
    "looks_like_other": "Looks like another enrolled person. If they are one person, merge them.",
    "unlike_self": "Does not look like this person's other samples. Check that it shows them.",
    "weakly_enrolled": "Has no clear sample, so may be missed. Enrol a clearer one.",
    "too_small": "The photo, or the face in it, is tiny, so they may be missed. Add a larger one.",
    "covered_face": "The face is covered. Add a photo without a mask, scarf or dark glasses.",
    "other_faces": "The photo shows other faces too. Check that the main one is this person's, "
    "or choose with `box`.",
}
TINY = 48
"""Pixels. A face or a person whose box is no longer than this shows little of who they are."""


def on_picture(sighting: Sighting, has_bystanders: bool) -> list[types.Caution]:
    """What is wrong with a sample itself, whoever else is enrolled."""
    flaws = set(sighting.flaws.values())
    if sighting.box is not None and max(sighting.box.width, sighting.box.height) <= TINY:
        flaws.add("too_small")
    if has_bystanders:
        flaws.add("other_faces")
    return [types.Caution(code) for code in get_args(CautionCode) if code in flaws]


def covered_face() -> BadInput:
    return BadInput(
        "covered_face",
        "The face is covered, so strangers who cover theirs would be taken for this person. "
        "Send a photo without a mask, scarf or dark glasses.",
    )


def describe(caution: types.Caution, labels: Mapping[str, Label]) -> Caution:
    code, id = caution.code, caution.other_identity_id
    other, name = labels.get(id or "", (None, None))
    return Caution(
        code=code, detail=ADVICE[code], other_id=id, other_identity=other, other_name=name
    )


def duplicate(**extra: object) -> BadInput:
    return BadInput("duplicate", "This sample is already stored.", **extra)


def taken(holder_id: str) -> Conflict:
    advice = "Another person has this `identity`. Choose another, or merge the two."
    return Conflict("identity_taken", advice, other_id=holder_id)


def skipped(errors: Mapping[int, BadInput]) -> list[Skipped]:
    """`errors` are by the sample's index."""
    return [
        Skipped(index=index, reason=error.code, detail=error.detail, **error.extra)
        for index, error in sorted(errors.items())
    ]


def nothing_usable(errors: Mapping[int, BadInput]) -> BadInput:
    """The error for a request whose every sample was refused. A lone sample keeps its own."""
    listed = [each.model_dump(exclude_unset=True) for each in skipped(errors)]
    first = errors[0]
    if len(errors) == 1:
        return type(first)(first.code, first.detail, **first.extra, skipped=listed)
    detail = f"None of the {len(errors)} samples is usable. The first: {first.detail}"
    return BadInput("no_usable_sample", detail, skipped=listed)
