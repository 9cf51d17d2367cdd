"""What an unfinished import has done, so that the next run need not embed it again.

The service stores a sample once however often it is sent, so losing a journal costs only time.
It holds digests and opaque ids, and is deleted when the import ends.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock

import typer

from app.files import stamp
from app.importing.sending import Outcome
from app.intake.entries import Enrollee
from app.intake.listed import Listed, Place
from app.intake.text import clean
from dprime_client import ById, Client, NotFound


class Journal:
    def __init__(self, source: Path | str, url: str) -> None:
        """A `source` that is text is a server's address, where a photo never changes."""
        self._source = [source] if isinstance(source, Path) else []
        place = source.resolve() if isinstance(source, Path) else source
        self.path = Path(typer.get_app_dir("dprime"), "imports", _digest(place, url))
        self._lock = Lock()
        self._done: dict[str, tuple[str, list[str]]] = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that was cut short
                    mark, id, exemplars = json.loads(line)
                    self._done[mark] = id, exemplars

    def __len__(self) -> int:
        return len(self._done)

    def mark(self, person: Enrollee) -> str:
        """Changes if anything that would be sent for this person does."""
        samples = [
            (entry.origin, entry.options, list(map(_stamp, entry.files or self._source)))
            for entry in person.entries
        ]
        return _digest(person.identity, person.facts, samples)

    def is_done(self, client: Client, person: Enrollee, mark: str) -> bool:
        """The service has the last word: the person may have been erased since."""
        if mark not in self._done:
            return False
        id, exemplars = self._done[mark]
        try:
            stored = client.identities.get(ById(id))
        except NotFound:
            return False
        held = {exemplar.id for exemplar in stored.exemplars}
        return stored.identity == clean(person.identity) and held.issuperset(exemplars)

    def record(self, mark: str, outcome: Outcome) -> None:
        """Anyone with a remark is sent again, so that the last run's list is the whole list."""
        if outcome.skipped or outcome.warnings:
            return
        replies = outcome.replies
        exemplars: list[str | None] = [id for reply in replies for id in reply.exemplars]
        exemplars += [repeat.exemplar_id for reply in replies for repeat in reply.skipped]
        with self._lock, suppress(OSError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.path.open("a") as file:
                print(json.dumps([mark, replies[-1].id, exemplars]), file=file)

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()


def _stamp(file: Place) -> tuple[int, int] | None:
    return (file.size, file.checksum) if isinstance(file, Listed) else stamp(file)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=os.fspath).encode()).hexdigest()[:32]
