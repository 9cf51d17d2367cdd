"""The files in a ZIP. Nothing is unpacked to the disk."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from app.intake.listed import MAX_FILES, Content, Listed, Place, tree
from app.intake.text import DOS, encoding_of
from dprime_client.contract.imports import Member
from models.errors import BadInput

LARGEST_MEMBER = 256 * 2**20
MOST_GROWTH = 100
"""Photos hardly shrink, and a sheet to about a twentieth."""
SMALL = 16 * 2**20
"""Up to here, a ZIP may grow as it likes."""
ENCRYPTED, IN_UTF8 = 0x1, 0x800
DAMAGE = (BadZipFile, EOFError, NotImplementedError, OSError, OverflowError, ValueError, zlib.error)


def is_zip(place: Place) -> bool:
    """By its name, since a workbook is one too."""
    return place.name.lower().endswith(".zip")


@contextmanager
def opened(path: Path) -> Iterator[Listed]:
    """A folder that holds the ZIP as a folder, which is how the console lists one."""
    with _open(path) as archive:
        yield tree(
            {
                f"{path.name}/{name}": Content(partial(_read, archive, at), at.file_size, at.CRC)
                for name, at in _files(archive, path.stat().st_size).items()
            }
        )


def members(tail: bytes, size: int) -> list[Member]:
    """A ZIP lists its files at its end, so a browser need not upload the rest."""
    with _open(cast(IO[bytes], _Tail(tail, size))) as archive:
        return [
            Member(
                name=name,
                offset=info.header_offset,
                packed_size=info.compress_size,
                size=info.file_size,
                deflated=info.compress_type == ZIP_DEFLATED,
            )
            for name, info in _files(archive, size).items()
        ]


class _Tail:
    """A file of which only the end is at hand."""

    def __init__(self, tail: bytes, size: int) -> None:
        self._tail, self._size, self._at = tail, size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> None:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError("before the start")
        self._at = at

    def tell(self) -> int:
        return self._at

    def read(self, count: int = -1) -> bytes:
        if (start := self._at - (self._size - len(self._tail))) < 0:
            raise _refuse("its list of files is too long. Split it")
        data = self._tail[start : None if count < 0 else start + count]
        self._at += len(data)
        return data


def _open(file: Path | IO[bytes]) -> ZipFile:
    try:
        return ZipFile(file)
    except DAMAGE as error:
        raise _refuse("it is damaged, cut short or of another kind. Get it again") from error


def _files(archive: ZipFile, size: int) -> dict[str, ZipInfo]:
    files = {name: info for name, info in _named(archive) if not name.endswith("/")}
    if len(files) > MAX_FILES:
        raise _refuse(f"it has more than {MAX_FILES:,} files. Split it")
    if (total := sum(info.file_size for info in files.values())) > max(MOST_GROWTH * size, SMALL):
        raise _refuse(f"its {size:,} bytes would unpack to {total:,}, as no photos do")
    for name, info in files.items():
        if (path := PureWindowsPath(name)).anchor or ".." in path.parts:
            raise _refuse(f"the path '{name}' leads out of it")
        if info.file_size > LARGEST_MEMBER:
            raise _refuse(f"'{name}' has more than {LARGEST_MEMBER:,} bytes. Take it out")
        if info.flag_bits & ENCRYPTED:
            raise _refuse("it has a password. Unpack it, and import the folder")
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise _refuse("it is packed in an unusual way. Unpack it, and import the folder")
    return files


def _named(archive: ZipFile) -> Iterator[tuple[str, ZipInfo]]:
    """Neither Windows nor macOS says what its names are in, and `zipfile` assumes cp437."""
    infos = archive.infolist()
    raw = {i: i.orig_filename.encode("cp437") for i in infos if not i.flag_bits & IN_UTF8}
    encoding = encoding_of(b"\n".join(raw.values()), DOS)
    for info in infos:
        name = raw[info].decode(encoding, "replace") if info in raw else info.orig_filename
        yield name.replace("\\", "/").removeprefix("./"), info


def _read(archive: ZipFile, info: ZipInfo) -> bytes:
    try:
        with archive.open(info) as file:
            return file.read(info.file_size)  # With no size, it would inflate past the stated one.
    except DAMAGE as error:
        raise BadInput("unreadable", "The ZIP is damaged at this file. Get it again.") from error


def _refuse(problem: str) -> BadInput:
    return BadInput("bad_zip", f"The ZIP file cannot be used: {problem}.")
