"""Erasing the people whom a command has shown."""

from collections.abc import Iterable, Iterator

from app.cli.display import note
from dprime_client import ById, Client, NotFound
from dprime_client.contract.people import Person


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
