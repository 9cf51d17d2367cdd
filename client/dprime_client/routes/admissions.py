"""What the gallery has learnt by itself."""

from typing import Unpack

from dprime_client.calls import Caller, call
from dprime_client.contract.common import Page
from dprime_client.contract.sightings import Admitted, Undone
from dprime_client.listing import Listing
from dprime_client.routes.filters import CapturedPeriod, Period, Whose
from dprime_client.session import Request
from dprime_client.wires import W


class AdmissionFilters(Whose, Period, CapturedPeriod, total=False):
    pass


class Admissions(Caller[W]):
    def list(self, **filters: Unpack[AdmissionFilters]) -> Listing[W, Admitted]:
        """Newest first."""
        return Listing(self._session, Page[Admitted], "/admissions", filters, "-created_at")

    @call
    async def undo(
        self, *, at_most: int | None = None, **filters: Unpack[AdmissionFilters]
    ) -> Undone:
        """Remove those that the same filters list. At least one is needed.

        If they list more than `at_most`, the service refuses and removes none.
        """
        query = {**filters, "at_most": at_most}
        request = Request("DELETE", "/admissions", query, repeatable=False)
        return await self._session.ask(Undone, request)
