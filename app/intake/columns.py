"""Which row of a sheet is its header, and which column holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.intake.listed import Place
from app.intake.sheet import Table, refuse
from app.intake.text import fold
from dprime_client.contract.imports import DateOrder

_SOMEONE = "person|employee|staff|subject"
TITLES = {
    "identity": f"identity|{_SOMEONE}|badge|({_SOMEONE}|badge|emp|personnel)(id|no|nr|number|code)",
    "file": r"(file|path|(image|photo|picture)(file)?)(name|path|s)?\d*",
    "name": "(full|display|employee|staff)?name",
    "first_name": "(first|given|fore)names?",
    "last_name": "(last|family|sur)name",
    "consent": "consent(note)?",
    "expires_at": "expires(at|on)?|expiry(date)?|eraseon",
    "camera": "camera",
    "modality": "modality",
    "framing": "framing",
    "box": "box",
}
"""What each field's column may be called, in lower case and without spaces or punctuation."""

NAMES = ("name", "first_name", "last_name")
HEADER_WITHIN = 100
"""Rows that are not blank."""


@dataclass(frozen=True)
class Layout:
    """What the operator says about a sheet."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Field → the title of its column, or a blank for none."""
    keep: Sequence[str] = ()
    """Titles of columns to store as metadata."""
    encoding: str | None = None
    dates: DateOrder | None = None
    worksheet: str | None = None


def find_header(table: Table, layout: Layout) -> tuple[int, int]:
    """How many fields its likeliest header names, and where that is among the rows."""
    scores = [_score(cells, layout) for _, cells in table.rows[:HEADER_WITHIN]] or [0]
    return max(scores), scores.index(max(scores))


def likely_titles(tables: Sequence[Table]) -> list[str]:
    """Where no header is recognised: the first of the fullest rows."""
    rows = [list(filter(None, cells)) for t in tables for _, cells in t.rows[:HEADER_WITHIN]]
    return max(rows, key=len, default=[])


class Columns:
    def __init__(self, file: Place, header: list[str], layout: Layout) -> None:
        self.header, self.titles = header, list(filter(None, header))
        self.at = _positions(header, layout)
        asking = {"option": "columns", "titles": self.titles}
        places = {_plain(title): i for i, title in enumerate(header)}
        for title in filter(None, (*layout.columns.values(), *layout.keep)):
            if _plain(title) not in places:
                problem = f"it has no column '{title}', only {', '.join(self.titles)}"
                raise refuse(file, problem, **asking)
        self.kept = {title: places[_plain(title)] for title in layout.keep}
        for name, found in self.at.items():
            if len(found) > 1 and name != "file":
                both = " and ".join(f"'{header[i]}'" for i in found)
                raise refuse(file, f"{both} could be the same column", field=name, **asking)

        used = {i for found in self.at.values() for i in found} | set(self.kept.values())
        self.unused = [title for i, title in enumerate(header) if title and i not in used]
        # Two people may share a name, and another column may be what tells them apart.
        if not self.at["identity"] and self.unused:
            problem = f"it is not clear which column is the ID: {', '.join(self.titles)}"
            raise refuse(file, problem, **asking)

    def values(self, cells: list[str]) -> dict[str, str]:
        """By field, without the blank ones."""
        values = {name: cells[at[0]] for name, at in self.at.items() if at}
        first, last = values.pop("first_name", ""), values.pop("last_name", "")
        name = values.get("name", "")
        if not name:
            name = f"{first} {last}"
        elif not (first and last) and fold(first or last) not in fold(name):
            name = f"{first} {name} {last}"  # Beside Surname, Name is the other half.
        values["name"] = name = name.strip()
        values.setdefault("identity", name)
        return {name: text for name, text in values.items() if text}


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", fold(title))


def _positions(header: list[str], layout: Layout) -> dict[str, list[int]]:
    titles = [_plain(title) for title in header]
    named = {name: _plain(title) for name, title in layout.columns.items()}

    def titled(name: str, pattern: str) -> list[int]:
        if name in named:
            return [i for i, title in enumerate(titles) if title and title == named[name]]
        free = ((i, title) for i, title in enumerate(titles) if title not in named.values())
        return [i for i, title in free if re.fullmatch(pattern, title)]

    found = {name: titled(name, pattern) for name, pattern in TITLES.items()}
    found["identity"] = found["identity"] or titled("identity", "id")
    return found


def _score(cells: list[str], layout: Layout) -> int:
    found = {name: at for name, at in _positions(cells, layout).items() if at}
    if "identity" not in found:
        return len(found) if "file" in found and found.keys() & NAMES else 0
    # By itself, "Staff" is more likely a heading or a cell than a column's title.
    is_vague = re.fullmatch(_SOMEONE, _plain(cells[found["identity"][0]]))
    return 0 if is_vague and len(found) == 1 and "identity" not in layout.columns else len(found)
