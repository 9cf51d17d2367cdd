"""The audit trail."""

from functools import partial
from typing import Unpack

from dprime_client.calls import Caller, call
from dprime_client.contract.common import Page
from dprime_client.contract.events import Event, EventKind
from dprime_client.contract.sightings import Ruling
from dprime_client.downloads import Writable, save
from dprime_client.listing import Listing
from dprime_client.reading import read
from dprime_client.routes.filters import CapturedPeriod, LogFilters, StreamFilters
from dprime_client.session import Request
from dprime_client.stream import SILENCE, Stream
from dprime_client.wires import W
from dprime_client.writing import id_segment


class EventFilters(LogFilters, CapturedPeriod, total=False):
    kind: EventKind | None


class Events(Caller[W]):
    def list(self, **filters: Unpack[EventFilters]) -> Listing[W, Event]:
        """Newest first."""
        return Listing(self._session, Page[Event], "/events", filters, "-sequence")

    def stream(
        self,
        *,
        after: int | None = None,
        silence: float = SILENCE,
        **filters: Unpack[StreamFilters],
    ) -> Stream[W, Event]:
        """Decisions, from now on or `after` a sequence number."""
        return Stream(
            self._session, partial(read, Event), "/events/stream", filters, after, silence
        )

    @call
    async def get(self, id: str) -> Event:
        return await self._session.get(Event, f"/events/{id_segment(id)}")

    @call
    async def deny(self, id: str) -> Ruling:
        """Say "not this person" of a sighting that was admitted, or that awaits review."""
        request = Request("POST", f"/events/{id_segment(id)}/deny", repeatable=False)
        return await self._session.ask(Ruling, request)

    @call
    async def export(self, file: Writable, **filters: Unpack[EventFilters]) -> None:
        """Write CSV to a binary file, oldest first. After `Unreachable`, it is incomplete."""
        await save(self._session, "text/csv", Request("GET", "/events/export", filters), file)
