"""IDs that a spreadsheet took for numbers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from app.intake.text import fold

ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)
_FORMATTED = re.compile(r"(\d+|[1-9]\d{0,2}(?:[,'\u2019\xa0\u202f]\d{3})+)(?:[.,]00?)?")
_DECIMAL = re.compile(r"\d+[.,](?!00?$)\d\d?")
_GROUPED = re.compile(r"\d{1,3}([. ]\d{3})+(,00?)?")
"""1.017 and 1 017 may be IDs as they stand."""


def mended(column: Collection[str]) -> dict[str, str]:
    """1017 for each 1017.0 and 1,017. Beside a 2.1, though, 2.0 is an ID as it stands."""
    if any(_DECIMAL.fullmatch(written) for written in column):
        return {}
    return {written: plain for written in column if (plain := _digits(written)) != written}


def loosely(identity: str) -> str:
    """The same for all that an ID may have become, such as 0017, 17 and 17.0."""
    if _GROUPED.fullmatch(identity):
        identity = re.sub("[. ]", "", identity)
    identity = _digits(identity)
    return identity.lstrip("0") if identity.isdecimal() else fold(identity)


def pairs(these: Iterable[str], those: Iterable[str]) -> dict[str, str]:
    """For each of these, the same ID among those: as it is spelt, or else the only one alike."""
    mine, theirs = _by_likeness(these), _by_likeness(those)
    found = {}
    for key, own in mine.items():
        if len(own) == len(theirs[key]) == 1:
            found[min(own)] = min(theirs[key])
        else:
            found |= {same: same for same in own & theirs[key]}
    return found


def _by_likeness(identities: Iterable[str]) -> dict[str, set[str]]:
    alike = defaultdict(set)
    for identity in identities:
        alike[loosely(identity)].add(identity)
    return alike


def _digits(written: str) -> str:
    number = _FORMATTED.fullmatch(written)
    return re.sub(r"\D", "", number[1]) if number else written
