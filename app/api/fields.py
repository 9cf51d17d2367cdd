"""The checked types that requests are made of."""

import base64
import io
import json
import math
import time
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    GetPydanticSchema,
    StringConstraints,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic_core import from_json

from app.api.turns import rest_thread
from dprime_client.contract.checked import GivenTime, clean
from dprime_client.contract.checked import Name as Name

MAX_DEPTH = 16
MAX_METADATA = 16_384

_URL_SAFE = bytes.maketrans(b"-_", b"+/")


@dataclass(frozen=True, slots=True)
class NumberList:
    """A list of numbers in a large body, still as JSON."""

    text: bytes


@dataclass(frozen=True, slots=True)
class LongText:
    """A string that only a file could need, still as JSON, and cut between its escapes."""

    pieces: list[bytes]


def _vector(value: Any, check: ValidatorFunctionWrapHandler) -> Sequence[float]:
    """Those of a large body become arrays, which take a quarter of the memory that lists do."""
    if isinstance(value, str):
        return _float32s(value)
    if isinstance(value, NumberList):
        rest_thread()
        return array("d", check(from_json(value.text)))
    return check(value)


def _float32s(text: str) -> Sequence[float]:
    try:
        numbers = np.frombuffer(base64.b64decode(text, validate=True), "<f4")
    except ValueError:
        raise ValueError("Expected a list of numbers, or base64 of little-endian float32") from None
    return array("f", numbers.astype(np.float32).tobytes())


def _file(value: Any, check: ValidatorFunctionWrapHandler) -> bytes:
    """Accept base64 bare or as a data URI, wrapped or not, URL-safe or not, padded or not."""
    if isinstance(value, LongText):
        pieces = (from_json(b'"%s"' % piece) for piece in value.pieces)
    else:
        pieces = (text for text in [check(value)])
    first = next(pieces).lstrip()
    if first[:5].lower() == "data:":
        first = first.partition(",")[2]
    elif "://" in first[:16]:
        raise ValueError("Expected base64, got a URL. The service fetches nothing: send the bytes")
    try:
        return _decode_base64(chain([first], pieces))
    except ValueError:
        raise ValueError("Expected base64 or a data URI") from None


def _decode_base64(pieces: Iterable[str]) -> bytes:
    file, rest = io.BytesIO(), b""
    for piece in pieces:
        rest_thread()
        packed = rest + piece.encode("ascii").translate(_URL_SAFE, b" \t\r\n")
        digits = packed.rstrip(b"=")
        if b"=" in digits:
            raise ValueError("padding before the end")
        whole = len(digits) - len(digits) % 4
        file.write(base64.b64decode(digits[:whole], validate=True))
        rest = packed[whole : len(digits) + 1]
    rest = rest.rstrip(b"=")
    file.write(base64.b64decode(rest + b"=" * (-len(rest) % 4), validate=True))
    return file.getvalue()


def _in_future(seconds: float) -> float:
    if seconds <= time.time():
        raise ValueError("Expected a time in the future. To erase a person now, use DELETE")
    return seconds


def _check_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    too_long = f"Expected at most {MAX_METADATA} characters of JSON"
    least = 0  # characters so far, so that the walk ends early

    def plain(value: Any, depth: int) -> Any:
        nonlocal least
        if isinstance(value, NumberList):
            value = from_json(value.text)
        least += len(value) + 1 if isinstance(value, str) else 1
        if least > MAX_METADATA or isinstance(value, LongText):
            raise ValueError(too_long)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError("Expected JSON, which has no NaN or infinity")
        if not isinstance(value, dict | list):
            return value
        if depth > MAX_DEPTH:
            raise ValueError(f"Expected JSON nested at most {MAX_DEPTH} deep")
        if isinstance(value, list):
            return [plain(child, depth + 1) for child in value]
        return {plain(key, depth): plain(child, depth + 1) for key, child in value.items()}

    metadata = plain(metadata, 1)
    if (size := len(json.dumps(metadata, ensure_ascii=False))) > MAX_METADATA:
        raise ValueError(f"{too_long}, got {size}")
    return metadata


def _sent_as(kind: Any) -> GetPydanticSchema:
    """For a field that arrives as `kind`, and that a validator turns into its declared type."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(kind))


Text = Annotated[str, StringConstraints(max_length=200), AfterValidator(clean)]
Note = Annotated[
    str, StringConstraints(max_length=2_000), AfterValidator(lambda text: clean(text, "\t\r\n"))
]
Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]
ChannelName = Annotated[str, StringConstraints(max_length=64)]

File = Annotated[bytes, _sent_as(str), WrapValidator(_file)]
Moment = Annotated[float, _sent_as(GivenTime), AfterValidator(lambda at: at.timestamp())]
"""ISO 8601 or Unix time on the way in, and Unix time from then on. With no offset it is UTC."""
Expiry = Annotated[Moment, AfterValidator(_in_future)]
Metadata = Annotated[dict[str, Any], AfterValidator(_check_metadata)]

Numbers = Annotated[
    list[Annotated[float, Field(strict=True)]],
    Field(fail_fast=True),
    WrapValidator(_vector),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "array", "items": {"type": "number"}},
                {"type": "string", "description": "Base64 of little-endian float32."},
            ]
        }
    ),
]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True, allow_inf_nan=False)]
TopK = Annotated[int, Field(ge=1, le=100)]
