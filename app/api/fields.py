"""The checked types that requests are made of."""

import base64
import json
import math
import time
from typing import Annotated, Any

from pydantic import AfterValidator, Field, GetPydanticSchema, StringConstraints

from dprime_client.contract.checked import GivenTime, clean
from dprime_client.contract.checked import Name as Name

MAX_DEPTH = 16
MAX_METADATA = 16_384

_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def _decode_base64(text: str) -> bytes:
    """Accept it bare or as a data URI, wrapped or not, URL-safe or not, padded or not."""
    text = text.lstrip()
    if text[:5].lower() == "data:":
        text = text.partition(",")[2]
    elif "://" in text[:16]:
        raise ValueError("Expected base64, got a URL. The service fetches nothing: send the bytes")
    try:
        packed = text.encode("ascii").translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
        return base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True)
    except ValueError:
        raise ValueError("Expected base64 or a data URI") from None


def _in_future(seconds: float) -> float:
    if seconds <= time.time():
        raise ValueError("Expected a time in the future. To erase a person now, use DELETE")
    return seconds


def _check_json(value: Any, depth: int) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("Expected JSON, which has no NaN or infinity")
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise ValueError(f"Expected JSON nested at most {MAX_DEPTH} deep")
        for child in value.values() if isinstance(value, dict) else value:
            _check_json(child, depth + 1)


def _check_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    _check_json(metadata, 1)
    if (size := len(json.dumps(metadata, ensure_ascii=False))) > MAX_METADATA:
        raise ValueError(f"Expected at most {MAX_METADATA} characters of JSON, got {size}")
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

File = Annotated[bytes, _sent_as(str), AfterValidator(_decode_base64)]
Moment = Annotated[float, _sent_as(GivenTime), AfterValidator(lambda at: at.timestamp())]
"""ISO 8601 or Unix time on the way in, and Unix time from then on. With no offset it is UTC."""
Expiry = Annotated[Moment, AfterValidator(_in_future)]
Metadata = Annotated[dict[str, Any], AfterValidator(_check_metadata)]

Numbers = Annotated[list[Annotated[float, Field(strict=True)]], Field(fail_fast=True)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True, allow_inf_nan=False)]
TopK = Annotated[int, Field(ge=1, le=100)]
