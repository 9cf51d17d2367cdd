"""Verdicts, and the sightings that await one."""

from typing import Unpack

from dprime_client.calls import Caller, call
from dprime_client.contract.common import Page, Verdict
from dprime_client.contract.sightings import Review, Ruling
from dprime_client.listing import Listing
from dprime_client.routes.filters import Whose
from dprime_client.routes.people import ById
from dprime_client.session import Request
from dprime_client.wires import W
from dprime_client.writing import id_segment


class Judged(Caller[W]):
    """Whatever an operator can give a verdict on, by its id."""

    _verdict_path: str

    @call
    async def confirm(self, id: str) -> Ruling:
        """The sighting becomes a trusted exemplar of the person whom it was taken for."""
        return await self._rule(id, "confirm")

    @call
    async def reassign(self, id: str, person: str | ById) -> Ruling:
        """It becomes a trusted exemplar of `person`, and is denied for the other."""
        if isinstance(person, ById):
            return await self._rule(id, "reassign", identity_id=person.id)
        return await self._rule(id, "reassign", identity=person)

    @call
    async def deny(self, id: str) -> Ruling:
        """It is not the person whom it was taken for."""
        return await self._rule(id, "deny")

    async def _rule(self, id: str, verdict: Verdict, **whose: str) -> Ruling:
        path, body = self._verdict_path.format(id_segment(id)), {"verdict": verdict, **whose}
        return await self._session.ask(Ruling, Request("POST", path, body=body, repeatable=False))


class Verdicts(Caller[W]):
    @call
    async def undo(self, id: str) -> None:
        """`id` is a ruling's, or a visit's `verdict_id`."""
        await self._session.erase(f"/verdicts/{id_segment(id)}")


class Reviews(Judged[W]):
    _verdict_path = "/reviews/{}"

    def list(self, **filters: Unpack[Whose]) -> Listing[W, Review]:
        """Newest first."""
        return Listing(self._session, Page[Review], "/reviews", filters, "-created_at")

    @call
    async def thumbnail(self, id: str) -> bytes:
        """A JPEG."""
        request = Request("GET", f"/reviews/{id_segment(id)}/thumbnail")
        return (await self._session.fetch("image/", request)).content
