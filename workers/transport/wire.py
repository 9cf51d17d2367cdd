"""Samples, sightings, pools and errors as bytes, for another process or machine. No pickle.

A message is the length of a JSON header, the header, and then the binary parts that it lists.
"""

import dataclasses
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from models.advisory import Advisory
from models.curve import Curve
from models.errors import BadInput, DprimeError, SetupError, TooLarge, Unavailable
from models.pool import Channel, Pool
from models.sample import Box, Sample, Sighting
from workers.ingest import IngestConfig, Limits

LENGTH = struct.Struct("<Q")
RECORDS = {
    k.__name__: k
    for k in (Box, Sample, Sighting, Curve, Channel, Pool, Advisory, IngestConfig, Limits)
}
ERRORS = {k.__name__: k for k in (TooLarge, BadInput, Unavailable, SetupError, DprimeError)}
"""Subclasses come first: an error travels as the nearest of these."""


def dumps(value: object) -> bytes:
    """Takes the types above, vectors, bytes, paths and JSON values, in lists, tuples and dicts."""
    parts: list[bytes] = []
    body = _flatten(value, parts)
    header = json.dumps({"body": body, "sizes": [len(part) for part in parts]}).encode()
    return b"".join([LENGTH.pack(len(header)), header, *parts])


def loads(data: bytes) -> Any:
    """Raises `ValueError` for anything that `dumps` did not write. Errors are returned."""
    try:
        position = LENGTH.size + LENGTH.unpack_from(data)[0]
        header = json.loads(data[LENGTH.size : position])
        parts = []
        for size in header["sizes"]:
            parts.append(data[position : position + size])
            position += size
        if position != len(data):
            raise ValueError(f"expected {position} bytes, got {len(data)}")
        return _restore(header["body"], parts)
    except (struct.error, LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"not an ingest message: {error}") from error


def _flatten(value: Any, parts: list[bytes]) -> Any:
    """JSON scalars stand for themselves. Anything else becomes [kind, content]."""
    if isinstance(value, Advisory):
        return ["Advisory", {"detail": str(value), **vars(value)}]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        parts.append(value.astype("<f4").tobytes())
        return ["vector", len(parts) - 1]
    if isinstance(value, bytes):
        parts.append(value)
        return ["bytes", len(parts) - 1]
    if isinstance(value, Path):
        return ["path", str(value)]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", [_flatten(v, parts) for v in value]]
    if isinstance(value, dict):
        kind, fields = "dict", value
    elif isinstance(value, DprimeError):
        kind = next(name for name, error in ERRORS.items() if isinstance(value, error))
        fields = {"code": value.code, "detail": value.detail, **value.extra}
    elif (kind := type(value).__name__) in RECORDS:
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        raise TypeError(f"a {kind} cannot be sent")
    return [kind, {key: _flatten(item, parts) for key, item in fields.items()}]


def _restore(node: Any, parts: list[bytes]) -> Any:
    if not isinstance(node, list):
        return node
    kind, content = node
    if kind == "vector":
        return np.frombuffer(parts[content], "<f4").astype(np.float32)
    if kind == "bytes":
        return parts[content]
    if kind == "path":
        return Path(content)
    if kind in ("list", "tuple"):
        items = [_restore(item, parts) for item in content]
        return items if kind == "list" else tuple(items)
    fields = {key: _restore(item, parts) for key, item in dict(content).items()}
    return fields if kind == "dict" else (RECORDS.get(kind) or ERRORS[kind])(**fields)
