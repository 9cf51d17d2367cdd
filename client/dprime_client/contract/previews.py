"""A camera's newest frame, on its way from the watcher to an operator. It is never stored."""

import base64
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, WithJsonSchema

from dprime_client.contract.cameras import MAX_CAMERAS, MAX_TRACKS, Report
from dprime_client.contract.checked import GivenTime, Name

MAX_JPEG = 150_000
"""Bytes."""
MAX_SIDE = 1280
MAX_CORNERS = 1_000
MAX_PREVIEWS = 16
"""In one reply."""


def _decoded(value: Any) -> Any:
    return base64.b64decode(value, validate=True) if isinstance(value, str) else value


Jpeg = Annotated[
    bytes,
    Field(max_length=MAX_JPEG),
    BeforeValidator(_decoded),
    PlainSerializer(lambda file: base64.b64encode(file).decode(), str, when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
Share = Annotated[float, Field(ge=0, le=1)]
"""Of the picture's width or height, from the top left."""


class TrackBox(BaseModel):
    """Someone who is being followed. Its sides are shares of the picture, from the top left."""

    left: Share
    top: Share
    right: Share
    bottom: Share
    recognised: bool = False


class Preview(BaseModel):
    camera: Name
    captured_at: GivenTime = Field(description="By the watcher's clock.")
    jpeg: Jpeg = Field(
        repr=False, description=f"At most {MAX_JPEG:,} bytes, and {MAX_SIDE} pixels a side."
    )
    zone: list[tuple[Share, Share]] | None = Field(
        None, max_length=MAX_CORNERS, description="Null if the whole picture is watched."
    )
    boxes: list[TrackBox] = Field(default_factory=list, max_length=MAX_TRACKS, fail_fast=True)


class PreviewIn(Preview, Report):
    """As a watcher sends it."""


class PreviewsIn(Report):
    cameras: list[Name] = Field(max_length=MAX_PREVIEWS, fail_fast=True)


class WantedIn(Report):
    cameras: list[Name] = Field(max_length=MAX_CAMERAS, fail_fast=True)
