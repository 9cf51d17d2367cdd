"""Sending any number of samples in requests of a safe size, and learning the fate of each."""

import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from app.intake.entries import Entry
from app.intake.listed import Listed, Place
from app.words import plain
from dprime_client import BadRequest, Sample
from dprime_client.contract.common import Box
from dprime_client.contract.enrolment import Enrolled, SampleCaution, Skipped
from dprime_client.contract.imports import Remark
from dprime_client.contract.threshold import Calibrated
from models.errors import BadInput, TooLarge

BATCH_FILES, BATCH_ROWS = 32, 256
BATCH_BYTES = 16 * 2**20
LARGEST_FILE = 2**30
"""Past this, a file is not even read. The service's own limit is usually far lower."""

WRONG_POOL = ("embeddings_only", "unknown_channel", "wrong_dimension")
"""Refusals that every other sample would meet too."""
REFUSED = (BadInput, BadRequest)
"""A sample is at fault, as is found here or by the service."""

Post = Callable[[list[Sample]], Enrolled | Calibrated]


@dataclass
class Outcome:
    """What became of some samples."""

    stored: list[Entry] = field(default_factory=list)
    repeated: list[Entry] = field(default_factory=list)
    """The service had them already."""
    skipped: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    replies: list[Enrolled] = field(default_factory=list)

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


def send(post: Post, entries: Iterable[Entry], identity: str = "") -> Iterator[Outcome]:
    """One outcome for each call of `post`, which enrols or calibrates."""
    for batch in _batches(entries):
        yield from _send(post, batch, identity)


def sample_of(entry: Entry, in_numbers: bool = False) -> Sample:
    """`in_numbers` spells vectors out, for a service that is too old to take them in base64."""
    options: dict[str, Any] = entry.options  # as they were typed: the service checks them
    if entry.download is not None:
        return Sample(entry.download(), **options)
    if entry.row is None:
        return Sample([_read(file) for file in entry.files], **options)
    pack, row = entry.row
    sighting = pack.sighting(row)
    if not sighting.vectors:
        raise BadInput("no_vectors", "Every channel of this row is missing.")
    vectors = {name: v.tolist() if in_numbers else v for name, v in sighting.vectors.items()}
    options = {"quality": sighting.quality, "modality": sighting.modality} | options
    return Sample(vectors, **options)


def box_text(box: Box) -> str:
    """As `--box` takes it."""
    return f"{box.x},{box.y},{box.width},{box.height}"


def _read(file: Place) -> bytes:
    if isinstance(file, Listed):
        return file.read_bytes()
    try:
        status = file.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
            return file.read_bytes()
    except OSError as error:
        raise BadInput("unreadable", f"The file cannot be read: {error.strerror}.") from error
    if status.st_size > LARGEST_FILE:
        raise TooLarge("body_too_large", f"The file has {status.st_size:,} bytes. Shorten it.")
    raise BadInput("unreadable", "This is a pipe or a device, not a file.")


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
    if entry.download is not None:  # Its size is not known beforehand.
        return False
    first = batch[0]
    is_alike = entry.options == first.options and len(entry.files) == len(first.files) <= 1
    return is_alike and len(batch) < (BATCH_FILES if entry.files else BATCH_ROWS)


def _size(entry: Entry) -> int:
    with suppress(OSError):
        return sum(f.size if isinstance(f, Listed) else f.stat().st_size for f in entry.files)
    return 0


def _send(post: Post, batch: list[Entry], identity: str) -> Iterator[Outcome]:
    try:
        reply = post([sample_of(entry, in_numbers=True) for entry in batch])
    except REFUSED as error:
        if error.code in WRONG_POOL:
            raise
        listed: Any = error.extra.get("skipped")
        if listed is not None:
            yield _sorted_out(identity, batch, [Skipped(**each) for each in listed])
        elif len(batch) == 1:
            alone = Skipped(index=0, reason=error.code, detail=plain(error.detail))
            yield _sorted_out(identity, batch, [alone])
        else:  # Too large together, or one of them spoils the request.
            yield from _send(post, batch[: len(batch) // 2], identity)
            yield from _send(post, batch[len(batch) // 2 :], identity)
    else:
        yield outcome_of(identity, batch, reply)


def outcome_of(identity: str, batch: list[Entry], reply: Enrolled | Calibrated) -> Outcome:
    outcome = _sorted_out(identity, batch, reply.skipped)
    outcome.warnings = [_remark(identity, batch, warning) for warning in reply.warnings]
    outcome.replies = [reply] if isinstance(reply, Enrolled) else []
    return outcome


def _sorted_out(identity: str, batch: list[Entry], skipped: list[Skipped]) -> Outcome:
    outcome, left_out = Outcome(), {problem.index: problem for problem in skipped}
    for index, entry in enumerate(batch):
        if (problem := left_out.get(index)) is None:
            outcome.stored.append(entry)
        elif problem.reason == "duplicate":
            outcome.repeated.append(entry)
        elif problem.reason in WRONG_POOL:
            raise BadInput(problem.reason, problem.detail)
        else:
            outcome.skipped.append(_remark(identity, batch, problem))
    return outcome


def _remark(identity: str, batch: list[Entry], problem: Skipped | SampleCaution) -> Remark:
    """The service's words, with the boxes or the other person that they refer to."""
    detail = problem.detail
    if isinstance(problem, Skipped):
        reason = problem.reason
        if problem.boxes:
            detail += f" Boxes: {' or '.join(map(box_text, problem.boxes))}."
    else:
        reason = problem.code
        if problem.other_identity and problem.other_identity not in detail:
            detail += f" The other is '{problem.other_identity}'."
    sample = batch[problem.index].origin
    return Remark(identity=identity, sample=sample, reason=reason, detail=detail)
