"""Files that are known from a list of names, such as a ZIP's or a browser's.

They form a tree of their own, so no name or cell can lead from one of them to the disk.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from models.errors import BadInput, TooLarge

MAX_FILES = 50_000
MAX_DEPTH = 32


@dataclass(frozen=True)
class Content:
    read: Callable[[], bytes]
    size: int = 0
    checksum: int = 0


@dataclass(eq=False)
class Listed:
    """A file or a folder, with as much of `Path` as the readers use."""

    name: str = ""
    above: "Listed | None" = field(default=None, repr=False)
    children: "dict[str, Listed]" = field(default_factory=dict, repr=False)
    content: Content | None = None

    def __str__(self) -> str:
        return f"{self.above}/{self.name}" if self.above and self.above.above else self.name

    def __lt__(self, other: "Listed") -> bool:
        return self.name < other.name

    @property
    def size(self) -> int:
        return self.content.size if self.content else 0

    @property
    def checksum(self) -> int:
        return self.content.checksum if self.content else 0

    @property
    def parent(self) -> "Listed":
        return self.above or self

    def resolve(self) -> "Listed":
        return self

    def is_dir(self) -> bool:
        return bool(self.children)

    def iterdir(self) -> "Iterator[Listed]":
        return iter(self.children.values())

    def read_bytes(self) -> bytes:
        if self.content is None:
            raise BadInput("unreadable", f"Only the name of {self} was sent. Send it in `sheets`.")
        return self.content.read()


Place = Path | Listed


def tree(files: Mapping[str, Content | None]) -> Listed:
    """The folder that holds files of these names, whose parts `/` divides."""
    root = Listed()
    for name, content in files.items():
        if name.count("/") > MAX_DEPTH:
            raise TooLarge("too_deep", f"Folders may be nested at most {MAX_DEPTH} deep.")
        place = root
        for part in name.split("/"):
            place = place.children.setdefault(part, Listed(part, place))
        place.content = content
    return root
