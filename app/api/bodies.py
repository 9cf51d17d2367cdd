"""Reading request bodies. FastAPI would read them before the key is checked, and in one format."""

import asyncio
import codecs
import re
import sys
from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel, ValidationError
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from app.api.problems import Refusal, invalid
from models.errors import BadInput, TooLarge
from workers.pipeline.kinds import is_image_or_media

J = TypeVar("J", bound=BaseModel)
F = TypeVar("F", bound=BaseModel)

SMALL_BODY = 256 * 1024
"""The limit for routes that take no samples, and the most that is parsed on the event loop."""

MAX_FILES = 2_048
FILE_PARTS = ("file", "silhouettes")

# curl labels a body as a form unless it is told otherwise, and a browser as text.
DEFAULT_TYPES = ("application/x-www-form-urlencoded", "text/plain", "")
RAW_TYPES = ("image/*", "video/*", "application/octet-stream")
JSON_START = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*\{")
"""In any encoding and after any byte order mark, which FFmpeg may take for sound."""


class _InMemory(MultiPartParser):
    """Pictures of people stay out of the temporary folder. The body's size is already limited."""

    spool_max_size = sys.maxsize


async def read_json(request: Request, model: type[J], limit: int = SMALL_BODY) -> J:
    kind = _content_type(request)
    if kind not in ("application/json", *DEFAULT_TYPES) and not kind.endswith("+json"):
        raise Refusal(
            415,
            "unsupported_media_type",
            "Send application/json or, where the route takes files, multipart/form-data "
            f"or one file as {', '.join(RAW_TYPES)}.",
        )
    return await _parse_json(await _body(request, limit), model)


async def read_samples(request: Request, json: type[J], form: type[F], limit: int) -> J | F:
    """A body that is one image or clip is read as a form, whose fields are in the query string."""
    kind = _content_type(request)
    if kind == "multipart/form-data":
        return checked(form.model_validate, await _form_fields(request, limit))
    if kind in RAW_TYPES or f"{kind.partition('/')[0]}/*" in RAW_TYPES:
        body = await _body(request, limit)
    elif kind in DEFAULT_TYPES:
        body = await _body(request, limit)
        if JSON_START.match(body[:64]) or not await asyncio.to_thread(is_image_or_media, body):
            return await _parse_json(body, json)
    else:
        return await read_json(request, json, limit)
    # A `file` in the query string takes the body's place, and is refused as text.
    return checked(form.model_validate, {"file": [body]} | _query_fields(request))


def checked(validate: Callable[[Any], J], value: Any) -> J:
    try:
        return validate(value)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False, include_url=False)) from None


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _parse_json(body: bytes, model: type[J]) -> J:
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) <= SMALL_BODY:
        return checked(model.model_validate_json, body)
    return await asyncio.to_thread(checked, model.model_validate_json, body)


def _query_fields(request: Request) -> dict[str, str]:
    """Without the blank ones. Starlette would replace bad bytes, and so make two names one."""
    try:
        return dict(parse_qsl(request.scope["query_string"].decode(), errors="strict"))
    except UnicodeDecodeError:
        raise BadInput("invalid_request", "Encode the query string as UTF-8.") from None


async def _body(request: Request, limit: int) -> bytes:
    return b"".join([chunk async for chunk in _limited(request, limit)])


async def _limited(request: Request, limit: int) -> AsyncGenerator[bytes]:
    """The body's chunks. It is counted as it comes, since a chunked one declares no length."""
    _check_size(int(request.headers.get("content-length", 0)), limit)
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            _check_size(size, limit)
            yield chunk
    except ClientDisconnect:
        raise Refusal(400, "incomplete_body", "The connection closed during the upload.") from None


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            "body_too_large",
            f"The body may have {limit:,} bytes, and this one has at least {size:,}. "
            "Send smaller files, or fewer at a time.",
        )


async def _form_fields(request: Request, limit: int) -> dict[str, Any]:
    parser = _InMemory(
        request.headers,
        _limited(request, limit),
        max_files=MAX_FILES,
        max_fields=64,
        max_part_size=SMALL_BODY,
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Refusal(400, "invalid_form", f"The form cannot be read. {error.message}") from None
    fields: dict[str, Any] = {}
    for name, part in form.multi_items():
        value = part if isinstance(part, str) else await part.read()
        if value == "":
            continue  # an input that was left blank
        if name not in FILE_PARTS:
            fields[name] = value
        elif isinstance(value, bytes):
            fields.setdefault(name, []).append(value)
        else:
            advice = f"With curl, write -F {name}=@photo.jpg."
            raise Refusal(422, "not_a_file", f"The part '{name}' is text, not a file. {advice}")
    await form.close()
    return fields
