"""The console's preview: files that stay in the browser, read as the command would read them."""

from collections.abc import Mapping, Sequence

from app.intake.columns import Layout
from app.intake.comparison import Comparison, compare
from app.intake.entries import Enrollee
from app.intake.folders import read_folder
from app.intake.listed import Content, tree
from dprime_client.contract.imports import ImportPlan, PlannedPerson, PlannedPhoto
from dprime_client.contract.people import Person


def plan(
    names: Sequence[str], sheets: Mapping[str, bytes], layout: Layout, enrolled: Sequence[Person]
) -> ImportPlan:
    sent = {name: Content(data.__bytes__) for name, data in sheets.items()}
    intake = read_folder(tree(dict.fromkeys(names) | sent), layout)
    found = compare(intake, enrolled)
    people = [*intake.people, *(p for p in intake.without_photos if p.identity in found.known)]
    return ImportPlan(
        people=[_planned(person, found) for person in people],
        skipped=intake.skipped,
        notes=intake.notes,
        sheet=intake.sheet,
        leavers=found.leavers,
        leavers_unknown=found.leavers_unknown,
        enrolled=found.enrolled,
    )


def _planned(person: Enrollee, found: Comparison) -> PlannedPerson:
    return PlannedPerson(
        identity=person.identity,
        facts=person.facts,
        photos=[PlannedPhoto(file=str(e.files[0]), options=e.options) for e in person.entries],
        enrolled=found.known.get(person.identity),
        changes=found.changes.get(person.identity, []),
    )
