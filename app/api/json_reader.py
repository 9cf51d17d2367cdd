"""JSON of any size, in bounded memory and in short turns.

pydantic's parser holds the interpreter until it is done, and makes an object of every value. So it
gets only what is short. Anything else is walked here as it arrives, each value is counted, and the
bulk, which is vectors and files, stays text until its field reads it.
"""

import codecs
import re
import sys
from collections.abc import AsyncIterator
from typing import Any

from pydantic_core import from_json

from app.api.fields import MAX_METADATA, LongText, NumberList
from app.api.problems import invalid_json, too_deep
from app.api.uploads import NUMBER_BYTES, SMALL_BODY, VALUE_BYTES, Upload
from models.errors import DprimeError, TooLarge

MAX_KEYS = MAX_METADATA // len('"k": 0, ')
"""In one object: as many as `metadata` has room for. Each unknown one costs an error."""
MAX_NESTING = 64
SHORT_LIST = 8
"""A list of up to this many numbers, such as a box, is parsed at once."""
NUMBER_TEXT = 64
"""Room for a number that is written in full, on an indented line of its own."""
PIECE = 32 * 1024

WHITE = b" \t\r\n"
SPACE = re.compile(b"[%b]*" % WHITE)
NUMBERS = re.compile(rb"\[[-+.0-9eE, \t\r\n]*+\]")
WORD = re.compile(rb"[-+.\w]*")
CHARACTERS = re.compile(rb'(?:[^"\\]++|\\[^u]|\\u[0-9a-fA-F]{4})*+')


def is_crowded(text: bytes | bytearray) -> bool:
    """Whether it may hold too many values to be parsed at one go."""
    return text.count(b",") + text.count(b"[") + text.count(b"{") > MAX_KEYS


class JsonReader:
    def __init__(self, chunks: AsyncIterator[bytes], upload: Upload) -> None:
        self._chunks, self._upload = chunks, upload
        self._text = bytearray()
        """What has arrived and is not yet read."""
        self._window = max(SMALL_BODY, NUMBER_TEXT * upload.room.longest_vector)
        self._arrived, self._has_ended = 0, False

    async def read(self) -> Any:
        await self._fill()
        if self._text.startswith(codecs.BOM_UTF8):
            del self._text[: len(codecs.BOM_UTF8)]
        if self._has_ended and not is_crowded(self._text):
            return _parse(self._text)
        value = await self._value(1)
        if await self._next():
            raise self._expected("the end")
        return value

    async def _value(self, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise too_deep()
        self._upload.grow(VALUE_BYTES)
        start = await self._next()
        await self._fill()
        if start == b'"':
            return await self._string()
        if start == b"{":
            return await self._object(depth)
        if start != b"[":
            return self._short(self._take(WORD))
        if not (numbers := self._take(NUMBERS, self._window)):
            return [await self._value(depth + 1) async for _ in self._members(b"]")]
        if (count := numbers.count(b",") + 1) <= SHORT_LIST:
            return self._short(numbers)
        self._upload.grow(count * NUMBER_BYTES)
        return NumberList(numbers)

    async def _object(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        async for _ in self._members(b"}"):
            if len(members) == MAX_KEYS:
                raise TooLarge("too_many_values", f"An object may have {MAX_KEYS:,} keys.")
            if await self._next() != b'"' or not isinstance(key := await self._string(), str):
                raise self._expected("a key")
            await self._skip(b":")
            members[key] = await self._value(depth + 1)
        return members

    async def _members(self, end: bytes) -> AsyncIterator[None]:
        """Steps to each member of the list or object that starts here, and then past its end."""
        del self._text[:1]
        if await self._next() != end:
            yield
            while await self._next() == b",":
                del self._text[:1]
                yield
        await self._skip(end)

    async def _string(self) -> str | LongText:
        del self._text[:1]
        pieces = [self._take(CHARACTERS)]
        while not self._text.startswith(b'"'):
            await self._fill()
            if not (piece := self._take(CHARACTERS)) and not self._text.startswith(b'"'):
                raise self._expected("the rest of a string")
            pieces.append(piece)
        del self._text[:1]
        if sum(map(len, pieces)) > SMALL_BODY:
            return LongText(pieces)
        text = self._short(b"".join([b'"', *pieces, b'"']))
        if not text.isascii():  # One wide character widens them all.
            self._upload.grow(sys.getsizeof(text))
        return text

    async def _next(self) -> bytes:
        """The next byte that is not white space, or nothing at the end."""
        while not self._text or self._text[0] in WHITE:
            await self._fill()
            if not self._take(SPACE):
                break
        return bytes(self._text[:1])

    async def _skip(self, mark: bytes) -> None:
        if await self._next() != mark:
            raise self._expected(f"`{mark.decode()}`")
        del self._text[:1]

    def _take(self, pattern: re.Pattern[bytes], most: int = PIECE) -> bytes:
        if not (found := pattern.match(self._text, 0, most)):
            return b""
        taken = found[0]
        del self._text[: len(taken)]
        return taken

    async def _fill(self) -> None:
        """Afterwards, a vector that starts here is at hand in full."""
        await self._upload.give_way()
        while len(self._text) <= self._window and not self._has_ended:
            chunk = await anext(self._chunks, None)
            self._has_ended = chunk is None
            self._text += chunk or b""
            self._arrived += len(chunk or b"")

    def _short(self, text: bytes) -> Any:
        try:
            return from_json(text, cache_strings=False)
        except ValueError:
            raise self._expected("a value") from None

    def _expected(self, what: str) -> DprimeError:
        return invalid_json(f"expected {what} near byte {self._arrived - len(self._text):,}")


def _parse(text: bytes | bytearray) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        raise (too_deep() if "recursion" in str(error) else invalid_json(str(error))) from None
