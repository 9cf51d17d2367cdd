"""Values as words for a terminal."""

import unicodedata

_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def plain(value: object) -> str:
    """Spell out whatever would move the cursor, break the line or reorder it."""

    def is_unsafe(character: str) -> bool:
        kind, direction = unicodedata.category(character), unicodedata.bidirectional(character)
        return kind in ("Cc", "Cs", "Zl", "Zp") or direction in _REORDERING

    return "".join(ascii(c)[1:-1] if is_unsafe(c) else c for c in str(value))


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def people(number: int) -> str:
    return count(number, "person", "people")
