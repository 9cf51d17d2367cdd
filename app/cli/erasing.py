"""Erasing the people whom a command has shown."""

import sys
from collections.abc import Iterable, Iterator

import typer

from app.cli.display import note
from dprime_client import ById, Client, NotFound
from dprime_client.contract.people import Person
from models.errors import BadInput


def require_yes(question: str, is_confirmed: bool, aside: bool = False) -> None:
    if not (is_confirmed or (sys.stdin.isatty() and typer.confirm(question, err=aside))):
        raise BadInput("not_confirmed", "Nobody was erased. Answer y, or pass --yes.")


def erase_each(client: Client, shown: Iterable[Person]) -> Iterator[Person]:
    """Yields each once they are erased."""
    for person in shown:
        try:
            # An ID may have passed to somebody else since they were shown.
            client.identities.erase(ById(person.id))
        except NotFound:
            note(f"{person.identity} has meanwhile been erased, or merged into someone else.")
        else:
            yield person
