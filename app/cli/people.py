"""`dprime people`: who is enrolled."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from app.api import spreadsheet
from app.cli.connect import as_sent, connected
from app.cli.display import AsJson, note, say, show_json, show_table
from app.cli.erasing import erase_each, require_yes
from app.words import people, plain
from dprime_client import Client
from dprime_client.contract.people import ListedPerson, Person
from models.errors import BadInput

cli = typer.Typer(add_completion=False, no_args_is_help=True, help="List and erase people.")


@cli.command("list")
def list_people(
    search: Annotated[str | None, typer.Argument(help="Part of a name or an ID.")] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
) -> None:
    """Show who is enrolled, in order of ID."""
    if as_csv and (as_json or sys.stdout.isatty()):
        raise typer.BadParameter("it needs `> FILE` or a pipe, and no --json", param_hint="--csv")
    with connected() as client:
        found = list(client.identities.list(search))
    if as_json:
        show_json(list(map(as_sent, found)))
    elif as_csv:
        rows = spreadsheet.rows(Person(**dict(person)) for person in found)
        sys.stdout.buffer.write((spreadsheet.header(Person) + rows).encode())
    elif found:
        _show(found)
    else:
        note("Nobody has this in their name or ID." if search else "Nobody is enrolled.")


@cli.command()
def erase(
    identities: Annotated[list[str], typer.Argument(metavar="ID...", help="Each one in full.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase people, with their samples, pictures and visits. It cannot be undone."""
    with connected() as client:
        chosen = _find(client, identities)
        _show(chosen)
        require_yes(f"Erase {people(len(chosen))}?", yes)
        for person in erase_each(client, chosen):
            say(f"Erased {person.identity}.")


def _find(client: Client, identities: Sequence[str]) -> list[ListedPerson]:
    """All of them or none, since one slip of the hand casts doubt on the rest."""
    found = {each: client.identities.list(identity=each).page().items for each in identities}
    if unknown := [f"'{plain(each)}'" for each, items in found.items() if not items]:
        raise BadInput(
            "identity_not_found",
            f"Nobody is enrolled as {', '.join(unknown)}, so nobody was erased. "
            "`dprime people list` shows the IDs.",
        )
    return list({person.id: person for [person] in found.values()}.values())


def _show(listed: Sequence[ListedPerson]) -> None:
    show_table(("ID", "Name", "Samples", "Enrolled", "Erase on"), map(_row, listed))


def _row(person: ListedPerson) -> tuple[object, ...]:
    samples, until = sum(person.counts.values()), person.expires_at and person.expires_at.date()
    return person.identity, person.name, samples, person.created_at.date(), until
