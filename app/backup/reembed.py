"""Moving a gallery to another pool.

All the embedding comes first, and changes nothing. One transaction then stores its results.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sqlalchemy import Connection, select

from app.store import channels, crops, events, exemplars, identities, pictures, rows, tables
from app.store.ageing import aged
from app.store.database import Database
from app.store.log import Write
from app.store.records import EventRecord, ExemplarRecord, IdentityRecord
from dprime_client.contract.events import ReembedDetails
from models.errors import BadInput, Conflict, DprimeError, SetupError
from models.heads import slot_of, suits
from models.pool import Channel, Pool
from models.pool_file import EXTERNAL
from models.sample import Sample, Sighting

BATCH = 8

Embed = Callable[[Sequence[Sample]], list[list[Sighting] | DprimeError]]


@dataclass(frozen=True)
class Move:
    """The way from the stored channels to a pool's."""

    stored: dict[str, Channel]
    pool: Pool
    dropped: frozenset[str]

    @classmethod
    def plan(cls, connection: Connection, pool: Pool, dropped: Iterable[str] = ()) -> "Move":
        stored, dropped = channels.by_name(connection), set(dropped)
        heads = {name for name in stored if slot_of(name) in dropped}
        move = cls(stored, pool, frozenset(heads | dropped - set(map(slot_of, heads))))
        if not pool.can_identify:
            advice = " ".join(pool.warnings) or "Add one that is not `supporting`."
            raise SetupError(
                "no_identifying_channel", f"No channel of this pool can identify people. {advice}"
            )
        if wrong := move.dropped - set(move.unused):
            raise BadInput(
                "cannot_drop",
                f"Only a stored channel that the pool lacks can be dropped "
                f"({', '.join(move.unused) or 'there is none'}), not '{min(wrong)}'.",
            )
        return move

    @property
    def added(self) -> list[str]:
        known = set(map(slot_of, self.stored))
        return [c.name for c in self.pool.channels if slot_of(c.name) not in known]

    @property
    def changed(self) -> list[str]:
        """As they are stored."""
        return list(channels.replaced(self.stored, self.pool))

    @property
    def unused(self) -> list[str]:
        slots = {slot_of(channel.name) for channel in self.pool.channels}
        return sorted(name for name in self.stored if slot_of(name) not in slots)

    @property
    def obsolete(self) -> set[str]:
        """Channels whose stored vectors must go."""
        return {*self.changed, *self.dropped}

    @property
    def computed(self) -> set[str]:
        return {c.name for c in self.pool.channels if c.backbone != EXTERNAL}

    @property
    def bodily(self) -> set[str]:
        """The channels with a new model that a kept crop can fill."""
        new = _slots([*self.added, *self.changed])
        bodies = (c.name for c in self.pool.channels if c.shows == "body")
        return {name for name in bodies if slot_of(name) in new} & self.computed

    @property
    def identifying(self) -> set[str]:
        return {c.name for c in self.pool.channels if not c.supporting}


@dataclass(frozen=True)
class Gap:
    """Someone who must be enrolled again."""

    person: IdentityRecord
    can_match: bool
    """Whether another identifying channel still holds them."""
    lacks: list[str]
    reason: str
    """`no_source`, or why their kept pictures gave nothing."""


@dataclass
class Forecast:
    """What a move would do."""

    embedded: int = 0
    """Exemplars that gain vectors from their source."""
    stripped: int = 0
    """Exemplars that lose a channel, and get nothing in its place."""
    removed: int = 0
    """Those of them that have nothing left."""
    non_members: int = 0
    """Non-member samples that lose a channel."""
    gaps: list[Gap] = field(default_factory=list)


