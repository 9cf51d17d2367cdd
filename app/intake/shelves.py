"""Telling a folder that stands for a person from a shelf, which only holds people's photos."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from app.intake.archive import is_zip
from app.intake.files import contents
from app.intake.ids import loosely
from app.intake.listed import Place
from app.intake.sheet import is_sheet
from app.intake.text import clean
from models.errors import BadInput

_PHOTO_SUFFIXES = re.compile(
    r"(\.(jpe?g|jfif|png|webp|bmp|tiff?|hei[cf]|avif|gif|p[gp]m|pdf|mp4|mov|avi|mkv|webm)){1,2}$",
    re.IGNORECASE,
)
"""Where Windows hides them, people type one more."""
_OF_PHOTOS = re.compile(r"(?<![a-z])(photo|foto|picture|image)s(?![a-z])", re.IGNORECASE)


def is_photo(file: Place) -> bool:
    return bool(_PHOTO_SUFFIXES.search(file.name)) or "." not in file.name


def id_in(place: Place) -> str:
    return clean(place.name if place.is_dir() else _PHOTO_SUFFIXES.sub("", place.name))


def shelves(
    roots: Sequence[Place], people: Iterable[str] = (), wrapped: bool = True
) -> list[Place]:
    """The roots, and within them each ZIP and each folder with a name such as "Staff photos".

    If they may be `wrapped`, as a ZIP's files may, a folder that is alone in one is a shelf too.
    """
    taken = set(map(loosely, people))
    found: dict[Place, Place] = {}  # by where links lead

    def walk(shelf: Place, wrapped: bool) -> None:
        if shelf.resolve() in found:
            return
        inside = [p for p in contents(shelf) if p.is_dir() or is_photo(p)]
        found[shelf.resolve()] = shelf
        for folder in (p for p in inside if p.is_dir() and loosely(id_in(p)) not in taken):
            if is_zip(folder) or _OF_PHOTOS.search(folder.name) or (wrapped and len(inside) == 1):
                with suppress(BadInput):  # It cannot be read, as its reader will report.
                    walk(folder, is_zip(folder))

    for root in roots:
        walk(root, wrapped)
    return list(found.values())


def on_shelves(among: Sequence[Place]) -> Iterator[Place]:
    """All that they hold, but for sheets and each other."""
    known = set(among)
    return (p for shelf in among for p in contents(shelf) if p not in known and not is_sheet(p))
