"""A sample's vectors as one value: a line that names the channels, then little-endian float32.

One row for each exemplar, rather than for each vector, is what lets a large gallery load quickly.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import LargeBinary, TypeDecorator

from models.sample import Vector

FLOAT = np.dtype("<f4")
Rows = tuple[NDArray[np.int64], Vector]


def pack(vectors: Mapping[str, Vector]) -> bytes:
    names = sorted(vectors)
    header = json.dumps({name: len(vectors[name]) for name in names}, separators=(",", ":"))
    # Spaces keep the numbers aligned.
    header += " " * (-(len(header) + 1) % FLOAT.itemsize) + "\n"
    return b"".join([header.encode(), *(np.asarray(vectors[n], FLOAT).tobytes() for n in names)])


def unpack(packed: bytes) -> dict[str, Vector]:
    """Read-only views of `packed`, by channel."""
    header = _header(packed)
    numbers = np.frombuffer(packed, FLOAT, -1, len(header))
    return {name: numbers[span] for name, span in _spans(header)}


def unpack_many(packed: Sequence[bytes]) -> dict[str, Rows]:
    """By channel: which of `packed` have it, and their vectors as the rows of one matrix."""
    alike = defaultdict(list)
    for row, header in enumerate(map(_header, packed)):
        alike[header].append(row)
    parts = defaultdict(list)
    for header, rows in alike.items():
        table = np.frombuffer(b"".join([packed[row] for row in rows]), FLOAT).reshape(len(rows), -1)
        at, numbers = np.array(rows), table[:, len(header) // FLOAT.itemsize :]
        for name, span in _spans(header):
            parts[name].append((at, numbers[:, span]))
    return {name: _joined(each) for name, each in parts.items()}


def _joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    rows, matrices = zip(*parts, strict=True)
    return np.concatenate(rows), np.concatenate(matrices)


def _header(packed: bytes) -> bytes:
    return packed[: packed.index(b"\n") + 1]


@lru_cache(maxsize=256)
def _spans(header: bytes) -> list[tuple[str, slice]]:
    spans, start = [], 0
    for name, dim in json.loads(header).items():
        spans.append((name, slice(start, start + dim)))
        start += dim
    return spans


class Vectors(TypeDecorator[dict[str, Vector]]):
    """The column type."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: dict[str, Vector] | None, dialect: Any) -> bytes | None:
        return None if value is None else pack(value)

    def process_result_value(self, value: bytes | None, dialect: Any) -> dict[str, Vector] | None:
        return None if value is None else unpack(value)
