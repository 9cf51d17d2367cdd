"""A period by the camera's clock, for the lists whose `since` and `until` are by the service's."""

from typing import Annotated

from fastapi import Query

from app.api.fields import Moment

_OR_ELSE = "Where no `captured_at` was sent, the time of the record stands in."

CapturedSince = Annotated[Moment | None, Query(description=f"Seen from this time on. {_OR_ELSE}")]
CapturedUntil = Annotated[Moment | None, Query(description=f"Seen before this time. {_OR_ELSE}")]
