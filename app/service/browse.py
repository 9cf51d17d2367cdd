"""What an operator can read about people, admissions and the review queue."""

import asyncio
import base64
import time
from dataclasses import dataclass

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.event_buffer import EventBuffer
from app.replica.mirror import Mirror
from app.replica.writer import Writer
from app.service import remarks
from app.store import events, exemplars, identities, pictures, reviews, visits
from app.store.events import EventFilter
from app.store.records import EventRecord, ExemplarRecord
from app.store.visits import VisitFilter
from dprime_client.contract.common import Page
from dprime_client.contract.enrolment import Caution
from dprime_client.contract.people import Identity, ListedPerson, PersonExport
from dprime_client.contract.sightings import Admitted, Denial, Exemplar, ExportedExemplar, Review
from models.errors import NotFound


@dataclass
class Browser:
    database: AsyncDatabase
    mirror: Mirror
    writer: Writer
    events: EventBuffer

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
            owned = _exemplars(connection, exemplars.of_identity(connection, id))
            return Identity(**vars(person), exemplars=owned, profile=profile, cautions=cautions)

        return await self.database.read(read)

    async def export(self, key_id: str, id: str) -> PersonExport:
        """All that is held on one person.

        Reviews and denials are listed without vectors or pictures, which may be someone else's.
        """
        profile = await asyncio.to_thread(self.mirror.gallery.profile, id)

        def read(connection: Connection) -> PersonExport:
            return PersonExport(
                **vars(identities.require(connection, id)),
                exemplars=_exported(connection, exemplars.of_identity(connection, id)),
                profile=profile,
                reviews=_reviews(connection, id, None, 0).items,
                denials=[Denial(**vars(each)) for each in reviews.every_denial(connection, id)],
                events=events.page(connection, EventFilter(identity_id=id), None, 0)[0],
                visits=visits.page(connection, VisitFilter(identity_id=id), None, 0)[0],
            )

        await self.events.flush()
        export = await self.database.read(read)
        await self.writer.record(EventRecord(kind="export", key_id=key_id, identity_id=id))
        return export

    async def admissions(
        self, id: str | None, since: float | None, until: float | None, limit: int, offset: int
    ) -> Page[Admitted]:
        def read(connection: Connection) -> Page[Admitted]:
            wanted = exemplars.admissions(id, since, until)
            found, total = exemplars.page(connection, wanted, limit, offset)
            labels = identities.labels(connection, {each.identity_id for each in found})
            items = [
                Admitted(**vars(exemplar), **labels[exemplar.identity_id]._asdict())
                for exemplar in _exemplars(connection, found)
            ]
            return Page[Admitted](items=items, total=total)

        return await self.database.read(read)

    async def reviews(self, id: str | None, limit: int, offset: int) -> Page[Review]:
        return await self.database.read(_reviews, id, limit, offset)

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


def _exemplars(connection: Connection, found: list[ExemplarRecord]) -> list[Exemplar]:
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


def _exported(connection: Connection, found: list[ExemplarRecord]) -> list[ExportedExemplar]:
    exported = []
    for record, exemplar in zip(found, _exemplars(connection, found), strict=True):
        thumbnail = pictures.thumbnail(connection, record.id, time.time())
        source = pictures.source(connection, record.id)
        whole = ExportedExemplar(
            **vars(exemplar),
            embeddings={name: vector.tolist() for name, vector in record.vectors.items()},
            thumbnail=thumbnail and _base64(thumbnail),
            frames=[_base64(file) for file in source.frames] if source else [],
            silhouettes=[_base64(file) for file in source.silhouettes] if source else [],
        )
        exported.append(whole)
    return exported


def _reviews(connection: Connection, id: str | None, limit: int | None, skip: int) -> Page[Review]:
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


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
