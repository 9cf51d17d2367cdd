"""What `dprime import` does to people who are already enrolled: new details, and leavers."""

from typing import Any

from app.cli.display import note, say
from app.cli.erasing import erase_each, require_yes
from app.intake.comparison import Comparison
from app.intake.entries import Intake
from app.words import people
from dprime_client import BadRequest, ById, Client, Conflict, NotFound
from models.errors import BadInput


def update_details(client: Client, intake: Intake, found: Comparison, keep: bool) -> list[str]:
    """Make the changes that were shown, and no others. Returns whose they were."""
    for person in intake.people:
        if person.identity in found.known:  # Their photos must not carry details past the check.
            person.facts = {n: v for n, v in person.facts.items() if n == "metadata" and not keep}
    updated = []
    for identity, changes in () if keep else found.changes.items():
        was: Any = {change.field: change.old for change in changes}
        new: Any = {change.field: change.new for change in changes}
        try:
            client.identities.edit(ById(found.known[identity].id), was=was, **new)
        except (BadRequest, Conflict, NotFound) as error:
            intake.skip(f"the details of {identity}", error.code, error.detail, identity)
        else:
            updated.append(identity)
    return updated


def show_leavers(found: Comparison | None, aside: bool = False) -> None:
    """All of them, since these are whom `erase_leavers` erases."""
    tell = note if aside else say
    if found and found.leavers_unknown:
        note(f"Leavers cannot be told. {found.leavers_unknown}")
    elif found:
        tell(f"Leavers: {len(found.leavers):,} of the {people(found.enrolled)} who were enrolled.")
        for person in found.leavers:
            tell(f"  {person.identity}  {person.name or ''}".rstrip())


def leavers_json(found: Comparison | None) -> dict[str, Any]:
    if found is None:
        return {}
    leavers = [person.model_dump(include={"id", "identity", "name"}) for person in found.leavers]
    return {"leavers": leavers, "leavers_unknown": found.leavers_unknown}


def erase_leavers(
    client: Client, found: Comparison, most: int | None, is_confirmed: bool, erased: list[str]
) -> None:
    """Each one joins `erased` at once, so that the list is true after an error too."""
    if found.leavers_unknown:
        raise BadInput("leavers_unknown", "Nobody was erased. Mend the source, and import again.")
    if not (number := len(found.leavers)):
        return
    if number > (found.enrolled // 2 if most is None else most):
        advice = f"If so many have left, pass --max-leavers {number}."
        raise BadInput(
            "too_many_leavers", f"Nobody was erased: the source may be partial. {advice}"
        )
    require_yes(f"Erase {people(number)} for good?", is_confirmed, aside=True)
    for person in erase_each(client, found.leavers):
        erased.append(person.identity)
    note(f"Erased {people(len(erased))}.", style="green")
