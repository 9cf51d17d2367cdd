"""Enrolling people: a pack's many to a request, and anyone else alone."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import Any

from app.connection import Client
from app.importing.entries import Enrollee
from app.importing.sending import BATCH_ROWS, Outcome, embeddings, outcome_of, send
from models.errors import BadInput, DprimeError
from models.sample import Vector

BATCH_PEOPLE = 64


def groups(people: Iterable[Enrollee]) -> Iterator[list[Enrollee]]:
    """Those who can share a request. A photo takes far longer to embed than to store."""
    group: list[Enrollee] = []
    rows = 0
    for person in people:
        has_files = any(entry.files for entry in person.entries)
        size = BATCH_ROWS if has_files else len(person.entries)
        if group and (len(group) == BATCH_PEOPLE or rows + size > BATCH_ROWS):
            yield group
            group, rows = [], 0
        group.append(person)
        rows += size
    if group:
        yield group


class Enroller:
    """Several threads may use one at the same time."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._takes_batches = True

    def send(self, group: Sequence[Enrollee], advance: Callable[[int], None]) -> Iterator[Outcome]:
        """Each one's outcome, in order. `advance` is told of samples as they are dealt with."""
        for person, reply in zip(group, self._together(group), strict=True):
            if reply is None or "error" in reply:
                # Alone, the samples that are at fault can be told from the rest.
                parts = send(self._client, "/enroll", _fields(person), person.entries)
            else:
                parts = iter([outcome_of(person.identity, person.entries, reply)])
            outcome = Outcome()
            for part in parts:
                outcome.add(part)
                advance(len(part))
            yield outcome

    def _together(self, group: Sequence[Enrollee]) -> list[dict[str, Any] | None]:
        """Each one's reply, or None if they have yet to be sent."""
        if len(group) < 2 or not self._takes_batches:
            return [None] * len(group)
        try:
            people = [
                _fields(person) | {"samples": [embeddings(e, _base64) for e in person.entries]}
                for person in group
            ]
            reply = self._client.request("POST", "/enroll/batch", json={"people": people})
        except BadInput:  # Too large together, or one of them spoils the request.
            half = len(group) // 2
            return self._together(group[:half]) + self._together(group[half:])
        except DprimeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            self._takes_batches = False  # an older service
            return [None] * len(group)
        return reply["responses"]


def _base64(vector: Vector) -> str:
    """Any service that takes batches takes this too. Writing numbers out costs far more."""
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def _fields(person: Enrollee) -> dict[str, Any]:
    return {"identity": person.identity, **person.facts}
