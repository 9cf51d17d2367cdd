"""What an operator can read about people and the review queue."""

import asyncio
import time
from dataclasses import dataclass

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.mirror import Mirror
from app.service import remarks
from app.store import exemplars, identities, pictures, reviews
from app.store.exemplars import Owned
from app.store.records import ExemplarRecord
from dprime_client.contract.common import Page
from dprime_client.contract.enrolment import Caution
from dprime_client.contract.people import Identity, ListedPerson, Person
from dprime_client.contract.sightings import Exemplar, Review
from models.errors import NotFound


@dataclass
class Browser:
    database: AsyncDatabase
    mirror: Mirror

    async def people(
        self, search: str | None, identity: str | None, cautions: bool, limit: int, offset: int
    ) -> Page[ListedPerson]:
        def read(connection: Connection) -> Page[ListedPerson]:
            people, total = identities.page(
                connection, search=search, identity=identity, limit=limit, offset=offset
            )
            ids = [person.id for person in people]
            counts = exemplars.counts(connection, ids)
            thumbnails = pictures.with_thumbnails(connection, ids, time.time())
            first = {id: next(iter(own), None) for id, own in thumbnails.items()}
            items = [
                ListedPerson(**vars(p), counts=counts[p.id], thumbnail_id=first[p.id])
                for p in people
            ]
            return Page[ListedPerson](items=items, total=total)

        page = await self.database.read(read)
        for person in page.items if cautions else ():
            person.cautions = await asyncio.to_thread(self._cautions, person.id)
        return page

    async def person(self, id: str) -> Identity:
        profile = await asyncio.to_thread(self.mirror.gallery.profile, id)
        cautions = await asyncio.to_thread(self._cautions, id)

        def read(connection: Connection) -> Identity:
            person = identities.require(connection, id)
            owned = shown_exemplars(connection, exemplars.of_identity(connection, id))
            pictured = pictures.with_thumbnails(connection, [id], time.time())[id]
            return Identity(
                **vars(person),
                thumbnail_id=next(iter(pictured), None),
                exemplars=owned,
                profile=profile,
                cautions=cautions,
            )

        return await self.database.read(read)

    async def id_of(self, identity: str) -> str:
        person = await self.database.read(identities.find, identity)
        if person is None:
            raise NotFound("identity", "Nobody is enrolled under it. GET /identities lists them.")
        return person.id

    async def everyone(self) -> list[Person]:
        return await self.database.read(
            lambda connection: [Person(**vars(each)) for each in identities.every(connection)]
        )

    async def every_identity(self) -> list[str]:
        labels = await self.database.read(identities.labels)
        return sorted(label.identity for label in labels.values())

    async def trusted_exemplars(
        self, identity: str | None, limit: int, offset: int
    ) -> tuple[list[Owned], int]:
        """Everyone's, or those of an identity in any case, and their total."""

        def read(connection: Connection) -> tuple[list[Owned], int]:
            if identity is None:
                return exemplars.trusted(connection, None, limit, offset)
            person = identities.find_in_any_case(connection, identity)
            return exemplars.trusted(connection, person.id, limit, offset) if person else ([], 0)

        return await self.database.read(read)

    async def owner_of(self, exemplar_id: str) -> Owned:
        if (exemplar := await self.database.read(exemplars.owned, exemplar_id)) is None:
            raise NotFound("exemplar")
        return exemplar

    async def reviews(self, id: str | None, limit: int, offset: int) -> Page[Review]:
        return await self.database.read(waiting_reviews, id, limit, offset)

    async def exemplar_thumbnail(self, id: str) -> bytes:
        return _require_thumbnail(await self.database.read(pictures.thumbnail, id, time.time()))

    async def review_thumbnail(self, id: str) -> bytes:
        review = await self.database.read(reviews.get, id, time.time())
        return _require_thumbnail(review.thumbnail if review else None)

    def _cautions(self, id: str) -> list[Caution]:
        found = self.mirror.gallery.identity_cautions(id)
        return [remarks.describe(caution, self.mirror.labels) for caution in found]


def _require_thumbnail(jpeg: bytes | None) -> bytes:
    if jpeg is None:
        raise NotFound("thumbnail", "Thumbnails expire, and samples sent as embeddings have none.")
    return jpeg


def shown_exemplars(connection: Connection, found: list[ExemplarRecord]) -> list[Exemplar]:
    owners = list({exemplar.identity_id for exemplar in found})
    thumbnails = pictures.with_thumbnails(connection, owners, time.time())
    return [
        Exemplar(
            **vars(exemplar),
            channels=sorted(exemplar.vectors),
            has_thumbnail=exemplar.id in thumbnails[exemplar.identity_id],
            has_source=pictures.has_source(connection, exemplar.id),
        )
        for exemplar in found
    ]


def waiting_reviews(
    connection: Connection, id: str | None, limit: int | None, skip: int
) -> Page[Review]:
    now = time.time()
    found = reviews.waiting(connection, now, id, limit, skip)
    labels = identities.labels(connection, {review.identity_id for review in found})
    items = [
        Review(
            **vars(review),
            **labels[review.identity_id]._asdict(),
            channels=sorted(review.vectors),
            has_thumbnail=review.thumbnail is not None,
        )
        for review in found
    ]
    return Page[Review](items=items, total=reviews.count(connection, now, id))
