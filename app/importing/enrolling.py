"""Enrolling people: a pack's many to a request, and anyone else alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from http import HTTPStatus

from app.importing.sending import BATCH_ROWS, REFUSED, Outcome, outcome_of, sample_of, send
from app.intake.entries import Enrollee
from dprime_client import Applicant, Client, ClientError
from dprime_client.contract.enrolment import Enrolled

BATCH_PEOPLE = 64


def groups(people: Iterable[Enrollee]) -> Iterator[list[Enrollee]]:
    """Those who can share a request. A photo takes far longer to embed than to store."""
    group: list[Enrollee] = []
    rows = 0
    for person in people:
        has_photos = any(entry.row is None for entry in person.entries)
        size = BATCH_ROWS if has_photos else len(person.entries)
        if group and (len(group) == BATCH_PEOPLE or rows + size > BATCH_ROWS):
            yield group
            group, rows = [], 0
        group.append(person)
        rows += size
    if group:
        yield group


def send_alone(client: Client, person: Enrollee) -> Iterator[Outcome]:
    post = partial(client.enroll, person.identity, **person.facts)
    return send(post, person.entries, person.identity)


class Enroller:
    """Several threads may use one at the same time."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._takes_batches = True

    def send(self, group: Sequence[Enrollee], advance: Callable[[int], None]) -> Iterator[Outcome]:
        """Each one's outcome, in order. `advance` is told of samples as they are dealt with."""
        for person, reply in zip(group, self._together(group), strict=True):
            if reply is None:
                # Alone, the samples that are at fault can be told from the rest.
                parts = send_alone(self._client, person)
            else:
                parts = iter([outcome_of(person.identity, person.entries, reply)])
            outcome = Outcome()
            for part in parts:
                outcome.add(part)
                advance(len(part))
            yield outcome

    def _together(self, group: Sequence[Enrollee]) -> list[Enrolled | None]:
        """Each one's reply, or None if they have yet to be sent alone."""
        if len(group) < 2 or not self._takes_batches:
            return [None] * len(group)
        try:
            replies = self._client.enroll_batch(
                Applicant(person.identity, map(sample_of, person.entries), **person.facts)
                for person in group
            )
        except REFUSED:  # Too large together, or one of them spoils the request.
            half = len(group) // 2
            return self._together(group[:half]) + self._together(group[half:])
        except ClientError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            self._takes_batches = False  # an older service
            return [None] * len(group)
        return [reply if isinstance(reply, Enrolled) else None for reply in replies]
