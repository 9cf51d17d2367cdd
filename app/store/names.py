"""Finding people by what an operator types."""

import re
import unicodedata

from sqlalchemy import ColumnElement, and_, true

from app.store.tables import identities

_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans("đħıłøŧ", "dhilot")
"""Letters that Unicode does not take apart."""


def fold(text: str) -> str:
    """Without case or accents. Stored searches depend on it, so a change needs a migration."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare.translate(_STROKED))


def found_by(search: str) -> ColumnElement[bool]:
    """Each word is part of their name or their identity, in any order."""
    words = fold(search).replace(",", " ").split()
    return and_(true(), *(identities.c.search.contains(word, autoescape=True) for word in words))
