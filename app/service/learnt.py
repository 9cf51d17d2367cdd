"""What enrichment has admitted: listing it, and taking it back."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from app.replica.async_database import AsyncDatabase
from app.replica.writer import Writer
from app.service.browse import shown_exemplars
from app.store import crops, events, exemplars, identities, learnt
from app.store.learnt import LearntFilter
from app.store.log import Write
from app.store.records import EventRecord
from dprime_client.contract.common import Page
from dprime_client.contract.events import UndoDetails
from dprime_client.contract.sightings import Admitted, Undone
from models.errors import BadInput, Conflict


@dataclass
class Learnt:
    database: AsyncDatabase
    writer: Writer

    async def page(self, wanted: LearntFilter, limit: int, offset: int) -> Page[Admitted]:
        def read(connection: Connection) -> Page[Admitted]:
            found, total = learnt.page(connection, wanted, limit, offset)
            labels = identities.labels(connection, {each.identity_id for each in found})
            items = [
                Admitted(**vars(exemplar), **labels[exemplar.identity_id]._asdict())
                for exemplar in shown_exemplars(connection, found)
            ]
            return Page[Admitted](items=items, total=total)

        return await self.database.read(read)

    async def undo(self, key_id: str, wanted: LearntFilter, at_most: int | None) -> Undone:
        if wanted == LearntFilter():
            raise BadInput(
                "no_filter", "Say which admissions to undo, with `identity`, `since` or `until`."
            )

        def undo(write: Write) -> list[str]:
            ids = learnt.ids(write.connection, wanted)
            if at_most is not None and len(ids) > at_most:
                fault = f"These filters now list {len(ids)} admissions, not {at_most}"
                raise Conflict("more_than_counted", f"{fault}. None was removed. List them again.")
            exemplars.remove(write, ids)
            crops.undo_admissions(write, wanted)
            period = asdict(wanted)
            id = period.pop("identity_id")
            details = UndoDetails(removed=len(ids), **period)
            event = EventRecord(kind="undo", key_id=key_id, identity_id=id, details=details)
            events.record(write, event)
            return ids

        return Undone(removed=await self.writer.delete(undo))
