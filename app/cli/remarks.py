"""Telling the operator what became of their samples."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from app.api import spreadsheet
from app.cli.display import say
from app.files import replacing
from app.importing.sending import Outcome
from app.words import count, plain
from dprime_client.contract.imports import Remark


def totals(outcome: Outcome) -> str:
    parts = [f"{count(len(outcome.stored), 'sample')} stored"]
    parts += [f"{len(outcome.repeated):,} already there"] if outcome.repeated else []
    parts += [f"{len(outcome.skipped):,} skipped"] if outcome.skipped else []
    return ", ".join(parts)


def show_remarks(outcome: Outcome, most: int | None = None) -> None:
    for label, remarks in (("Skipped", outcome.skipped), ("Warning", outcome.warnings)):
        for remark in remarks[:most]:
            say(f"{label}: {remark.sample} ({remark.reason}). {remark.detail}", "yellow")
        if most is not None and (rest := remarks[most:]):
            reasons = Counter(remark.reason for remark in rest).most_common()
            say(f"And {len(rest):,} more: {', '.join(f'{n:,} {why}' for why, n in reasons)}.")


class _Line(Remark):
    outcome: str


def write_remarks(path: Path, skipped: Sequence[Remark], warnings: Sequence[Remark]) -> None:
    lines = [
        _Line(outcome=outcome, **{name: plain(text) for name, text in remark})
        for outcome, remarks in (("skipped", skipped), ("stored", warnings))
        for remark in remarks
    ]
    with replacing(path, private=True) as draft:
        draft.write_bytes((spreadsheet.header(_Line) + spreadsheet.rows(lines)).encode())


def is_report(path: Path) -> bool:
    """Whether a file is one that `write_remarks` wrote, and so may be replaced."""
    header = spreadsheet.header(_Line).encode()
    try:
        with path.open("rb") as file:
            return file.read(len(header)) == header
    except OSError:
        return False
