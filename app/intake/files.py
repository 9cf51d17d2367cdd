"""Finding photos in folders as file managers and other systems leave them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import cast

from app.evaluation.datasets.item import visible
from app.intake.listed import Place
from app.intake.text import fold
from models.errors import BadInput

_JUNK = re.compile(
    r"(eh)?thumbs\.db|desktop\.ini|icon\r|@eadir|\$recycle\.bin|system volume information"
    r"|lost\+found|~\$.*|.*\.(aae|xmp|lnk)|.*:zone\.identifier|dprime-skipped\.csv",
    re.IGNORECASE,
)


def contents(folder: Place) -> list[Place]:
    """In natural order, without junk. Whether a file is a picture is for its bytes to say."""
    return [path for path in visible(cast(Path, folder)) if not _JUNK.fullmatch(path.name)]


def files_under(paths: Sequence[Place], deep: bool = False) -> list[Place]:
    """Each file, and the files in each folder. `deep` looks in the folders' folders too."""
    seen: set[Place] = set()

    def walk(folder: Place) -> Iterator[Place]:
        if folder.resolve() in seen:  # links can form a loop
            return
        seen.add(folder.resolve())
        for path in contents(folder):
            if not path.is_dir():
                yield path
            elif deep:
                yield from walk(path)

    return [file for path in paths for file in (walk(path) if path.is_dir() else [path])]


def require_files(paths: Sequence[Path], deep: bool = False) -> list[Place]:
    if files := files_under(paths, deep):
        return files
    advice = "" if deep else " For a folder of people's folders, use `dprime import`."
    raise BadInput("no_files", f"There are no files in {', '.join(map(str, paths))}.{advice}")


class Locator:
    """Finds the files that a sheet names, though it was written on another machine."""

    def __init__(self, roots: Sequence[Place]) -> None:
        """Paths start at the first. The photos may since have been put in any of the others."""
        self._roots = roots
        self._listings: dict[Place, dict[str, list[Place]]] = {}

    def exactly(self, written: str) -> Place | None:
        root, path = self._roots[0], PureWindowsPath(written)  # which takes either kind of slash
        for exact in (root / written, root / path.as_posix()) if isinstance(root, Path) else ():
            with suppress(OSError):  # such as a name that is too long
                if exact.exists():
                    return exact
        return None if path.anchor else self._follow(root, path.parts)

    def by_its_end(self, written: str) -> set[Place]:
        r"""C:\Users\me\photos\17.jpg may be photos/17.jpg here. The longest tail is the surest."""
        parts = PureWindowsPath(written).parts
        for start in range(len(parts)):
            if found := {at for root in self._roots if (at := self._follow(root, parts[start:]))}:
                return found
        return set()

    def _follow(self, place: Place, parts: Sequence[str]) -> Place | None:
        """Windows ignores case, and macOS spells accents its own way."""
        for part in parts:
            alike = (
                [place.resolve().parent] if part == ".." else self._in(place).get(fold(part), [])
            )
            found = [each for each in alike if each.name == part] or alike
            if len(found) != 1:
                return None
            [place] = found
        return place

    def _in(self, folder: Place) -> dict[str, list[Place]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            with suppress(OSError):
                for path in folder.iterdir():
                    listing.setdefault(fold(path.name), []).append(path)
        return self._listings[folder]