class Reembedding:
    """Call `embed`, look at `forecast`, then `commit`."""

    def __init__(self, database: Database, move: Move) -> None:
        self._database, self.move = database, move
        self._obsolete, self._fresh = move.obsolete, dict[str, Sighting]()
        self._channels, self._now = {c.name: c for c in move.pool.channels}, time.time()
        self._wanted: dict[str, set[str]] = {}
        with database.read() as connection:
            self._trusted = _trusted_ids(connection)
            self._sourced = set(connection.scalars(select(tables.sources.c.exemplar_id)))
            cropped = crops.exemplars_with(connection)
            computed, bodily = move.computed, move.bodily
            for exemplar in exemplars.every(connection):
                if exemplar.id in self._sourced or exemplar.id in cropped:
                    possible = computed if exemplar.id in self._sourced else bodily
                    if wanted := self._lacking(exemplar, possible):
                        self._wanted[exemplar.id] = wanted
        self.due = list(self._wanted)

    def embed(self, embed: Embed, advance: Callable[[int], None]) -> None:
        for ids in rows.chunks(self.due, BATCH):
            with self._database.read() as connection:
                samples = {id: s for id in ids if (s := _pixels(connection, id))}
            for id, found in zip(samples, embed(list(samples.values())), strict=True):
                self._fresh[id] = self._only_person(found).only(self._wanted[id])
            advance(len(ids))

    def forecast(self) -> Forecast:
        forecast = Forecast()
        wanted: dict[str, set[str]] = defaultdict(set)
        held: dict[str, set[str]] = defaultdict(set)
        learnt: dict[str, set[str]] = defaultdict(set)
        causes: dict[str, dict[str, str]] = defaultdict(dict)
        # By their place in the pool file, since nobody needs every one of a network's heads.
        changed, added, identifying = map(
            _slots, (self.move.changed, self.move.added, self.move.identifying)
        )
        with self._database.read() as connection:
            for old in exemplars.every(connection):
                new = self._moved(old)
                forecast.embedded += bool(
                    new.vectors.keys() - (old.vectors.keys() - self._obsolete)
                )
                lost = old.vectors.keys() & self._obsolete
                forecast.stripped += bool(_slots(lost) - _slots(new.vectors))
                forecast.removed += self._is_spent(new)
                fresh, owner = self._fresh.get(old.id), old.identity_id
                if old.source == "admitted":  # What their visits' crops give needs no enrolment.
                    learnt[owner] |= _slots(fresh.vectors if fresh else ())
                    continue
                held[owner] |= _slots(new.vectors)
                wanted[owner] |= _slots(old.vectors) & changed
                # A kept portrait that gives no gait is as good as it will get.
                wanted[owner].update(added if fresh is None else ())
                causes[owner] |= (
                    {slot_of(k): why for k, why in fresh.missing.items()} if fresh else {}
                )
            others = connection.scalars(select(tables.non_members.c.vectors))
            forecast.non_members = sum(not self._obsolete.isdisjoint(each) for each in others)
            people = identities.every(connection)

        for person in sorted(people, key=lambda person: person.identity):
            can_match = bool(held[person.id] & identifying)
            needs = wanted[person.id] - learnt[person.id] if can_match else identifying
            if lacks := sorted(needs - held[person.id]):
                why = next(filter(None, map(causes[person.id].get, lacks)), "no_source")
                forecast.gaps.append(Gap(person, can_match, lacks, why))
        return forecast

    def commit(self) -> None:
        with self._database.bulk_write() as write:
            self._require_unchanged(write.connection)
            channels.forget(write, self._obsolete)
            channels.save(write, self.move.pool.channels)
            self._rewrite_exemplars(write)
            self._remove_useless_non_members(write)
            added, changed, dropped = self.move.added, self.move.changed, self.move.dropped
            details = ReembedDetails(
                added=sorted(added), changed=sorted(changed), dropped=sorted(dropped)
            )
            events.append(write.connection, [EventRecord(kind="reembed", details=details)])

    def _lacking(self, exemplar: ExemplarRecord, channels: set[str]) -> set[str]:
        """Those of these channels that it could still hold, at its age, but does not."""
        names = channels - (exemplar.vectors.keys() - self._obsolete)
        suited = (k for k in names if suits(self._channels[k].head or "", exemplar.modality))
        whole = replace(exemplar, vectors=dict.fromkeys(suited, np.zeros(0, np.float32)))
        return set(aged(whole, self._channels, self._now).vectors)

    def _only_person(self, found: list[Sighting] | DprimeError) -> Sighting:
        if isinstance(found, list):
            if len(found) == 1:
                return found[0]
            reason = "several_people" if found else "no_person"
        elif isinstance(found, BadInput):
            reason = found.code
        else:
            raise found
        return Sighting({}, missing=dict.fromkeys(self.move.computed, reason))

    def _moved(self, exemplar: ExemplarRecord) -> ExemplarRecord:
        """Vectors of a model that stays are left exactly as they are."""
        kept = {name: v for name, v in exemplar.vectors.items() if name not in self._obsolete}
        fresh = self._fresh.get(exemplar.id, Sighting({}))
        quality = {name: q for name, q in fresh.quality.items() if name not in kept}
        quality |= {name: q for name, q in exemplar.quality.items() if name in kept}
        return replace(exemplar, vectors=fresh.vectors | kept, quality=quality)

    def _is_spent(self, exemplar: ExemplarRecord) -> bool:
        """One with a source stays even with no vector, since a later model may do better."""
        return not exemplar.vectors and exemplar.id not in self._sourced

    def _require_unchanged(self, connection: Connection) -> None:
        is_same_pool = channels.by_name(connection) == self.move.stored
        if not (is_same_pool and _trusted_ids(connection) <= self._trusted):
            raise Conflict(
                "gallery_changed",
                "People were enrolled, or the channels changed, while this ran. Nothing was "
                "changed. Stop the service, and run it again.",
            )

    def _rewrite_exemplars(self, write: Write) -> None:
        table = tables.exemplars
        for ids in rows.chunks(exemplars.ids_where(write.connection, [])):
            query = table.select().where(table.c.id.in_(ids))
            for old in rows.records(write.connection, ExemplarRecord, query):
                new = self._moved(old)
                if self._is_spent(new):
                    exemplars.remove(write, [old.id])
                elif old.id in self._fresh or new.vectors.keys() != old.vectors.keys():
                    exemplars.set_vectors(write, old.id, new.vectors, new.quality, old.expires_at)
        exemplars.recheck_ages(write, self.move.pool.channels)

    def _remove_useless_non_members(self, write: Write) -> None:
        """Calibration takes only samples that could be matched."""
        table = tables.non_members
        useful = self.move.identifying | set(self.move.unused)
        found = write.connection.execute(select(table.c.id, table.c.vectors))
        for ids in rows.chunks([id for id, vectors in found if useful.isdisjoint(vectors)]):
            write.connection.execute(table.delete().where(table.c.id.in_(ids)))


def _pixels(connection: Connection, exemplar_id: str) -> Sample | None:
    """Its source, or else the crops that were kept of its sighting."""
    if source := pictures.source(connection, exemplar_id):
        return source
    if kept := crops.of_exemplar(connection, exemplar_id):
        return Sample(tuple(crop.jpeg for crop in kept), framing="crop", modality=kept[0].modality)
    return None


def _slots(names: Iterable[str]) -> set[str]:
    return set(map(slot_of, names))


def _trusted_ids(connection: Connection) -> set[str]:
    return set(exemplars.ids_where(connection, [tables.exemplars.c.source != "admitted"]))
