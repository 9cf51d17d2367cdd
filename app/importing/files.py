"""Finding photos in folders as file managers and other systems leave them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from app.evaluation.datasets.item import visible
from models.errors import BadInput

_JUNK = re.compile(
    r"(eh)?thumbs\.db|desktop\.ini|icon\r|@eadir|\$recycle\.bin|system volume information"
    r"|lost\+found|~\$.*|.*\.(aae|xmp|lnk)|.*:zone\.identifier",
    re.IGNORECASE,
)


def contents(folder: Path) -> list[Path]:
    """In natural order, without junk. Whether a file is a picture is for its bytes to say."""
    return [path for path in visible(folder) if not _JUNK.fullmatch(path.name)]


def files_under(paths: Sequence[Path], deep: bool = False) -> list[Path]:
    """Each file, and the files in each folder. `deep` looks in the folders' folders too."""
    seen: set[Path] = set()

    def walk(folder: Path) -> Iterator[Path]:
        if folder.resolve() in seen:  # links can form a loop
            return
        seen.add(folder.resolve())
        for path in contents(folder):
            if not path.is_dir():
                yield path
            elif deep:
                yield from walk(path)

    return [file for path in paths for file in (walk(path) if path.is_dir() else [path])]


def require_files(paths: Sequence[Path], deep: bool = False) -> list[Path]:
    if files := files_under(paths, deep):
        return files
    advice = "" if deep else " For a folder of people's folders, use `dprime import`."
    raise BadInput("no_files", f"There are no files in {', '.join(map(str, paths))}.{advice}")


class Locator:
    """Finds the files that a manifest names, though it was written on another machine."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, written: str) -> Path | None:
        path = PureWindowsPath(written)  # which takes either kind of slash
        parts = path.parts[1:] if path.anchor else path.parts
        for exact in (self.root / written, self.root / path.as_posix()):
            with suppress(OSError):  # such as a name that is too long
                if exact.exists():
                    return exact
        # C:\Users\me\photos\17.jpg may be photos/17.jpg here. The longest tail is the surest.
        tails = range(len(parts) if path.anchor else 1)
        return next(filter(None, (self._follow(parts[start:]) for start in tails)), None)

    def _follow(self, parts: Sequence[str]) -> Path | None:
        """Windows ignores case, and macOS spells accents its own way."""
        path = self.root
        for part in parts:
            names = [part] if part == ".." else self._listing(path).get(fold(part), [])
            if part not in names and len(names) != 1:
                return None
            path /= part if part in names else names[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            with suppress(OSError):
                for path in folder.iterdir():
                    listing.setdefault(fold(path.name), []).append(path.name)
        return self._listings[folder]


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def clean(text: str) -> str:
    """An identity as the service will store it."""
    return unicodedata.normalize("NFC", text).strip()
