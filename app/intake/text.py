"""Text as other systems write it."""

import re
import unicodedata
from collections.abc import Sequence

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_ASIAN = ("cp874", "cp932", "gb18030", "cp949", "big5hkscs")
WINDOWS = (*_UNICODE, *_ASIAN, *(f"cp{page}" for page in range(1250, 1259)))
"""What spreadsheets save in."""
DOS = (*_UNICODE, *_ASIAN, "cp437", "cp850", "cp852", "cp857", "cp866")
"""What a ZIP's names are in."""


def encoding_of(data: bytes, among: Sequence[str]) -> str:
    """Plain cells are left out: a hundred of them outvote the one name that has an accent."""
    import chardet  # Every client command imports this module, and few read a sheet or a ZIP.

    telling = b" ".join(cell for cell in re.split(rb"[,;|/\t\r\n]", data) if not cell.isascii())
    found = chardet.detect(telling, include_encodings=among, no_match_encoding="utf-8")
    return found["encoding"] or "utf-8"


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def clean(text: str) -> str:
    """An identity as the service will store it."""
    return unicodedata.normalize("NFC", text).strip()


def readable(text: str) -> str:
    """A file's name may hold bytes that are not text."""
    return text.encode(errors="replace").decode()
