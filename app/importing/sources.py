"""People and their samples, from a folder per person or from an embedding pack."""

from pathlib import Path
from typing import Literal

from app.importing.entries import Enrollee, Entry, Intake, Remark, photo_entries
from app.importing.files import clean, contents, files_under
from models.errors import BadInput

Subfolders = Literal["skip", "photos", "tracklets"]

LOOSE = "Move it into a folder named after the person, or list it in a CSV manifest."
SUBFOLDER = (
    "A folder inside a person's folder may hold someone else. "
    "If it is them, pass --subfolders photos or --subfolders tracklets."
)


def read_folders(root: Path, subfolders: Subfolders = "skip") -> Intake:
    """Each folder's name is an identity. Two spellings of one name are one person."""
    intake = Intake()
    people: dict[str, Enrollee] = {}
    for path in contents(root):
        if not path.is_dir():
            intake.skipped.append(Remark(sample=str(path), reason="loose_file", detail=LOOSE))
            continue
        identity = clean(path.name)
        try:
            entries, faults = _read_person(path, subfolders)
        except BadInput as error:
            entries, faults = [], [(path, "unreadable", error.detail)]
        intake.skipped += [
            Remark(identity=_readable(identity), sample=_readable(str(at)), reason=why, detail=how)
            for at, why, how in faults
        ]
        if entries:
            people.setdefault(identity, Enrollee(identity)).entries.extend(entries)
    intake.people = list(people.values())
    return intake


def _read_person(
    folder: Path, subfolders: Subfolders
) -> tuple[list[Entry], list[tuple[Path, str, str]]]:
    if _readable(folder.name) != folder.name:
        return [], [(folder, "bad_name", "The folder's name is not UTF-8. Rename it.")]
    files = files_under([folder], deep=subfolders == "photos")
    entries, faults = photo_entries(files, {}, tracklet=False), []
    for inner in filter(Path.is_dir, contents(folder)):
        if subfolders == "skip":
            faults.append((inner, "subfolder", SUBFOLDER))
        elif subfolders == "tracklets" and (frames := files_under([inner], deep=True)):
            entries += photo_entries(frames, {}, tracklet=True)
    if not entries and not faults:
        faults.append((folder, "empty_folder", "The folder has no photos."))
    return entries, faults


def _readable(text: str) -> str:
    """A file's name may hold bytes that are not text."""
    return text.encode(errors="replace").decode()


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
