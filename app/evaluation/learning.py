"""Admits to a gallery through the service's own limits, on a throwaway database."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np

from app.evaluation.samples import Labelled
from app.gallery.gallery import Gallery
from app.gallery.types import Decision, Exemplar, Staleness
from app.settings import Settings
from app.store import bulk, exemplars, log
from app.store.admissions import Admissions, Declined
from app.store.database import Database
from app.store.records import ExemplarRecord, IdentityRecord, digest_of_vectors


class Learner:
    """The database is told which channels an exemplar has. Its vectors never reach the disk."""

    def __init__(self, database: Database, gallery: Gallery, limits: Admissions) -> None:
        self.held: dict[str, Exemplar] = {}
        self._database, self._gallery, self._limits = database, gallery, limits

    def admit(self, decision: Decision, queries: Labelled, row: int) -> bool:
        seen, label = queries.sighting(row), {k: v[row].item() for k, v in queries.columns.items()}
        identity, kept = decision.candidates[0].identity_id, seen.only(decision.admission.channels)
        record = ExemplarRecord(
            id=f"admitted-{row:08d}",
            identity_id=identity,
            vectors=dict.fromkeys(kept.vectors, np.zeros(0, np.float32)),
            digest=digest_of_vectors(seen.vectors),
            created_at=label["seconds"],
            camera=str(label["camera"]),
            track_id=None if label["track_id"] in ("", -1) else str(label["track_id"]),
        )
        try:
            with self._database.write() as write:
                self._limits.add(write, record, decision.admission.outdated)
        except Declined:
            return False
        self.held[record.id] = Exemplar(record.id, identity, kept.vectors, "admitted", kept.quality)
        self._follow(write)
        return True

    def expire(self, now: float) -> bool:
        expired = False
        while True:
            with self._database.read() as connection:
                if not exemplars.expiring(connection, now):
                    return expired
            with self._database.write() as write:
                expired = self._limits.expire(write, now)
            self._follow(write)

    def _follow(self, write: log.Write) -> None:
        """Mirror what a write changed, as a replica does."""
        with self._database.read() as connection:
            ids = log.changed_since(connection, write.position - 1)["exemplars"]
            stored = {id: names for id, _, names, *_ in exemplars.for_search(connection, ids)}
        for id in sorted(ids):
            held = self.held.pop(id)
            if id in stored:
                self.held[id] = replace(held, vectors={k: held.vectors[k] for k in stored[id]})
        self._gallery.apply([self.held[id] for id in stored], ids)
        if self._gallery.staleness() is Staleness.URGENT:
            self._gallery.refresh()


@contextmanager
def learning(gallery: Gallery, people: Iterable[str], keep: int | None) -> Iterator[Learner]:
    channels = {channel.name: channel for channel in gallery.channels}
    track_seconds = Settings.model_fields["track_seconds"].default
    limits = Admissions(channels, sys.maxsize if keep is None else keep, track_seconds)
    with (
        TemporaryDirectory(prefix="dprime-") as folder,
        closing(Database.open(f"sqlite:///{folder}/site.db")) as database,
    ):
        with database.write() as write:
            bulk.insert_gallery(write, (IdentityRecord(id=each, identity=each) for each in people))
        yield Learner(database, gallery, limits)
