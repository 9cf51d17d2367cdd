"""Query parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Query

from app.api.fields import Id, Moment, Name
from app.api.guard import Call
from models.errors import BadInput

Limit = Annotated[int, Query(ge=1, le=1_000, description="Items on the page.")]
Offset = Annotated[int, Query(ge=0, le=2**31 - 1, description="Items to skip.")]
Since = Annotated[Moment | None, Query(description="From this time on.")]
Until = Annotated[Moment | None, Query(description="Before this time.")]

PAGE = 50


async def _person(
    call: Call,
    identity: Annotated[Name | None, Query(description="Your key for one person.")] = None,
    identity_id: Annotated[Id | None, Query(description="The same, by id.")] = None,
) -> str | None:
    if identity is None:
        return identity_id
    id = await call.service.browser.id_of(identity)
    if identity_id not in (None, id):
        raise BadInput("invalid_request", "`identity` and `identity_id` name two people. Send one.")
    return id


PersonId = Annotated[str | None, Depends(_person)]
"""The id of the person whom a filter names."""
