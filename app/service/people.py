"""Looking after enrolled people: edit, merge and erase."""

from dataclasses import dataclass, replace
from typing import Any

from app.replica.writer import Writer
from app.store import events, exemplars, identities
from app.store.log import Write
from app.store.records import EventRecord
from dprime_client.contract.events import (
    Details,
    EditDetails,
    EventKind,
    ExemplarDetails,
    MergeDetails,
)
from models.errors import BadInput, Conflict, NotFound


@dataclass
class People:
    writer: Writer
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
            _record(write, "edit", key_id, id, EditDetails(fields=sorted(facts)))

        await self.writer.change(change)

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
            _record(write, "merge", key_id, id, MergeDetails(other_id=other_id))

        await self.writer.delete(change)

    async def erase(self, key_id: str, id: str) -> None:
        """On return, nothing of the person is in this replica's memory or in SQLite's files."""

        def change(write: Write) -> None:
            identities.erase(write, identities.require(write.connection, id).id)
            _record(write, "erase", key_id, id, Details())

        await self.writer.delete(change)

    async def remove_exemplar(self, key_id: str, id: str) -> None:
        def change(write: Write) -> None:
            exemplar = exemplars.get(write.connection, id)
            if exemplar is None:
                raise NotFound("exemplar")
            exemplars.remove(write, [id])
            details = ExemplarDetails(exemplar_id=id)
            _record(write, "remove_exemplar", key_id, exemplar.identity_id, details)

        await self.writer.delete(change)


def _record(write: Write, kind: EventKind, key_id: str, id: str, details: Details) -> None:
    events.record(write, EventRecord(kind=kind, key_id=key_id, identity_id=id, details=details))
