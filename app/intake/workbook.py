"""The cells of an .xlsx file, as text."""

import io
import re
from contextlib import closing
from datetime import date
from typing import Any
from zipfile import ZipFile

from models.errors import BadInput

MOST_XML = 64 * 2**20
MOST_CELLS = 4_000_000
"""With the blank ones before a row's last, and one more for each row."""
EXACT_BELOW = 10**15
"""Excel keeps 15 digits of a number."""

_TOO_LARGE = "it is too large. Save the staff list alone, or as CSV"


def worksheets(data: bytes) -> dict[str, list[list[str]]]:
    """The rows of each that is not hidden. A formula gives the value that it last showed."""
    import openpyxl  # It takes a fifth of a second, and every client command imports this module.

    try:
        with ZipFile(io.BytesIO(data)) as package:
            parts = [part for part in package.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) > MOST_XML:
            raise BadInput("too_large", _TOO_LARGE)
        options = {"read_only": True, "data_only": True, "keep_links": False}
        with closing(openpyxl.load_workbook(io.BytesIO(data), **options)) as book:
            return _rows([each for each in book.worksheets if each.sheet_state == "visible"])
    except BadInput:
        raise
    except Exception as error:  # A damaged workbook gives errors of every kind.
        problem = "it is damaged, or is no Excel workbook. Save it as .xlsx or CSV"
        raise BadInput("damaged", problem) from error


def _rows(sheets: list[Any]) -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    cells = 0
    for sheet in sheets:
        sheet.reset_dimensions()  # Exporters state too small a size, and the rest would be lost.
        rows = found[sheet.title] = []
        for row in sheet.iter_rows():
            if (cells := cells + len(row) + 1) > MOST_CELLS:
                raise BadInput("too_large", _TOO_LARGE)
            rows.append([_text(cell) for cell in row])
    return found


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, date):
        return value.isoformat()
    if type(value) not in (int, float) or value % 1:
        return "" if value is None else str(value)
    if value >= EXACT_BELOW:
        return f"{value:.5E}"
    # The format 0000 shows 17 as 0017, and that is the ID that people know.
    zeros = re.fullmatch("0+", cell.number_format or "")
    return f"{int(value):0{len(zeros[0]) if zeros else 1}}"
