"""Reading `multipart/form-data`, in memory and in short turns."""

import sys
from collections.abc import AsyncGenerator
from typing import Any

from python_multipart.exceptions import FormParserError
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.problems import Refusal
from app.api.query import MAX_FIELDS, one_each
from app.api.uploads import SMALL_BODY, VALUE_BYTES, Upload

MAX_FILES = 2_048
FILE_PARTS = ("file", "silhouettes")
SLICE = 4 * 1024
"""The parser walks headers, and whatever looks like a boundary, a byte at a time."""


class _InMemory(MultiPartParser):
    """Pictures of people stay out of the temporary folder. The body's size is already limited."""

    spool_max_size = sys.maxsize

    def __init__(self, headers: Headers, upload: Upload) -> None:
        super().__init__(
            headers,
            _slices(upload),
            max_files=MAX_FILES,
            max_fields=MAX_FIELDS,
            max_part_size=SMALL_BODY,
        )
        self._upload = upload

    def on_header_end(self) -> None:
        self._upload.grow(VALUE_BYTES)
        super().on_header_end()


async def read_form(headers: Headers, upload: Upload) -> dict[str, Any]:
    try:
        form = await _InMemory(headers, upload).parse()
    except (MultiPartException, FormParserError) as error:
        fault = getattr(error, "message", "Invalid multipart data.")
        raise Refusal(400, "invalid_form", f"The form cannot be read. {fault}") from None
    files: dict[str, list[bytes]] = {}
    fields = []
    for name, part in form.multi_items():
        await upload.give_way()
        value = part if isinstance(part, str) else await _content(part)
        if value == "":
            continue  # an input that was left blank
        if name not in FILE_PARTS:
            fields.append((name, value))
        elif isinstance(value, bytes):
            files.setdefault(name, []).append(value)
        else:
            advice = f"With curl, write -F {name}=@photo.jpg."
            raise Refusal(422, "not_a_file", f"The part '{name}' is text, not a file. {advice}")
    return one_each(fields) | files


async def _slices(upload: Upload) -> AsyncGenerator[bytes]:
    async for chunk in upload.chunks():
        for start in range(0, len(chunk), SLICE):
            await upload.give_way()
            yield chunk[start : start + SLICE]


async def _content(part: UploadFile) -> bytes:
    """`read` would copy it. `tempfile` documents `_file` as the `BytesIO` that it writes to."""
    content = part.file._file.getvalue()  # type: ignore[attr-defined]
    await part.close()
    return content
