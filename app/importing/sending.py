"""Sending any number of samples in requests of a safe size, and learning the fate of each."""

import json
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from app.connection import Client
from app.importing.entries import Entry, Remark
from models.errors import BadInput, TooLarge
from models.sample import Vector

BATCH_FILES, BATCH_ROWS = 32, 256
BATCH_BYTES = 16 * 2**20
LARGEST_FILE = 2**30
"""Past this, a file is not even read. The service's own limit is usually far lower."""

WRONG_POOL = ("embeddings_only", "unknown_channel", "wrong_dimension")
"""Refusals that every other sample would meet too."""


@dataclass
class Outcome:
    """What became of some samples."""

    stored: list[Entry] = field(default_factory=list)
    repeated: list[Entry] = field(default_factory=list)
    """The service had them already."""
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    replies: list[dict[str, Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.stored) + len(self.repeated) + len(self.skipped)

    def add(self, other: "Outcome") -> None:
        for name, items in vars(other).items():
            getattr(self, name).extend(items)

    def summary(self) -> dict[str, Any]:
        return {
            "stored": len(self.stored),
            "already_stored": len(self.repeated),
            "skipped": [remark.model_dump() for remark in self.skipped],
            "warnings": [remark.model_dump() for remark in self.warnings],
        }


def send(
    client: Client, path: str, fields: dict[str, Any], entries: Iterable[Entry]
) -> Iterator[Outcome]:
    """One outcome for each request to `path`, which is /enroll or /calibration."""
    for batch in _batches(entries):
        yield from _send(client, path, fields, batch)


def file_parts(entries: Sequence[Entry]) -> list[tuple[str, tuple[str, bytes]]]:
    """The files' own names stay here: they are often people's."""
    parts = []
    for file in (file for entry in entries for file in entry.files):
        try:
            status = file.stat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
                parts.append(("file", ("sample", file.read_bytes())))
                continue
        except OSError as error:
            raise BadInput("unreadable", f"The file cannot be read: {error.strerror}.") from error
        if status.st_size > LARGEST_FILE:
            raise TooLarge("body_too_large", f"The file has {status.st_size:,} bytes. Shorten it.")
        raise BadInput("unreadable", "This is a pipe or a device, not a file.")
    return parts


def describe(problem: dict[str, Any]) -> str:
    """The service's words, with the boxes or the other person that they refer to."""
    boxes = [box_text(box) for box in problem.get("boxes") or ()]
    other = problem.get("other_identity")
    return " ".join(
        [
            problem["detail"],
            *([f"Boxes: {' or '.join(boxes)}."] if boxes else []),
            *([f"The other is '{other}'."] if other and other not in problem["detail"] else []),
        ]
    )


def box_text(box: dict[str, int]) -> str:
    """As `--box` takes it."""
    return "{x},{y},{width},{height}".format(**box)


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    total = 0
    for entry in entries:
        size = _size(entry)
        if batch and not (_can_join(batch, entry) and total + size <= BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(entry)
        total += size
    if batch:
        yield batch


def _can_join(batch: list[Entry], entry: Entry) -> bool:
    """A form has one set of options, and holds either one tracklet or single files."""
    first = batch[0]
    is_alike = entry.options == first.options and len(entry.files) == len(first.files) <= 1
    return is_alike and len(batch) < (BATCH_FILES if entry.files else BATCH_ROWS)


def _size(entry: Entry) -> int:
    with suppress(OSError):
        return sum(file.stat().st_size for file in entry.files)
    return 0


def _send(
    client: Client, path: str, fields: dict[str, Any], batch: list[Entry]
) -> Iterator[Outcome]:
    try:
        reply = client.request("POST", path, **_body(fields, batch))
    except BadInput as error:
        if error.code in WRONG_POOL:
            raise
        if "skipped" in error.extra:
            reply = error.extra
        elif len(batch) == 1:
            reply = {"skipped": [{"index": 0, "reason": error.code, "detail": error.detail}]}
        else:  # Too large together, or one of them spoils the request.
            yield from _send(client, path, fields, batch[: len(batch) // 2])
            yield from _send(client, path, fields, batch[len(batch) // 2 :])
            return
    yield outcome_of(fields.get("identity", ""), batch, reply)


def _body(fields: dict[str, Any], batch: list[Entry]) -> dict[str, Any]:
    first = batch[0]
    if not first.files:
        return {"json": fields | {"samples": [embeddings(entry) for entry in batch]}}
    form = {name: json.dumps(v) if isinstance(v, dict) else v for name, v in fields.items()}
    form |= first.options | {"tracklet": len(first.files) > 1}
    return {"data": form, "files": file_parts(batch)}


def embeddings(
    entry: Entry, written: Callable[[Vector], object] = np.ndarray.tolist
) -> dict[str, Any]:
    assert entry.row is not None
    pack, row = entry.row
    sighting = pack.sighting(row)
    if not sighting.vectors:
        raise BadInput("no_vectors", "Every channel of this row is missing.")
    embeddings = {name: written(vector) for name, vector in sighting.vectors.items()}
    sample = {"embeddings": embeddings, "quality": sighting.quality, "modality": sighting.modality}
    return sample | entry.options


def outcome_of(identity: str, batch: list[Entry], reply: dict[str, Any]) -> Outcome:
    def remark(problem: dict[str, Any], reason: str) -> Remark:
        sample = batch[problem["index"]].origin
        return Remark(identity=identity, sample=sample, reason=reason, detail=describe(problem))

    outcome = Outcome(replies=[reply])
    left_out = {problem["index"]: problem for problem in reply["skipped"]}
    for index, entry in enumerate(batch):
        if (problem := left_out.get(index)) is None:
            outcome.stored.append(entry)
        elif problem["reason"] == "duplicate":
            outcome.repeated.append(entry)
        elif problem["reason"] in WRONG_POOL:
            raise BadInput(problem["reason"], problem["detail"])
        else:
            outcome.skipped.append(remark(problem, problem["reason"]))
    outcome.warnings = [remark(warning, warning["code"]) for warning in reply.get("warnings", ())]
    return outcome
