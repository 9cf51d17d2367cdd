"""Enrolled people, and their exemplars."""

from dataclasses import dataclass
from typing import Unpack

from dprime_client.calls import Caller, call
from dprime_client.contract.common import Page
from dprime_client.contract.enrolment import Enrolled
from dprime_client.contract.people import Identity, ListedPerson, Person, PersonExport
from dprime_client.errors import NotFound
from dprime_client.listing import Listing
from dprime_client.samples import Facts, SampleOptions, Samples, load_each, samples_body
from dprime_client.session import Request
from dprime_client.wires import W
from dprime_client.writing import given, id_segment


@dataclass(frozen=True)
class ById:
    """A person by the service's id. Plain text is always your own key for them, the `identity`."""

    id: str


class Changes(Facts, total=False):
    identity: str


class Identities(Caller[W]):
    def list(
        self, q: str | None = None, *, identity: str | None = None, cautions: bool | None = None
    ) -> Listing[W, ListedPerson]:
        """In order of `identity`. `q` is part of a name or an identity."""
        filters = {"q": q, "identity": identity, "cautions": cautions}
        return Listing(self._session, Page[ListedPerson], "/identities", filters, "identity")

    @call
    async def get(self, person: str | ById) -> Identity:
        """With their exemplars and profile."""
        return await self._session.get(Identity, await self._path(person))

    @call
    async def add_samples(
        self, person: str | ById, samples: Samples, **options: Unpack[SampleOptions]
    ) -> Enrolled:
        """Unlike `enroll`, it creates nobody and changes no details."""
        path = f"{await self._path(person)}/exemplars"
        body = await self._session.wire.aside(lambda: samples_body({}, load_each(samples, options)))
        return await self._session.ask(Enrolled, Request("POST", path, body=body))

    @call
    async def edit(
        self, person: str | ById, *, was: Changes | None = None, **changes: Unpack[Changes]
    ) -> Identity:
        """Change the fields that are given. None clears one.

        `was` has values as you last read them. If one has changed since, it raises `Conflict`.
        """
        if changes.get("metadata", {}) is None:
            changes["metadata"] = {}
        request = Request("PATCH", await self._path(person), body=given({"was": was}) | changes)
        return await self._session.ask(Identity, request)

    @call
    async def erase(self, person: str | ById) -> None:
        """Their details, vectors, pictures, reviews, verdicts and visits."""
        await self._session.erase(await self._path(person))

    @call
    async def preview_merge(self, person: str | ById, *, duplicate: str | ById) -> Person:
        """The details that `merge` would leave them with."""
        path = f"{await self._path(person)}/merge"
        return await self._session.get(Person, path, other_id=await self._id(duplicate))

    @call
    async def merge(
        self, person: str | ById, *, duplicate: str | ById, expected: Changes | None = None
    ) -> Identity:
        """Move the duplicate's records to `person`, and erase it.

        It raises `Conflict` instead, if their details would then differ from `expected`.
        """
        path = f"{await self._path(person)}/merge"
        body = given({"other_id": await self._id(duplicate), "expected": expected})
        return await self._session.ask(Identity, Request("POST", path, body=body, repeatable=False))

    @call
    async def export(self, person: str | ById) -> PersonExport:
        """Everything that is held on them, vectors and pictures included."""
        return await self._session.get(PersonExport, f"{await self._path(person)}/export")

    async def _path(self, person: str | ById) -> str:
        return f"/identities/{id_segment(await self._id(person))}"

    async def _id(self, person: str | ById) -> str:
        if isinstance(person, ById):
            return person.id
        if not isinstance(person, str):  # A rejection's None would be no filter: anyone at all.
            raise TypeError(f"Expected an identity or ById, got {type(person).__name__}.")
        page = await self._session.get(Page[ListedPerson], "/identities", identity=person)
        if not page.items:
            raise NotFound("identity_not_found", "Nobody is enrolled under this identity.", 404)
        return page.items[0].id


class Exemplars(Caller[W]):
    @call
    async def remove(self, id: str) -> None:
        """The person stays, even if it was their last."""
        await self._session.erase(f"/exemplars/{id_segment(id)}")

    @call
    async def thumbnail(self, id: str) -> bytes:
        """A JPEG."""
        request = Request("GET", f"/exemplars/{id_segment(id)}/thumbnail")
        return (await self._session.fetch("image/", request)).content
