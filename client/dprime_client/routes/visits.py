"""Visits, and their messages."""

from collections.abc import Sequence
from typing import Unpack, get_args

from pydantic import BaseModel

from dprime_client.calls import call
from dprime_client.contract.common import Page, Verdict
from dprime_client.contract.visits import ListedVisit, MessageType, VisitCount, VisitMessage
from dprime_client.errors import UnexpectedReply
from dprime_client.listing import Listing
from dprime_client.reading import read
from dprime_client.routes.enrichment import Judged
from dprime_client.routes.filters import LogFilters, StreamFilters
from dprime_client.session import Request
from dprime_client.stream import SILENCE, Stream
from dprime_client.wires import W
from dprime_client.writing import id_segment


class VisitFilters(LogFilters, total=False):
    verdict: Verdict | None
    q: str | None
    latest: bool | None


class Visits(Judged[W]):
    _verdict_path = "/visits/{}/verdict"

    def list(self, **filters: Unpack[VisitFilters]) -> Listing[W, ListedVisit]:
        """Newest first. The order and the period are by `started_at`."""
        return Listing(self._session, Page[ListedVisit], "/visits", filters, "-started_at")

    def stream(
        self,
        *,
        after: int | None = None,
        silence: float = SILENCE,
        **filters: Unpack[StreamFilters],
    ) -> Stream[W, VisitMessage]:
        """Messages, from now on or `after` a sequence number. Check each one's `type`."""
        return Stream(self._session, _message, "/visits/stream", filters, after, silence)

    @call
    async def get(self, id: str) -> ListedVisit:
        return await self._session.get(ListedVisit, f"/visits/{id_segment(id)}")

    @call
    async def counts(
        self, *, step: int | None = None, **filters: Unpack[VisitFilters]
    ) -> Sequence[VisitCount]:
        """For each `step` of seconds from `since` to `until`. By default it is an hour."""
        page = await self._session.get(Page[VisitCount], "/visits/counts", step=step, **filters)
        return page.items

    @call
    async def thumbnail(self, id: str) -> bytes:
        """A JPEG of the look that named its person."""
        request = Request("GET", f"/visits/{id_segment(id)}/thumbnail")
        return (await self._session.fetch("image/", request)).content


class _AnyMessage(BaseModel):
    type: str


def _message(content: bytes) -> VisitMessage | None:
    """A later service may have a type of message that is not about a visit."""
    try:
        return read(VisitMessage, content)
    except UnexpectedReply:
        if read(_AnyMessage, content).type in get_args(MessageType):
            raise
        return None
