"""What is to be sent to the service, and what had to be left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from app.intake.listed import Place
from app.intake.text import readable
from dprime_client.contract.imports import Remark, SheetReading

if TYPE_CHECKING:
    from app.evaluation.pack import Pack


@dataclass(frozen=True)
class Entry:
    """One sample: a file, the frames of a tracklet, a row of a pack, or a photo on a server."""

    origin: str
    """Where an operator would look for it."""
    files: tuple[Place, ...] = ()
    row: "tuple[Pack, int] | None" = None
    download: Callable[[], bytes] | None = None
    options: dict[str, str] = field(default_factory=dict)
    """Form fields, such as `camera` and `box`."""


@dataclass
class Enrollee:
    identity: str
    facts: dict[str, Any] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Intake:
    """Everything that was read from a folder, a sheet, a pack or CompreFace."""

    people: list[Enrollee] = field(default_factory=list)
    without_photos: list[Enrollee] = field(default_factory=list)
    """A sheet may still have news of them, if they are enrolled."""
    skipped: list[Remark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """How the source was understood, where the operator may have meant something else."""
    sheet: SheetReading | None = None

    @property
    def everyone(self) -> list[Enrollee]:
        return [*self.people, *self.without_photos]

    def skip(self, sample: object, reason: str, detail: str, identity: str = "") -> None:
        identity, sample = readable(identity), readable(str(sample))
        self.skipped.append(Remark(identity=identity, sample=sample, reason=reason, detail=detail))


def photo_entries(files: Sequence[Place], options: dict[str, str], tracklet: bool) -> list[Entry]:
    if tracklet:
        return [Entry(f"{files[0]} ({len(files)} frames)", tuple(files), options=options)]
    return [Entry(str(file), (file,), options=options) for file in files]
