"""The archive: a ZIP file with a manifest, and one file of JSON lines for each table.

Every later release must go on reading each format. To change what is written here, raise `FORMAT`,
and convert the rows of earlier formats in `Archive.rows`.
"""

import base64
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from sqlalchemy import JSON, Column, LargeBinary, Table

from app.store import tables
from app.store.vectors import FLOAT, Vectors
from app.words import count, people
from models.errors import BadInput
from models.sample import Vector

FORMAT = 3
MANIFEST = "manifest.json"

TABLES = (
    tables.channels,
    tables.identities,
    tables.exemplars,
    tables.thumbnails,
    tables.sources,
    tables.non_members,
    tables.reviews,
    tables.denials,
    tables.tracks,
    tables.epochs,
    tables.keys,
    tables.revoked_keys,
    tables.events,
    tables.visits,
)
"""Each after those that it refers to.

The change log, leases, tallies and cameras belong to one database. So do messages, which a restore
must not send again. Held sightings, rulings and crops would outlive their time in an archive.
"""

SINCE_FORMAT = {"visits": 2, "revoked_keys": 3, "keys.camera": 3}
"""An earlier archive has none of these tables' rows, and these columns are null."""

LOCAL_COLUMNS = {
    "identities": ("digest", "search", "revision"),
    "thumbnails": ("is_reference",),
    "epochs": ("position",),
}
"""What a restore works out afresh."""

Row = dict[str, Any]


class Manifest(BaseModel):
    format: int
    dprime: str
    """The release that wrote it."""
    created_at: float
    rows: dict[str, NonNegativeInt]

    def contents(self) -> str:
        return f"{people(self.rows['identities'])} and {count(self.rows['exemplars'], 'exemplar')}"


def columns(table: Table) -> list[Column[Any]]:
    return [c for c in table.columns if c.name not in LOCAL_COLUMNS.get(table.name, ())]


def member(table: Table) -> str:
    return f"{table.name}.jsonl"


def to_line(row: Mapping[Any, Any]) -> bytes:
    """Bytes go in base64, and so does each vector, as little-endian float32."""
    return json.dumps(dict(row), default=_to_base64, separators=(",", ":")).encode() + b"\n"


def _to_base64(value: Any) -> str:
    return base64.b64encode(value).decode()


class Archive:
    """An archive that is open for reading. Whatever is wrong with it raises `BadInput`."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path = path
        with self._reading("its table of contents"):
            self._zip = zipfile.ZipFile(file)
        with self._reading(MANIFEST):
            document = json.loads(self._zip.read(MANIFEST))
            if document["format"] > FORMAT:
                raise BadInput(
                    "newer_archive",
                    f"{path} has format {document['format']}, and this dprime reads up to "
                    f"{FORMAT}. Upgrade dprime, then restore it.",
                )
            self.manifest = Manifest.model_validate(document)
            self._absent = {k for k, since in SINCE_FORMAT.items() if since > self.manifest.format}
            counts = self.manifest.rows | dict.fromkeys(self._absent, 0)
            self.counts = {table.name: counts[table.name] for table in TABLES}

    def rows(self, table: Table) -> Iterator[Row]:
        """Stream a table. Its checksum and length are checked when the last row has been read."""
        if table.name in self._absent:
            return
        decoders = {column.name: _decoder(column) for column in columns(table)}
        later = dict.fromkeys(name for name in decoders if f"{table.name}.{name}" in self._absent)
        number = 0
        with self._reading(member(table)), self._zip.open(member(table)) as lines:
            for number, line in enumerate(lines, start=1):
                row = json.loads(line) | later
                if row.keys() != decoders.keys():
                    raise _Flaw(f"row {number} should have the fields {', '.join(decoders)}")
                yield {name: decode(row[name]) for name, decode in decoders.items()}
            if number != self.counts[table.name]:
                raise _Flaw(f"expected {self.counts[table.name]} rows, found {number}")

    def damaged(self, problem: str) -> BadInput:
        return BadInput(
            "damaged_archive",
            f"{self._path} is damaged, or is not from `dprime export`: {problem}. "
            "Nothing was changed. Copy the file again, or use another export.",
        )

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        try:
            yield
        except (_Flaw, zipfile.BadZipFile) as error:
            raise self.damaged(f"{part} cannot be read ({error})") from None
        except _DECODING_ERRORS:
            # Their messages may quote a name or a vector.
            raise self.damaged(f"{part} cannot be read") from None


class _Flaw(Exception):
    """The message is safe to show."""


_DECODING_ERRORS = (
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zlib.error,
)


def _decoder(column: Column[Any]) -> Callable[[Any], Any]:
    kinds, convert = _encoding(column.type)

    def decode(value: Any) -> Any:
        if value is None and column.nullable:
            return None
        # SQLite would store a value of any type.
        if not isinstance(value, kinds):
            raise _Flaw(f"`{column.name}` should be a {kinds[0].__name__}")
        return convert(value)

    return decode


def _encoding(kind: Any) -> tuple[tuple[type, ...], Callable[[Any], Any]]:
    """The JSON types that a column's value may have, and the way back from them."""
    if isinstance(kind, Vectors):
        return (dict,), _vectors
    if isinstance(kind, LargeBinary):
        return (str,), _from_base64
    if isinstance(kind, JSON):
        return (dict,), dict
    return (float, int) if kind.python_type is float else (kind.python_type,), kind.python_type


def _from_base64(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _vectors(encoded: dict[str, str]) -> dict[str, Vector]:
    return {name: np.frombuffer(_from_base64(text), FLOAT) for name, text in encoded.items()}
