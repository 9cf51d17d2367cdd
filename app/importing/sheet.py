"""Rows and dates from a CSV file as a spreadsheet saves it."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from dateutil import parser as dates

from app.importing.files import clean
from models.errors import BadInput

DateOrder = Literal["dmy", "mdy"]
Row = tuple[int, list[str]]
"""The number that a spreadsheet shows beside the row, and its cells."""

SEPARATORS = ",;\t|"
CODE_PAGES = ("cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gbk", "cp949", "mac_roman")
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

# What other scripts look like when they are read as Windows-1252: symbols, and runs of accents.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{3}|[^\x00-\x7fÀ-ÖØ-öø-ÿŒœŠšŽž\xa0°ºª§€\u2013-\u2026]")


def read_text(path: Path, encoding: str | None) -> tuple[str, str | None]:
    """The text, and a note if its encoding was assumed."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise refuse(path, f"it cannot be read ({error.strerror})") from error
    if data.startswith(WORKBOOKS):
        raise refuse(path, "it is a workbook or a ZIP file. Save it as CSV UTF-8, or unpack it")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode(encoding or ("utf-16" if is_wide else "utf-8")).lstrip("\ufeff"), None
    except LookupError:
        raise refuse(path, f"there is no encoding '{encoding}'. Try one such as cp1250") from None
    except UnicodeError as error:
        if encoding or is_wide:
            raise refuse(path, f"it is not {encoding or 'UTF-16'} text ({error})") from None
    return _read_western(path, data)


def _read_western(path: Path, data: bytes) -> tuple[str, str]:
    """A few names are too little to detect a code page from, so any other must be named."""
    word = re.findall(rb'[^,;\t\r\n"]*[\x80-\xff][^,;\t\r\n"]*', data)[0][:40]
    text = data.decode("cp1252", errors="replace")
    if _NOT_WESTERN.search(text):
        readings = (f"{page}: {word.decode(page, 'replace')}" for page in ("cp1252", *CODE_PAGES))
        raise refuse(
            path,
            "it is not UTF-8. Save it as CSV UTF-8, or pass --encoding with the code page that "
            f"reads right ({'; '.join(readings)})",
        )
    example = word.decode("cp1252")
    return text, f"Read as Windows-1252, as in '{example}'. If that is wrong, pass --encoding."


def find_table(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> list[Row] | None:
    """The header and the rows below it that are not blank. Titles above it are dropped."""
    for separator in SEPARATORS:
        rows: list[Row] = []
        lines = io.StringIO(text, newline="")
        # Without `strict`, a stray quote would swallow the rows below it.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for number, cells in enumerate(reader, start=1):
                cells = [_cell(cell) for cell in cells]
                if any(cells) and (rows or is_header(cells)):
                    rows.append((number, cells))
        except csv.Error as error:
            if rows:
                raise refuse(
                    path, f"a quote below row {rows[-1][0]} is stray or not closed"
                ) from error
        if rows:
            return rows
    return None


def _cell(text: str) -> str:
    """Exporters write ="007" to keep the zeros, and "Copy as path" adds quotes."""
    text = clean(re.sub(r"[\t\r\n]+", " ", text))
    quoted = re.fullmatch(r'=?"([^"]*)"', text)
    return quoted[1].strip() if quoted else text


def read_date(text: str, order: DateOrder | None) -> str:
    """ISO 8601. A person is erased at this time, so a date with two readings is refused."""
    text = " ".join(re.sub(r"[年月]", "-", text).replace("日", " ").split())
    if re.match(r"\d{4}", text):
        day_first = [False]
    elif order:
        day_first = [order == "dmy"]
    else:
        day_first = [True] if re.match(r"\d+\.", text) else [True, False]
    readings = set()
    # A part that the text leaves out would come from the default, and then differ.
    for default in (datetime(2001, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)):
        with suppress(ValueError, OverflowError):
            readings.add(tuple(dates.parse(text, default=default, dayfirst=x) for x in day_first))
    if len(readings) != 1:
        raise BadInput("bad_date", f"Expected a whole date such as 2030-12-31, got '{text}'.")
    moment, *others = readings.pop()
    if any(other != moment for other in others):
        raise BadInput(
            "ambiguous_date",
            f"'{text}' may be {moment:%d %B} or {others[0]:%d %B}. "
            "Pass --dates dmy or --dates mdy.",
        )
    return moment.isoformat()


def refuse(path: Path, problem: str) -> BadInput:
    return BadInput("bad_manifest", f"The manifest {path} cannot be used: {problem}.")
