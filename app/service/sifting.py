"""Which of one person's samples can be enrolled, and why the others cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from app.service import faces, remarks
from app.service.submissions import SampleReader, Submission
from models.errors import BadInput
from models.sample import Sighting


@dataclass
class Sifted:
    """All by the sample's index."""

    usable: dict[int, Sighting] = field(default_factory=dict)
    errors: dict[int, BadInput] = field(default_factory=dict)
    bystanders: dict[int, list[Sighting]] = field(default_factory=dict)
    """Those with a usable face, whom the sender may have meant."""


def seeking_bystanders(submission: Submission) -> Submission:
    """Even where they do not count as people, the sender must hear of them."""
    if submission.sample is None or submission.faces_only:
        return submission
    return replace(submission, sample=replace(submission.sample, bystanders=True))


def sift(
    reader: SampleReader,
    submissions: Sequence[Submission],
    found: Sequence[list[Sighting] | BadInput],
    is_known: bool,
) -> Sifted:
    sifted, people = Sifted(), {}
    for index, (submission, everyone) in enumerate(zip(submissions, found, strict=True)):
        if isinstance(everyone, BadInput):
            sifted.errors[index] = everyone
            continue
        bystanders = [each for each in everyone if each.bystander and reader.shows_face(each)]
        shown = [each for each in everyone if not each.bystander]
        if submission.sample and submission.sample.bystanders:
            shown += bystanders
        shown = [_without_covered_face(submission, each) for each in shown]
        if len(shown) == 1:
            people[index], sifted.bystanders[index] = shown[0], bystanders
        else:
            # Where no face can be used, as with a pool of body models, a body will do.
            usable = [*filter(reader.shows_face, shown)] or [*filter(reader.can_identify, shown)]
            sifted.errors[index] = faces.several_people(shown, usable)

    anchored = is_known or any(map(reader.can_identify, people.values()))
    for index, person in people.items():
        if submissions[index].faces_only and not reader.shows_face(person):
            sifted.errors[index] = remarks.covered_face()
        elif reader.can_identify(person) or (anchored and _can_support(submissions[index], person)):
            sifted.usable[index] = person
        elif "covered_face" in person.flaws.values():
            sifted.errors[index] = remarks.covered_face()
        else:
            sifted.errors[index] = reader.unusable(person)
    return sifted


def _without_covered_face(submission: Submission, found: Sighting) -> Sighting:
    """Covered faces resemble each other, whatever their quality. A stated quality insists."""
    covered = {name for name, flaw in found.flaws.items() if flaw == "covered_face"}
    return found.only(found.vectors.keys() - (covered - submission.quality.keys()))


def _can_support(submission: Submission, sighting: Sighting) -> bool:
    """A walk seen from behind is worth keeping. One picture with only generic features is not."""
    sample = submission.sample
    is_still = sample is not None and len(sample.frames) == 1 and sighting.seen is None
    return bool(sighting.vectors) and not is_still
