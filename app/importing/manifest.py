"""People and their photos, from a CSV file with a row for each photo."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from app.importing import sheet
from app.importing.entries import Enrollee, Entry, Intake, Remark
from app.importing.files import Locator, files_under, fold
from models.errors import BadInput

TITLES = {
    "identity": "identity|(person|employee|staff|subject)(id|no|number)?|badge(id|no|number)?",
    "file": r"(file|path|(image|photo|picture)(file)?)(name|path|s)?\d*",
    "name": "(full|display)?name",
    "consent": "consent(note)?",
    "expires_at": "expires(at|on)?|expiry(date)?",
    "camera": "camera",
    "modality": "modality",
    "framing": "framing",
    "box": "box",
}
"""What each field's column may be called, in lower case and without spaces or punctuation."""

FACTS = ("name", "consent", "expires_at")
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")


@dataclass(frozen=True)
class Layout:
    """What the operator says about a manifest."""

    columns: dict[str, str] = field(default_factory=dict)
    """Field → the title of its column."""
    keep: Sequence[str] = ()
    """Titles of columns to store as metadata."""
    root: Path | None = None
    encoding: str | None = None
    dates: sheet.DateOrder | None = None


@dataclass(frozen=True)
class _Photo:
    row: int
    identity: str
    written: str
    """The path as the manifest gives it."""
    values: dict[str, str]
    metadata: dict[str, str]


def read_manifest(path: Path, layout: Layout) -> Intake:
    text, assumption = sheet.read_text(path, layout.encoding)
    table = sheet.find_table(path, text, lambda cells: _is_header(cells, layout))
    if table is None:
        raise sheet.refuse(
            path,
            "no row has the titles `identity` and `file`. Add one, or say which columns they are, "
            "as in --column identity=Ausweis --column file=Foto",
        )
    (_, header), *rows = table
    columns = _Columns(path, header, layout)
    intake = Intake(notes=[*filter(None, [assumption]), *columns.notes])
    photos: list[_Photo] = []
    for number, cells in rows:
        if cells == header:  # as where two lists were joined
            continue
        try:
            photos += columns.read(number, cells)
        except BadInput as error:
            if error.code == "ambiguous_date":
                raise sheet.refuse(path, f"in row {number}, {error.detail[:-1]}") from None
            identity = columns.value(cells, "identity")
            intake.skipped.append(_remark(identity, f"row {number}", error))
    _gather(photos, Locator(layout.root or path.parent), intake)
    return intake


def _plain_title(title: str) -> str:
    return re.sub(r"[\W_]", "", fold(title))


def _positions(header: list[str], layout: Layout) -> dict[str, list[int]]:
    titles = [_plain_title(title) for title in header]
    named = {name: _plain_title(title) for name, title in layout.columns.items()}

    def is_for(name: str, title: str) -> bool:
        if name in named:
            return title == named[name]
        return title not in named.values() and bool(re.fullmatch(TITLES[name], title))

    found = {name: [i for i, title in enumerate(titles) if is_for(name, title)] for name in TITLES}
    if not found["identity"] and "identity" not in named:
        found["identity"] = [i for i, title in enumerate(titles) if title == "id"]
    return found


def _is_header(cells: list[str], layout: Layout) -> bool:
    found = _positions(cells, layout)
    return bool(found["file"] and (found["identity"] or found["name"]))


