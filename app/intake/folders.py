"""People and their photos, from files that come with or without a sheet."""

from pathlib import Path
from typing import Literal

from app.intake import ids
from app.intake.columns import Layout
from app.intake.entries import Enrollee, Entry, Intake, photo_entries
from app.intake.files import contents, files_under
from app.intake.listed import Place
from app.intake.manifest import read_manifest
from app.intake.sheet import is_sheet
from app.intake.shelves import id_in, is_photo, on_shelves, shelves
from app.intake.text import readable
from models.errors import BadInput

Subfolders = Literal["skip", "photos", "tracklets"]

LOOSE = "The others are in a folder for each person. Move it into one, or list it in a sheet."
STRAY = "The other photos are named by ID, and lie beside this folder. Import it by itself."
UNNAMED_SHEET = "The folders were imported by their names. To use this sheet, import it instead."
SUBFOLDER = "A folder inside a person's folder may hold someone else."
NOT_A_PHOTO = "Its name does not end as a photo's does, such as in .jpg."


def read_folder(root: Place, layout: Layout, subfolders: Subfolders = "skip") -> Intake:
    """By its sheet if it has one, and otherwise by the names of its photos or its folders."""
    # A folder on the disk was named by the operator, so a lone folder within it is a person.
    among = shelves([root], wrapped=not isinstance(root, Path))
    sheets = [file for shelf in among for file in contents(shelf) if is_sheet(file)]
    places = list(on_shelves(among))
    folders = sum(place.is_dir() for place in places)
    is_flat = sum(not place.is_dir() and is_photo(place) for place in places) > folders
    intake = Intake()
    if isinstance(root, Path) and folders > 1 and not is_flat:
        for sheet in sheets:  # The operator named the people's folders, and could have named it.
            intake.skip(sheet, "loose_file", UNNAMED_SHEET)
    elif sheets:
        try:
            return read_manifest(sheet := _only(sheets), layout, [sheet.parent, root])
        except BadInput as error:
            is_list_of_people = (
                error.code == "bad_manifest" and error.extra.get("option") != "columns"
            )
            if folders < 2 or is_list_of_people or layout.columns:
                raise
            for sheet in sheets:  # People's folders need no sheet, and may lie beside any.
                intake.skip(sheet, "loose_file", error.detail)
    found = {place: _entries(place, is_flat, subfolders, intake) for place in places}
    mended = ids.mended([id_in(place) for place in places]) if is_flat else {}
    people: dict[str, Enrollee] = {}
    for place, entries in found.items():
        if entries:
            identity = mended.get(id_in(place), id_in(place))
            people.setdefault(identity, Enrollee(identity)).entries.extend(entries)
    intake.people = list(people.values())
    return intake


def _only(sheets: list[Place]) -> Place:
    if len(sheets) > 1:
        names = ", ".join(sheet.name for sheet in sheets)
        raise BadInput(
            "several_sheets", f"There are several sheets: {names}. Import one at a time."
        )
    return sheets[0]


def _entries(place: Place, is_flat: bool, subfolders: Subfolders, intake: Intake) -> list[Entry]:
    if place.is_dir() == is_flat:
        intake.skip(place, *(("stray_folder", STRAY) if is_flat else ("loose_file", LOOSE)))
    elif readable(place.name) != place.name:
        intake.skip(place, "bad_name", "Its name is not UTF-8. Rename it.", id_in(place))
    elif not is_flat:
        try:
            return _of_person(place, subfolders, intake)
        except BadInput as error:
            intake.skip(place, "unreadable", error.detail, id_in(place))
    elif is_photo(place):
        return photo_entries([place], {}, tracklet=False)
    else:
        intake.skip(place, "not_a_photo", NOT_A_PHOTO, place.name.rpartition(".")[0])
    return []


def _of_person(folder: Place, subfolders: Subfolders, intake: Intake) -> list[Entry]:
    entries = photo_entries(files_under([folder], deep=subfolders == "photos"), {}, tracklet=False)
    inner = [place for place in contents(folder) if place.is_dir()]
    for each in inner:
        if subfolders == "skip":
            intake.skip(each, "subfolder", SUBFOLDER, id_in(folder))
        elif subfolders == "tracklets" and (frames := files_under([each], deep=True)):
            entries += photo_entries(frames, {}, tracklet=True)
    if not entries and not (inner and subfolders == "skip"):
        intake.skip(folder, "empty_folder", "The folder has no photos.", id_in(folder))
    return entries
