"""Reading request bodies. FastAPI would read them before the key is checked, and in one format."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError

from app.api.forms import read_form
from app.api.json_reader import JsonReader, is_crowded
from app.api.options import FORM_OF_ITEMS, apply_options, items_of
from app.api.problems import Refusal, invalid
from app.api.query import query_fields
from app.api.uploads import SMALL_BODY, VALUE_BYTES, Upload, joined
from workers.pipeline.kinds import is_image_or_media

J = TypeVar("J", bound=BaseModel)
F = TypeVar("F", bound=BaseModel)

# curl labels a body as a form unless it is told otherwise, and a browser as text.
DEFAULT_TYPES = ("application/x-www-form-urlencoded", "text/plain", "")
RAW_TYPES = ("image/*", "video/*", "application/octet-stream")
JSON_START = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*\{")
"""In any encoding and after any byte order mark, which FFmpeg may take for sound."""
START_BYTES = 64


async def read_json(request: Request, model: type[J], limit: int = SMALL_BODY) -> J:
    upload = Upload(request, limit)
    body = await _json(_content_type(request), upload.chunks(), upload)
    return await _check(request, upload, body, model, FORM_OF_ITEMS.get(model))


async def read_samples(request: Request, json: type[J], form: type[F], limit: int) -> J | F:
    """A body that is one image or clip is read as a form, whose fields are in the query string."""
    kind, upload = _content_type(request), Upload(request, limit)
    if kind == "multipart/form-data":
        fields = await _bounded(await read_form(request.headers, upload), upload)
        return await _check(request, upload, fields, form, form)
    if kind in RAW_TYPES or f"{kind.partition('/')[0]}/*" in RAW_TYPES:
        return await _check(request, upload, {"file": [await upload.whole()]}, form, form)
    chunks: AsyncIterator[bytes] = upload.chunks()
    if kind in DEFAULT_TYPES:
        start = await _start(chunks)
        chunks = _chained(start, chunks)
        if not JSON_START.match(start[:START_BYTES]):
            file = await joined(chunks)
            if await asyncio.to_thread(is_image_or_media, file):
                return await _check(request, upload, {"file": [file]}, form, form)
            chunks = _chained(file)
    return await _check(request, upload, await _json(kind, chunks, upload), json, form)


def checked(validate: Callable[[Any], J], value: Any) -> J:
    try:
        return validate(value)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False, include_url=False)) from None


async def _check(
    request: Request, upload: Upload, body: Any, model: type[J], form: type[BaseModel] | None
) -> J:
    """`form` has the options that the query string may add to the body."""
    options = {}
    if form and (query := request.scope["query_string"]):
        fields = query_fields(request)
        given = {name: fields[name] for name in form.model_fields if fields.get(name)}
        options = await _bounded(given, upload)
        # Each sample gets its own copy of them.
        values = len(given) + sum(text.count(",") for text in given.values())
        upload.grow(len(items_of(body, model)[1]) * (len(query) + values * VALUE_BYTES))

    def check() -> J:
        if options and form:
            apply_options(body, model, form, options)
        return checked(model.model_validate, body)

    return check() if upload.is_small else await asyncio.to_thread(check)


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _json(kind: str, chunks: AsyncIterator[bytes], upload: Upload) -> Any:
    if kind not in ("application/json", *DEFAULT_TYPES) and not kind.endswith("+json"):
        raise Refusal(
            415,
            "unsupported_media_type",
            "Send application/json or, where the route takes files, multipart/form-data "
            f"or one file as {', '.join(RAW_TYPES)}.",
        )
    return await JsonReader(chunks, upload).read()


async def _bounded(fields: dict[str, Any], upload: Upload) -> dict[str, Any]:
    """No plain text may be so long that it is crowded. It is JSON, and gets a body's limits."""
    for name, value in fields.items():
        await upload.give_way()
        if isinstance(value, str) and is_crowded(text := value.encode()):
            fields[name] = await JsonReader(_chained(text), upload).read()
    return fields


async def _start(chunks: AsyncIterator[bytes]) -> bytes:
    start = b""
    async for chunk in chunks:
        if len(start := start + chunk) >= START_BYTES:
            break
    return start


async def _chained(first: bytes, rest: AsyncIterator[bytes] | None = None) -> AsyncIterator[bytes]:
    for start in range(0, len(first), SMALL_BODY):
        yield first[start : start + SMALL_BODY]
    if rest is not None:
        async for chunk in rest:
            yield chunk
