"""What was read, set against who is enrolled: who is new, what would change, and who has left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from app.intake import ids
from app.intake.entries import Enrollee, Intake
from app.intake.text import fold
from app.words import count
from dprime_client.contract.imports import Change, Fact, Remark
from dprime_client.contract.people import Person

MAY_HIDE_SOMEONE = {
    "bad_name",
    "extra_cells",
    "loose_file",
    "no_identity",
    "other_worksheet",
    "rounded_identity",
    "stray_folder",
    "subfolder",
}
"""Reasons to skip something without knowing whom it stands for."""


@dataclass(frozen=True)
class Comparison:
    known: dict[str, Person]
    changes: dict[str, list[Change]]
    """Both by identity."""
    leavers: list[Person]
    leavers_unknown: str | None
    enrolled: int


def compare(intake: Intake, enrolled: Sequence[Person]) -> Comparison:
    """It also amends `intake`: IDs get their enrolled spelling, and the enrolled need no photo."""
    stored = {person.identity: person for person in enrolled}
    absent = _absent(intake, enrolled)
    unknown = _doubt(intake, is_everyone=len(absent) == len(enrolled)) if enrolled else None
    _respell(intake, stored)
    intake.skipped = [
        each for each in intake.skipped if each.reason != "no_file" or each.identity not in stored
    ]
    listed = [p for p in intake.everyone if p.identity in stored]
    return Comparison(
        known={person.identity: stored[person.identity] for person in listed},
        changes={
            p.identity: found for p in listed if (found := [*_changes(p, stored[p.identity])])
        },
        leavers=[] if unknown else absent,
        leavers_unknown=unknown,
        enrolled=len(enrolled),
    )


def _absent(intake: Intake, enrolled: Sequence[Person]) -> list[Person]:
    """Anything like their ID keeps a person, even in a row that was skipped. So does their name."""
    named = {ids.loosely(each.identity) for each in _mentions(intake) if each.identity}
    stored = {person.identity for person in enrolled}
    newcomers = {
        fold(p.facts.get("name", p.identity)) for p in intake.everyone if p.identity not in stored
    }
    return [
        person
        for person in sorted(enrolled, key=lambda person: person.identity)
        if ids.loosely(person.identity) not in named and fold(person.name or "") not in newcomers
    ]


def _mentions(intake: Intake) -> list[Enrollee | Remark]:
    return [*intake.everyone, *intake.skipped]


def _doubt(intake: Intake, is_everyone: bool) -> str | None:
    if unread := next((each for each in intake.skipped if each.reason in MAY_HIDE_SOMEONE), None):
        return f"Part of the list was skipped ({unread.sample}), and may stand for anyone."
    if is_everyone:
        return "Nobody who is enrolled is in these files, so they may be the wrong ones."
    return None


def _respell(intake: Intake, stored: dict[str, Person]) -> None:
    """17 is the enrolled 0017, as after Excel has dropped the zeros, unless their names differ."""
    # No spreadsheet has had its way with the IDs of a pack or a server.
    people = {p.identity: p for p in intake.everyone if all(entry.files for entry in p.entries)}
    written = people.keys() | {each.identity for each in intake.skipped if each.identity}
    same, others = {}, set()
    for ours, theirs in ids.pairs(written, stored).items():
        if fold(ours) == fold(theirs) or ours not in people:
            continue
        name, held = people[ours].facts.get("name"), stored[theirs].name
        if name and held and fold(name) != fold(held):
            detail = f"{theirs} is enrolled as {held}. Write that ID, or one that is less alike."
            intake.skip(name, "similar_id", detail, ours)
            others.add(ours)
        else:
            same[ours] = theirs
    intake.people = [each for each in intake.people if each.identity not in others]
    for each in _mentions(intake):
        each.identity = same.get(each.identity, each.identity)
    if same:
        ours, theirs = min(same.items())
        intake.notes.append(f"Matched {count(len(same), 'ID')} by number: {ours} is {theirs}.")


def _changes(person: Enrollee, stored: Person) -> Iterator[Change]:
    """A blank cell changes nothing."""
    for field in get_args(Fact):
        old, new = getattr(stored, field), person.facts.get(field)
        if new and old != (datetime.fromisoformat(new) if field == "expires_at" else new):
            yield Change(
                field=field, old=old.isoformat() if isinstance(old, datetime) else old, new=new
            )
