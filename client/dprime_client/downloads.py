"""Replies that may be far larger than memory."""

from functools import partial
from typing import Protocol

import httpx

from dprime_client import failures
from dprime_client.session import Request, Session
from dprime_client.wires import W


class Writable(Protocol):
    def write(self, content: bytes, /) -> object: ...


async def save(session: Session[W], media_type: str, request: Request, file: Writable) -> None:
    """Raises `Unreachable` if the reply is cut off."""
    wire = session.wire
    response = await session.fetch(media_type, request, stream=True)
    try:
        async for chunk in wire.chunks(response):
            await wire.aside(partial(file.write, chunk))
    except httpx.RequestError as error:
        raise failures.unreachable(error, session.address) from None
    finally:
        await wire.release(response)
