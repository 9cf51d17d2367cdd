"""The rows of a CSV file or a workbook, as a spreadsheet saves them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from app.intake.listed import Place
from app.intake.text import WINDOWS, clean, encoding_of
from app.intake.workbook import worksheets
from models.errors import BadInput

SEPARATORS = ",;\t|"
XLSX_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_FAILED_FORMULA = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")

Row = tuple[int, list[str]]
"""The number that a spreadsheet shows beside the row, and its cells."""


@dataclass
class Table:
    """A worksheet, or a CSV file as one separator divides it."""

    rows: list[Row] = field(default_factory=list)
    """Without the blank ones."""
    worksheet: str | None = None
    guessed_encoding: str | None = None
    is_cut_short: bool = False

    def take(self, rows: Iterable[list[str]]) -> None:
        for number, written in enumerate(rows, start=1):
            if any(cells := [_cell(cell) for cell in written]):
                self.rows.append((number, cells))


def is_sheet(place: Place) -> bool:
    return place.name.lower().endswith(_SUFFIXES) and not place.is_dir()


def read_tables(file: Place, encoding: str | None) -> list[Table]:
    try:
        data = file.read_bytes()
    except OSError as error:
        raise refuse(file, f"it cannot be read ({error.strerror})") from error
    if data.startswith(XLS_START):
        raise refuse(file, "it is an old .xls file, or has a password. Save it as plain .xlsx")
    try:
        return list(_of_workbook(data) if data.startswith(XLSX_START) else _of_text(data, encoding))
    except BadInput as error:
        raise refuse(file, error.detail, **error.extra) from error


def refuse(file: Place, problem: str, **extra: object) -> BadInput:
    """In `extra`, `option` names what would settle it, for each front end to offer in its way."""
    return BadInput("bad_manifest", f"The sheet {file} cannot be used: {problem}.", **extra)


def _of_workbook(data: bytes) -> Iterator[Table]:
    for name, rows in worksheets(data).items():
        table = Table(worksheet=name)
        table.take(rows)
        yield table


def _of_text(data: bytes, given: str | None) -> Iterator[Table]:
    encoding = given or encoding_of(data, WINDOWS)
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except (LookupError, ValueError):
        raise BadInput("bad_text", f"it is not {encoding} text", option="encoding") from None
    is_sure = given or encoding.lower().startswith("utf")
    for separator in SEPARATORS:
        table = Table(guessed_encoding=None if is_sure else encoding)
        lines = io.StringIO(text, newline="")
        try:
            # Without `strict`, a stray quote would swallow the rows below it.
            table.take(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            table.is_cut_short = True
        yield table


def _cell(text: str) -> str:
    """Exporters write ="007" to keep the zeros, and "Copy as path" adds quotes."""
    text = clean(re.sub(r"[\t\r\n]+", " ", text))
    quoted = re.fullmatch(r'=?"([^"]*)"', text)
    return quoted[1].strip() if quoted else "" if _FAILED_FORMULA.fullmatch(text) else text
