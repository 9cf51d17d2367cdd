"""What enrichment has admitted: listing it, and taking it back."""

from dataclasses import dataclass

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.writer import Writer
from app.service.browse import shown_exemplars
from app.store import events, exemplars, identities
from app.store.log import Write
from app.store.records import EventRecord
from dprime_client.contract.common import Page
from dprime_client.contract.events import UndoDetails
from dprime_client.contract.sightings import Admitted, Undone
from models.errors import BadInput


@dataclass
class Learnt:
    database: AsyncDatabase
    writer: Writer

    async def page(
        self, id: str | None, since: float | None, until: float | None, limit: int, offset: int
    ) -> Page[Admitted]:
        def read(connection: Connection) -> Page[Admitted]:
            wanted = exemplars.admissions(id, since, until)
            found, total = exemplars.page(connection, wanted, limit, offset)
            labels = identities.labels(connection, {each.identity_id for each in found})
            items = [
                Admitted(**vars(exemplar), **labels[exemplar.identity_id]._asdict())
                for exemplar in shown_exemplars(connection, found)
            ]
            return Page[Admitted](items=items, total=total)

        return await self.database.read(read)

    async def undo(
        self, key_id: str, id: str | None, since: float | None, until: float | None
    ) -> Undone:
        if id is None and since is None and until is None:
            raise BadInput(
                "no_filter", "Say which admissions to undo, with `identity`, `since` or `until`."
            )

        def undo(write: Write) -> list[str]:
            ids = exemplars.ids_where(write.connection, exemplars.admissions(id, since, until))
            exemplars.remove(write, ids)
            details = UndoDetails(removed=len(ids), since=since, until=until)
            event = EventRecord(kind="undo", key_id=key_id, identity_id=id, details=details)
            events.record(write, event)
            return ids

        return Undone(removed=await self.writer.delete(undo))
