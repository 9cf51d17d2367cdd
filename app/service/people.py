"""Looking after enrolled people: edit, merge and erase."""

from dataclasses import dataclass, replace
from typing import Any

from app.replica.event_buffer import EventBuffer
from app.replica.writer import Writer
from app.store import exemplars, identities
from app.store.log import Write
from app.store.records import EventRecord
from dprime_client.contract.events import EditDetails, ExemplarDetails, MergeDetails
from models.errors import BadInput, Conflict, NotFound


@dataclass
class People:
    writer: Writer
    events: EventBuffer
    max_admitted: int

    async def edit(self, key_id: str, id: str, facts: dict[str, Any]) -> None:
        def change(write: Write) -> None:
            person = replace(identities.require(write.connection, id), **facts)
            holder = identities.find(write.connection, person.identity)
            if holder is not None and holder.id != id:
                raise Conflict(
                    "identity_taken",
                    "Another person has this `identity`. Choose another, or merge the two.",
                    other_id=holder.id,
                )
            identities.update(write, person)

        await self.writer.change(change)
        details = EditDetails(fields=sorted(facts))
        event = EventRecord(kind="edit", key_id=key_id, identity_id=id, details=details)
        await self.writer.record(event)

    async def merge(self, key_id: str, id: str, other_id: str) -> None:
        """Fold `other_id` into `id`, whose details win. The earlier expiry holds for both."""
        if id == other_id:
            raise BadInput("same_identity", "A person cannot be merged with themselves.")

        def change(write: Write) -> None:
            kept, other = (identities.require(write.connection, each) for each in (id, other_id))
            expiries = [p.expires_at for p in (kept, other) if p.expires_at is not None]
            merged = replace(
                kept,
                name=kept.name or other.name,
                metadata=other.metadata | kept.metadata,
                consent=kept.consent or other.consent,
                expires_at=min(expiries, default=None),
            )
            identities.update(write, merged)
            identities.merge(write, id, other_id)
            exemplars.evict(write, id, keep=self.max_admitted)

        await self.events.flush()  # so that the other's latest events move too
        await self.writer.change(change)
        details = MergeDetails(other_id=other_id)
        event = EventRecord(kind="merge", key_id=key_id, identity_id=id, details=details)
        await self.writer.record_deletion(event)

    async def erase(self, key_id: str, id: str) -> None:
        """On return, nothing of the person is in this replica's memory or in SQLite's files."""

        def change(write: Write) -> None:
            identities.erase(write, identities.require(write.connection, id).id)

        await self.writer.change(change)
        await self.writer.record_deletion(EventRecord(kind="erase", key_id=key_id, identity_id=id))

    async def remove_exemplar(self, key_id: str, id: str) -> None:
        def change(write: Write) -> str:
            exemplar = exemplars.get(write.connection, id)
            if exemplar is None:
                raise NotFound("exemplar")
            exemplars.remove(write, [id])
            return exemplar.identity_id

        owner, details = await self.writer.change(change), ExemplarDetails(exemplar_id=id)
        await self.writer.record_deletion(
            EventRecord(kind="remove_exemplar", key_id=key_id, identity_id=owner, details=details)
        )
