"""People and their samples, from an embedding pack."""

from pathlib import Path

from app.intake.entries import Enrollee, Entry, Intake
from app.intake.text import clean
from models.errors import BadInput


def read_pack(path: Path) -> Intake:
    """The `gallery` rows. The queries are left for testing."""
    from app.evaluation.pack import load_pack

    pack = load_pack(path)
    people: dict[str, Enrollee] = {}
    for row in (pack.split == "gallery").nonzero()[0].tolist():
        identity = clean(str(pack.identity[row]))
        entry = Entry(f"row {row}", row=(pack, row))
        people.setdefault(identity, Enrollee(identity)).entries.append(entry)
    return Intake(list(people.values()))


def read_strangers(path: Path) -> list[Entry]:
    """A pack's rows of people who have no `gallery` row."""
    from app.evaluation.pack import load_pack

    pack = load_pack(path)
    members = set(pack.identity[pack.split == "gallery"].tolist())
    rows = [row for row, identity in enumerate(pack.identity.tolist()) if identity not in members]
    if not rows:
        raise BadInput(
            "no_strangers", f"Everyone in {path} has a `gallery` row: none is a stranger."
        )
    return [Entry(f"{path} row {row}", row=(pack, row)) for row in rows]


def is_pack(path: Path) -> bool:
    return path.suffix.lower() == ".npz"