class _Columns:
    def __init__(self, path: Path, header: list[str], layout: Layout) -> None:
        self._layout, self._width = layout, len(header)
        self._at = _positions(header, layout)
        titles = {_plain_title(title): i for i, title in enumerate(header)}
        for title in (*layout.columns.values(), *layout.keep):
            if _plain_title(title) not in titles:
                raise sheet.refuse(path, f"it has no column '{title}', only {', '.join(header)}")
        self._kept = {title: titles[_plain_title(title)] for title in layout.keep}
        for name, found in self._at.items():
            if len(found) > 1 and name != "file":
                both = " and ".join(f"'{header[i]}'" for i in found)
                raise sheet.refuse(path, f"{both} could be the {name}. Pass --column {name}=TITLE")

        used = {i for found in self._at.values() for i in found} | set(self._kept.values())
        unused = ", ".join(title for i, title in enumerate(header) if title and i not in used)
        self.notes = [f"Columns not used: {unused}. See --column and --keep."] if unused else []
        if not self._at["identity"]:
            # Two people may share a name, and another column may be what tells them apart.
            if unused:
                raise sheet.refuse(
                    path,
                    f"it has no `identity` column. Pass --column identity=TITLE with the one that "
                    f"is unique to each person: {header[self._at['name'][0]]}, {unused}",
                )
            self._at["identity"] = self._at["name"]

    def value(self, cells: list[str], name: str) -> str:
        return next((cells[i] for i in self._at[name] if i < len(cells)), "")

    def read(self, number: int, cells: list[str]) -> list[_Photo]:
        if any(cells[self._width :]):
            raise BadInput(
                "extra_cells",
                f"The row has {len(cells)} cells, and the header {self._width}. "
                "Put quotes around a value that holds the separator.",
            )
        cells = cells + [""] * self._width
        values = {name: text for name in TITLES if (text := self.value(cells, name))}
        identity = values.get("identity")
        written = [cells[i] for i in self._at["file"] if cells[i]]
        if not identity:
            raise BadInput("no_identity", "The row names nobody. Fill in its identity.")
        if ROUNDED.fullmatch(identity):
            raise BadInput(
                "rounded_identity",
                "The spreadsheet rounded this number. Format the column as text, and save again.",
            )
        if not written:
            raise BadInput("no_file", "The row names no file.")
        if "expires_at" in values:
            values["expires_at"] = sheet.read_date(values["expires_at"], self._layout.dates)
        metadata = {title: cells[i] for title, i in self._kept.items() if cells[i]}
        return [_Photo(number, identity, each, values, metadata) for each in written]


def _gather(photos: list[_Photo], locator: Locator, intake: Intake) -> None:
    found = {photo.written: locator.find(photo.written) for photo in photos}
    spellings: dict[Path | None, set[str]] = defaultdict(set)
    by_person: dict[str, list[_Photo]] = defaultdict(list)
    for photo in photos:
        by_person[photo.identity].append(photo)
        if (path := PureWindowsPath(photo.written)).anchor:
            spellings[found[photo.written]].add(fold(str(path)))

    for identity, own in by_person.items():
        person = Enrollee(identity)
        for photo in own:
            try:
                person.facts = person.facts or _facts(own)
                place = found[photo.written]
                is_shared = len(spellings[place]) > 1 and PureWindowsPath(photo.written).anchor
                person.entries += _entries(photo, place, bool(is_shared), locator)
            except BadInput as error:
                intake.skipped.append(_remark(identity, f"row {photo.row}: {photo.written}", error))
        if person.entries:
            intake.people.append(person)


def _facts(own: list[_Photo]) -> dict[str, object]:
    facts: dict[str, object] = {}
    for name in FACTS:
        given = sorted({photo.values[name] for photo in own if name in photo.values})
        if len(given) > 1:
            raise BadInput(
                "conflicting_rows",
                f"This identity's rows differ in {name}: '{given[0]}' and '{given[1]}'. "
                "Make them agree, or give each person an identity of their own.",
            )
        if given:
            facts[name] = given[0]
    if metadata := {title: text for photo in own for title, text in photo.metadata.items()}:
        facts["metadata"] = metadata
    return facts


def _entries(photo: _Photo, place: Path | None, is_shared: bool, locator: Locator) -> list[Entry]:
    if place is None:
        raise BadInput(
            "file_not_found", f"There is no such file under {locator.root}. Is --root right?"
        )
    if is_shared:
        raise BadInput(
            "ambiguous_path",
            f"Several paths in the manifest would all be {place} here. Copy their folders too.",
        )
    files = files_under([place])
    if not files:
        raise BadInput("empty_folder", "The folder has no photos.")
    values = photo.values
    options: dict[str, str] = {name: values[name] for name in ("camera", "box") if name in values}
    options |= {name: values[name].lower() for name in ("modality", "framing") if name in values}
    return [Entry(f"row {photo.row}: {file}", (file,), options=options) for file in files]


def _remark(identity: str, sample: str, error: BadInput) -> Remark:
    return Remark(identity=identity, sample=sample, reason=error.code, detail=error.detail)
