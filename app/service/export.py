"""All that is held on one person, read in parts, since it can be far larger than memory."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.mirror import Mirror
from app.replica.writer import Writer
from app.service.browse import shown_exemplars, waiting_reviews
from app.store import crops, events, exemplars, held, identities, pictures, reviews, visits
from app.store.exemplars import Owned
from app.store.records import EventRecord, HeldRecord
from dprime_client.contract.events import ExemplarDetails
from dprime_client.contract.people import PersonExport
from dprime_client.contract.sightings import Crop, Denial, ExportedExemplar, Held
from workers.pipeline.kinds import is_clip

Parts = AsyncIterator[Sequence[BaseModel]]
ReadPart = Callable[[Connection, str, Any], tuple[Sequence[BaseModel], Any]]
"""From a person's id and a cursor, to some items and the next cursor. None starts and ends it."""


@dataclass
class Exporter:
    database: AsyncDatabase
    mirror: Mirror
    writer: Writer

    async def export(self, key_id: str, id: str) -> tuple[PersonExport, dict[str, Parts]]:
        """The export with its long lists left empty, and the parts of each of those, by field.

        Sightings that may be someone else's are listed without their vectors or pictures.
        """
        profile = await asyncio.to_thread(self.mirror.gallery.profile, id)

        def read(connection: Connection) -> tuple[PersonExport, list[str]]:
            export = PersonExport(
                **vars(identities.require(connection, id)),
                profile=profile,
                reviews=waiting_reviews(connection, id, None, 0).items,
                held=[_listed(each) for each in held.of_identity(connection, id)],
                denials=[Denial(**vars(each)) for each in reviews.every_denial(connection, id)],
                exemplars=[],
                events=[],
                visits=[],
            )
            return export, [each.id for each in exemplars.of_identity(connection, id)]

        export, exemplar_ids = await self.database.read(read)
        event = EventRecord(kind="export", key_id=key_id, identity_id=id)
        await self.writer.record(event)
        own = await self.database.read(events.get, event.id)
        return export, {
            "exemplars": self._parts(id, _first_exemplar, exemplar_ids),
            "events": self._parts(id, events.of_person, own and own.sequence),
            "visits": self._parts(id, visits.of_person, None),
            "crops": self._parts(id, _crops, None),
        }

    async def photo(self, key_id: str, exemplar: Owned) -> bytes | None:
        """The file that it was made from, if that was kept and is one photo of them."""
        source = await self.database.read(pictures.source, exemplar.id)
        if source is None or source.box or len(source.frames) != 1:
            return None
        if await asyncio.to_thread(is_clip, source):
            return None
        details = ExemplarDetails(exemplar_id=exemplar.id)
        await self.writer.record(
            EventRecord(
                kind="export", key_id=key_id, identity_id=exemplar.identity_id, details=details
            )
        )
        return source.frames[0]

    async def _parts(self, id: str, read_part: ReadPart, cursor: Any) -> Parts:
        def read(connection: Connection) -> tuple[Sequence[BaseModel], Any]:
            identities.require(connection, id)  # An erasure ends their export.
            return read_part(connection, id, cursor)

        while True:
            items, cursor = await self.database.read(read)
            yield items
            if cursor is None:
                return


def _first_exemplar(
    connection: Connection, _: str, ids: list[str]
) -> tuple[list[ExportedExemplar], list[str] | None]:
    """One at a time, since its source may be a clip."""
    rest = ids[1:] or None
    if not ids or (record := exemplars.get(connection, ids[0])) is None:
        return [], rest
    thumbnail = pictures.thumbnail(connection, record.id, time.time())
    source = pictures.source(connection, record.id)
    exported = ExportedExemplar(
        **vars(shown_exemplars(connection, [record])[0]),
        embeddings={name: vector.tolist() for name, vector in record.vectors.items()},
        thumbnail=thumbnail and _base64(thumbnail),
        frames=[_base64(file) for file in source.frames] if source else [],
        silhouettes=[_base64(file) for file in source.silhouettes] if source else [],
    )
    return [exported], rest


def _crops(connection: Connection, id: str, _: None) -> tuple[list[Crop], None]:
    return [
        Crop(**vars(crop) | {"jpeg": None if crop.source == "waiting" else _base64(crop.jpeg)})
        for crop in crops.of_identity(connection, id)
    ], None


def _listed(sighting: HeldRecord) -> Held:
    channels, has_thumbnail = sorted(sighting.vectors), sighting.thumbnail is not None
    return Held(**vars(sighting), channels=channels, has_thumbnail=has_thumbnail)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
