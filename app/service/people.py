"""Looking after enrolled people: edit, merge and erase.

A use case that takes an identity instead of an id finds it in any case, under the write lock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from app.replica.writer import Writer
from app.service import remarks
from app.store import crops, events, exemplars, identities, rows
from app.store.exemplars import Owned
from app.store.log import Write
from app.store.records import EventRecord, IdentityRecord
from dprime_client.contract.events import (
    Details,
    EditDetails,
    EnrollDetails,
    EventKind,
    ExemplarDetails,
    MergeDetails,
)
from dprime_client.contract.people import Person
from models.errors import BadInput, Conflict, NotFound

GROUP = 100
"""People who are erased in one transaction, so that other writers do not wait long."""


@dataclass(frozen=True)
class Erased:
    identities: list[str]
    trusted_exemplars: int


@dataclass
class People:
    writer: Writer
    max_admitted: int
    max_crops: int

    async def create(self, key_id: str, identity: str) -> None:
        """Somebody who has no samples yet."""

        def change(write: Write) -> None:
            if holder := identities.find_in_any_case(write.connection, identity):
                raise remarks.taken(holder.id)
            identities.add(write, person := IdentityRecord(identity=identity))
            _record(write, "enroll", key_id, person.id, EnrollDetails(exemplars=[], created=True))

        await self.writer.change(change)

    async def edit(
        self, key_id: str, id: str, facts: dict[str, Any], was: Mapping[str, Any]
    ) -> None:
        """`was` has the values that the editor saw, of the fields that must not have changed."""

        def change(write: Write) -> None:
            person = identities.require(write.connection, id)
            # Nothing is lost where a field already has its new value, as after a lost reply.
            done = {name for name, value in facts.items() if getattr(person, name) == value}
            _require_as_read(person, {name: was[name] for name in was.keys() - done})
            _edit(write, key_id, id, facts)

        await self.writer.change(change)

    async def rename(self, key_id: str, identity: str, new: str) -> bool:
        """Merge them into whoever has the `new` identity already. False if nothing changes."""

        def change(write: Write) -> bool:
            person = identities.find_in_any_case(write.connection, identity)
            if person is None:
                raise NotFound("identity")
            holder = identities.find_in_any_case(write.connection, new)
            if holder is not None and holder.id != person.id:
                self._merge(
                    write, key_id, _merged(write.connection, holder.id, person.id), person.id
                )
            elif new != person.identity:
                _edit(write, key_id, person.id, {"identity": new})
            return new != person.identity

        return await self.writer.delete(change)

    async def preview_merge(self, id: str, other_id: str) -> Person:
        return Person(**vars(await self.writer.database.read(_merged, id, other_id)))

    async def merge(self, key_id: str, id: str, other_id: str, expected: Mapping[str, Any]) -> None:
        """Fold `other_id` into `id`, provided that it gives the `expected` details."""

        def change(write: Write) -> None:
            merged = _merged(write.connection, id, other_id)
            _require_as_read(merged, expected)
            self._merge(write, key_id, merged, other_id)

        await self.writer.delete(change)

    async def erase(self, key_id: str, id: str) -> None:
        """On return, nothing of the person is in this replica's memory or in SQLite's files."""

        def change(write: Write) -> None:
            _erase(write, key_id, [identities.require(write.connection, id).id])

        await self.writer.delete(change)

    async def erase_identity(self, key_id: str, identity: str) -> Erased:
        """It is no error if nobody has it."""

        def change(write: Write) -> Erased:
            person = identities.find_in_any_case(write.connection, identity)
            return _erase(write, key_id, [person.id] if person else [])

        return await self.writer.delete(change)

    async def erase_everyone(self, key_id: str) -> Erased:
        """Those who are enrolled when it begins. After an error, some may be left."""
        groups = [
            await self.writer.delete(partial(_erase, key_id=key_id, ids=ids))
            for ids in rows.chunks(await self.writer.database.read(identities.labels), GROUP)
        ]
        return Erased(
            [identity for group in groups for identity in group.identities],
            sum(group.trusted_exemplars for group in groups),
        )

    async def remove_exemplar(self, key_id: str, id: str) -> Owned:
        if not (removed := await self.remove_exemplars(key_id, [id])):
            raise NotFound("exemplar")
        return removed[0]

    async def remove_exemplars(self, key_id: str, ids: Sequence[str]) -> list[Owned]:
        """Those that do not exist are passed over."""

        def change(write: Write) -> list[Owned]:
            found = (exemplars.owned(write.connection, id) for id in dict.fromkeys(ids))
            removed = [exemplar for exemplar in found if exemplar is not None]
            crops.remove_with(write, ids)
            exemplars.remove(write, [exemplar.id for exemplar in removed])
            for exemplar in removed:
                details = ExemplarDetails(exemplar_id=exemplar.id)
                _record(write, "remove_exemplar", key_id, exemplar.identity_id, details)
            return removed

        return await self.writer.delete(change)

    def _merge(self, write: Write, key_id: str, merged: IdentityRecord, other_id: str) -> None:
        identities.update(write, merged)
        identities.merge(write, merged.id, other_id)
        exemplars.evict(write, merged.id, keep=self.max_admitted)
        crops.thin(write.connection, merged.id, keep=self.max_crops)
        _record(write, "merge", key_id, merged.id, MergeDetails(other_id=other_id))


def _merged(connection: Connection, id: str, other_id: str) -> IdentityRecord:
    """The details of `id` win. Both consent notes are kept, and the earlier expiry holds."""
    if id == other_id:
        raise BadInput("same_identity", "A person cannot be merged with themselves.")
    kept, other = both = [identities.require(connection, each) for each in (id, other_id)]
    notes = dict.fromkeys(person.consent for person in both if person.consent)
    expiries = [person.expires_at for person in both if person.expires_at is not None]
    return replace(
        kept,
        name=kept.name or other.name,
        metadata=other.metadata | kept.metadata,
        consent="\n\n".join(notes) or None,
        expires_at=min(expiries, default=None),
    )


def _require_as_read(person: IdentityRecord, read: Mapping[str, Any]) -> None:
    if changed := sorted(name for name, value in read.items() if getattr(person, name) != value):
        raise Conflict(
            "changed_meanwhile",
            f"Somebody has changed {', '.join(changed)} since you read it. Nothing was done.",
            fields=changed,
        )


def _edit(write: Write, key_id: str, id: str, facts: dict[str, Any]) -> None:
    person = replace(identities.require(write.connection, id), **facts)
    holder = identities.find(write.connection, person.identity)
    if holder is not None and holder.id != id:
        raise remarks.taken(holder.id)
    identities.update(write, person)
    _record(write, "edit", key_id, id, EditDetails(fields=sorted(facts)))


def _erase(write: Write, key_id: str, ids: Sequence[str]) -> Erased:
    labels = identities.labels(write.connection, ids)
    counts = exemplars.counts(write.connection, ids).values()
    for id in labels:
        identities.erase(write, id)
        _record(write, "erase", key_id, id, Details())
    return Erased(
        [label.identity for label in labels.values()],
        sum(each["enrolled"] + each["confirmed"] for each in counts),
    )


def _record(write: Write, kind: EventKind, key_id: str, id: str, details: Details) -> None:
    events.record(write, EventRecord(kind=kind, key_id=key_id, identity_id=id, details=details))
