"""The gallery's exemplars in memory: one raw matrix per channel, and who owns each row.

A row is a *slot*, and an identity is a *person* number. Both are reused after a removal.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from app.fusion.samples import Bools, Floats, Ints, People, Samples
from app.gallery.intake import Columns
from app.gallery.types import Exemplar
from models.pool import Channel

Array = TypeVar("Array", bound=NDArray[Any])


def stable_hash(text: str) -> int:
    """The same 63-bit number in every process."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1


def with_room(array: Array, rows: int) -> Array:
    """The array, or a longer copy with room to spare. Pages that stay zero take no memory."""
    if rows <= len(array):
        return array
    longer: Any = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@cache
def _as_text(present: tuple[bool, ...]) -> str:
    return str(list(present))


def _place(id: str, ids: list[str], free: list[int]) -> int:
    if free:
        ids[free[-1]] = id
        return free.pop()
    ids.append(id)
    return len(ids) - 1


@dataclass(frozen=True)
class Snapshot:
    """A copy of some people's exemplars, which can be used outside the gallery's lock."""

    persons: Ints
    slots: Ints
    people: People
    digests: Ints


class Roster:
    def __init__(
        self, channels: Sequence[Channel], max_admitted: int | None = None, capacity: int = 0
    ) -> None:
        self.channels = {channel.name: channel for channel in channels}
        self._dims, self._max_admitted = [channel.dim for channel in channels], max_admitted
        self.samples = Samples.empty(self._dims, capacity)
        self.exemplar_ids: list[str] = []
        self.trusted: Bools = np.zeros(0, bool)
        self.owner: Ints = np.zeros(0, np.int64)
        self.marks: Ints = np.zeros(0, np.int64)
        """By slot: a hash of the exemplar's id, owner and channels. A free slot has 0."""

        self.person_of: dict[str, int] = {}
        self.identity_ids: list[str] = []
        self.slots: list[list[int]] = []
        self.keys: Ints = np.zeros(0, np.int64)
        """By person: a hash of the identity's id."""
        self.versions: Ints = np.zeros(0, np.int64)
        """By person: how often they have changed."""
        self.held: Ints = np.zeros((0, len(channels)), np.int64)
        """By person: their exemplars in each channel."""
        self.holders: Ints = np.zeros(len(channels), np.int64)

        self._slot_of: dict[str, int] = {}
        self._created: Floats = np.zeros(0)
        self._free_slots: list[int] = []
        self._free_persons: list[int] = []

    def __len__(self) -> int:
        return len(self._slot_of)

    def everyone(self) -> Ints:
        return np.fromiter(self.person_of.values(), np.int64)

    def is_new(self, exemplar: Exemplar) -> bool:
        """Whether both it and its person are."""
        return exemplar.identity_id not in self.person_of and exemplar.id not in self._slot_of

    def change(self, added: Sequence[Exemplar], removed: Iterable[str]) -> tuple[Ints, Ints]:
        """Remove, add or replace, and evict. Gives the persons touched and the marks now gone."""
        return self.change_columns(Columns.of(added), removed)

    def change_columns(self, added: Columns, removed: Iterable[str] = ()) -> tuple[Ints, Ints]:
        # Whatever can fail comes first, so that a refusal changes nothing.
        samples, trusted = added.checked(self.channels)
        held = map(_as_text, zip(*samples.present.T.tolist(), strict=True))
        marks = [
            stable_hash(f"{id} {owner} {channels}") | 1
            for id, owner, channels in zip(added.ids, added.identity_ids, held, strict=True)
        ]
        created = np.array(added.created_at, float)
        leaving = {*removed, *added.ids} & self._slot_of.keys()
        old = np.array([self._slot_of[each] for each in leaving], np.int64)

        former, gone = self.owner[old], self._clear(old)
        new = self._fill(added, samples)
        self.marks[new], self._created[new], self.trusted[new] = marks, created, trusted
        if self._max_admitted is not None:
            for person in set(self.owner[new[~trusted]].tolist()):
                gone = np.append(gone, self._evict(person, self._max_admitted))

        touched = np.union1d(former, self.owner[new])
        self.holders -= (self.held[touched] > 0).sum(axis=0)
        self.held[touched] = 0
        slots = self.slots_of(touched)
        np.add.at(self.held, self.owner[slots], self.samples.present[slots])
        self.holders += (self.held[touched] > 0).sum(axis=0)
        self.versions[touched] += 1
        for person in touched.tolist():
            if not self.slots[person]:
                del self.person_of[self.identity_ids[person]]
                self._free_persons.append(person)
        return touched, np.setdiff1d(gone, self.marks[new])

    def snapshot(self, persons: Ints) -> Snapshot:
        """Those of `persons` who have exemplars."""
        counts = self.counts_of(persons)
        persons, slots = persons[counts > 0], self.slots_of(persons)
        people = People(self.samples.take(slots), counts[counts > 0], self.keys[persons])
        digests = np.bitwise_xor.reduceat(self.marks[slots], people.starts)
        return Snapshot(persons, slots, people, digests)

    def bearing(self, marks: Ints) -> Ints:
        """The slots that have any of these marks."""
        return np.flatnonzero(np.isin(self.marks, marks))

    def marked(self, marks: Ints) -> tuple[People, Bools]:
        """The exemplars that still bear these marks, and which of them are trusted."""
        slots = self.bearing(marks)
        # In an order that does not depend on when each arrived, so that replicas agree.
        slots = slots[np.lexsort((self.marks[slots], self.keys[self.owner[slots]]))]
        keys, counts = np.unique(self.keys[self.owner[slots]], return_counts=True)
        return People(self.samples.take(slots), counts, keys), self.trusted[slots]

    def blocks(self, persons: Ints, rows: int = 1024) -> Iterator[Ints]:
        """Split people into runs of about this many exemplars."""
        sizes = np.maximum(self.counts_of(persons), 1)
        ends = np.flatnonzero(np.diff(np.cumsum(sizes) // rows)) + 1
        return iter(np.split(persons, ends) if len(persons) else [])

    def slots_of(self, persons: Ints) -> Ints:
        return np.fromiter(chain.from_iterable(self._slots_by_person(persons)), np.int64)

    def counts_of(self, persons: Ints) -> Ints:
        return np.fromiter(map(len, self._slots_by_person(persons)), np.int64)

    def _slots_by_person(self, persons: Ints) -> Iterator[list[int]]:
        return map(self.slots.__getitem__, persons.tolist())

    def _evict(self, person: int, keep: int) -> Ints:
        """Of admitted exemplars that are equally old, the first to arrive goes first."""
        admitted = np.array([slot for slot in self.slots[person] if not self.trusted[slot]])
        newest_first = admitted[np.argsort(self._created[admitted], kind="stable")[::-1]]
        return self._clear(newest_first[np.arange(len(admitted)) >= keep])

    def _clear(self, slots: Ints) -> Ints:
        """Gives the marks that they had."""
        self.samples.put(slots, Samples.empty(self._dims, len(slots)))
        marks, self.marks[slots] = self.marks[slots], 0
        for slot in slots.tolist():
            del self._slot_of[self.exemplar_ids[slot]]
            self.slots[self.owner[slot]].remove(slot)
            self._free_slots.append(slot)
        return marks

    def _fill(self, added: Columns, samples: Samples) -> Ints:
        slots, owners = [], []
        for id, identity_id in zip(added.ids, added.identity_ids, strict=True):
            slot = self._slot_of[id] = _place(id, self.exemplar_ids, self._free_slots)
            person = self._person(identity_id)
            self.slots[person].append(slot)
            slots.append(slot)
            owners.append(person)

        rows = len(self.exemplar_ids)
        self.samples = self.samples.map(lambda array: with_room(array, rows))
        self.trusted, self.owner = with_room(self.trusted, rows), with_room(self.owner, rows)
        self.marks, self._created = with_room(self.marks, rows), with_room(self._created, rows)
        filled = np.array(slots, np.int64)
        self.samples.put(filled, samples)
        self.owner[filled] = owners
        return filled

    def _person(self, identity_id: str) -> int:
        if identity_id in self.person_of:
            return self.person_of[identity_id]
        person = _place(identity_id, self.identity_ids, self._free_persons)
        if person == len(self.slots):
            self.slots.append([])
            self.keys = with_room(self.keys, person + 1)
            self.held = with_room(self.held, person + 1)
            self.versions = with_room(self.versions, person + 1)
        self.person_of[identity_id] = person
        self.keys[person] = stable_hash(identity_id)
        return person
