"""People and their details, from a sheet with a row for each person or for each photo."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from app.intake import dates, ids
from app.intake.columns import Columns, Layout, find_header, likely_titles
from app.intake.entries import Enrollee, Intake
from app.intake.listed import Place
from app.intake.photos import Line, Photos, PhotosById, PhotosByPath
from app.intake.sheet import Row, Table, read_tables, refuse
from app.words import count
from dprime_client.contract.imports import DateOrder, Fact, SheetReading
from models.errors import BadInput

OTHER_WORKSHEET = "It lists people too, and one worksheet is read at a time."


def read_manifest(file: Place, layout: Layout, roots: Sequence[Place] = ()) -> Intake:
    """Its photos are sought in `roots`, or else beside it."""
    table, *others = _tables_of_people(file, layout)
    (_, header), *rows = table.rows[find_header(table, layout)[1] :]
    columns = Columns(file, header, layout)
    intake = Intake(sheet=_reading(file, table, others, columns))
    for other in () if layout.worksheet else others:
        intake.skip(f"worksheet {other.worksheet}", "other_worksheet", OTHER_WORKSHEET)
    # The header comes again where two lists were joined.
    rows = [row for row in rows if row[1] != header]
    lines = _lines(file, rows, columns, layout.dates, intake)

    finder = PhotosByPath if columns.at["file"] else PhotosById
    _gather(lines, finder(roots or [file.parent], lines, intake), intake)
    return intake


def _tables_of_people(file: Place, layout: Layout) -> list[Table]:
    """The one to read comes first."""
    tables = read_tables(file, layout.encoding)
    scored = [(find_header(table, layout)[0], table) for table in tables]
    found = [table for score, table in sorted(scored, key=lambda pair: -pair[0]) if score]
    if not found:
        problem = "no row has a title such as ID or Employee No, to show which column is the ID"
        raise refuse(file, problem, option="columns", titles=likely_titles(tables))
    if found[0].is_cut_short:
        raise refuse(file, f"a quote below row {found[0].rows[-1][0]} is stray or not closed")
    if found[0].worksheet is None:
        return found[:1]
    names = [str(table.worksheet) for table in found]
    if layout.worksheet and layout.worksheet not in names:
        raise refuse(file, f"its worksheets of people are {', '.join(names)}", option="worksheet")
    return sorted(found, key=lambda table: table.worksheet != layout.worksheet)


def _reading(file: Place, table: Table, others: list[Table], columns: Columns) -> SheetReading:
    accented = (cell for _, cells in table.rows for cell in cells if not cell.isascii())
    return SheetReading(
        file=file.name,
        titles=columns.titles,
        columns={name: columns.header[at[0]] for name, at in columns.at.items() if at},
        unused=columns.unused,
        encoding=table.guessed_encoding,
        example=next(accented, None) if table.guessed_encoding else None,
        worksheets=[each.worksheet for each in (table, *others) if each.worksheet],
    )


def _lines(
    file: Place, rows: list[Row], columns: Columns, order: DateOrder | None, intake: Intake
) -> list[Line]:
    """The rows that can be used. A cell is read in the light of its whole column."""
    width = len(columns.header)
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    read = [columns.values(cells) for _, cells in rows]
    order = order or dates.order_of(values.get("expires_at", "") for values in read)
    if mended := ids.mended([values.get("identity", "") for values in read]):
        was, now = next(iter(mended.items()))
        intake.notes.append(f"Read {count(len(mended), 'ID')} as a plain number: {was} is {now}.")

    lines = []
    for (number, cells), values in zip(rows, read, strict=True):
        identity = values.get("identity", "")
        identity = mended.get(identity, identity)
        try:
            _check(identity, cells, width)
            if "expires_at" in values:
                values["expires_at"] = dates.read_expiry(values["expires_at"], order) or ""
        except BadInput as error:
            if error.code == "ambiguous_date":
                problem = f"in row {number}, {error.detail[:-1]}"
                raise refuse(file, problem, option="dates") from None
            intake.skip(f"row {number}", error.code, error.detail, identity)
        else:
            paths = [cells[i] for i in columns.at["file"] if cells[i]]
            metadata = {title: cells[i] for title, i in columns.kept.items() if cells[i]}
            lines.append(Line(number, identity, paths, values, metadata))
    return lines


def _check(identity: str, cells: list[str], width: int) -> None:
    if any(cells[width:]):
        raise BadInput(
            "extra_cells",
            f"The row has {len(cells)} cells, and the header {width}. "
            "Put quotes around a value that holds the separator.",
        )
    if not identity:
        raise BadInput("no_identity", "The row has no ID. Fill it in, or delete the row.")
    if ids.ROUNDED.fullmatch(identity):
        raise BadInput(
            "rounded_identity",
            "The spreadsheet rounded this number. Format the column as text, and save again.",
        )


def _gather(lines: list[Line], photos: Photos, intake: Intake) -> None:
    by_person: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_person[line.identity].append(line)
    for identity, own in by_person.items():
        try:
            facts = _facts(own)
        except BadInput as error:
            for line in own:
                intake.skip(f"row {line.number}", error.code, error.detail, identity)
        else:
            person = Enrollee(identity, facts, photos.of(own))
            (intake.people if person.entries else intake.without_photos).append(person)


def _facts(own: list[Line]) -> dict[str, object]:
    facts: dict[str, object] = {}
    for name in get_args(Fact):
        given = sorted({text for line in own if (text := line.values.get(name))})
        if len(given) > 1:
            raise BadInput(
                "conflicting_rows",
                f"The rows of this ID differ: '{given[0]}' and '{given[1]}'. "
                "Make them agree, or give each person an ID of their own.",
            )
        if given:
            facts[name] = given[0]
    if metadata := {title: text for line in own for title, text in line.metadata.items()}:
        facts["metadata"] = metadata
    return facts
