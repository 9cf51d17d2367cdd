"""An epoch in use: its profiles and indexes, kept in step with the roster."""

import numpy as np

from app.fusion.default import Default
from app.fusion.method import Method, Prepared, Probes
from app.fusion.paper import Paper, PaperStatistics
from app.fusion.samples import MIN_HOLDERS, Floats, Ints, People
from app.fusion.scorer import Fitted, Profiles, Scorer
from app.fusion.whitening import normalise
from app.gallery.epoch import Epoch, Thresholds
from app.gallery.index import ChannelIndex, new_store
from app.gallery.roster import Roster, Snapshot, with_room

EXHAUSTIVE_ROWS = 5000
"""Up to here, scoring everyone is as quick as searching an index and rescoring."""
RESEMBLES = 0.65


class Live:
    def __init__(self, epoch: Epoch, cohort: People, rows: int, gpu: bool) -> None:
        self.epoch = epoch
        self.scorer: Scorer | None = None
        self.changed: set[int] = set()
        """Persons whose exemplars are not those that the epoch saw."""
        self.profiles = Profiles.empty(0, len(epoch.holders))
        self._factors: Floats = np.zeros((0, len(epoch.holders), 2), np.float32)
        self._everyone: tuple[Ints, Fitted] | None = None
        self._indexes: dict[int, ChannelIndex] = {}
        self.set_cohort(cohort)
        if self.scorer and rows > EXHAUSTIVE_ROWS:
            prepared = self.method.prepare(cohort)
            for k in np.flatnonzero(self.method.statistics.used).tolist():
                _, training = _entries(self.method, cohort, prepared, k)
                if len(training):
                    self._indexes[k] = ChannelIndex(new_store(training, gpu))

    @property
    def method(self) -> Method:
        assert self.scorer is not None
        return self.scorer.method

    @property
    def thresholds(self) -> Thresholds:
        assert self.epoch.calibration is not None
        return self.epoch.calibration.thresholds

    def set_cohort(self, cohort: People) -> None:
        """Take what is left of the epoch's cohort. Removed exemplars must not linger in it."""
        calibration = self.epoch.calibration
        if calibration is None or len(cohort) < MIN_HOLDERS:
            self.scorer, self._indexes, self._everyone = None, {}, None
            return
        statistics = calibration.statistics
        method: Method = (
            Paper(statistics, cohort)
            if isinstance(statistics, PaperStatistics)
            else Default(statistics, cohort)
        )
        self.scorer = Scorer(method, calibration.prior)

    def prepare(self, snapshot: Snapshot) -> Prepared | None:
        """The half of `update` that changes nothing, and so can run on another thread."""
        people = snapshot.people
        return self.method.prepare(people) if self.scorer and len(people) else None

    def update(self, persons: Ints, snapshot: Snapshot, prepared: Prepared | None = None) -> None:
        """Take in these people as the snapshot has them. Those who are not in it are gone."""
        self._everyone = None
        self.changed.difference_update(persons.tolist())
        for index in self._indexes.values():
            index.forget(persons)
        people = snapshot.people
        if not len(people):
            return
        position, known = self._find(snapshot)
        self.changed.update(snapshot.persons[~known].tolist())
        if self.scorer is None or self.epoch.calibration is None:
            return

        prepared = prepared or self.method.prepare(people)
        self._factors = with_room(self._factors, int(snapshot.slots.max()) + 1)
        self._factors[snapshot.slots] = prepared.factors
        size = int(snapshot.persons.max()) + 1
        self.profiles = self.profiles.map(lambda array: with_room(array, size))
        stored = self.epoch.calibration.profiles.take(position[known])
        self.profiles.put(snapshot.persons[known], stored)
        if not known.all():
            changed, own = people.take(~known), prepared.take(~known[people.owner])
            refitted = self.scorer.profile(changed, own.factors, *self.method.weigh(changed, own))
            self.profiles.put(snapshot.persons[~known], refitted)
        for k, index in self._indexes.items():
            owners, vectors = _entries(self.method, people, prepared, k)
            index.add(snapshot.persons[owners], vectors)

    def _find(self, snapshot: Snapshot) -> tuple[Ints, np.ndarray]:
        """Each person's position in the epoch, and whether it saw them as they are now."""
        keys = self.epoch.keys
        position = np.minimum(np.searchsorted(keys, snapshot.people.keys), len(keys) - 1)
        if not len(keys):
            return position, np.zeros(len(position), bool)
        same = self.epoch.digests[position] == snapshot.digests
        return position, same & (keys[position] == snapshot.people.keys)

    def fitted(self, roster: Roster, persons: Ints) -> Fitted:
        snapshot = roster.snapshot(persons)
        return Fitted(snapshot.people, self._factors[snapshot.slots], self.profiles.take(persons))

    def scores(
        self, roster: Roster, probes: Probes, wanted: int, exhaustive: bool
    ) -> list[tuple[Ints, Floats]]:
        """For each query: the persons worth considering, and their exact scores."""
        assert self.scorer is not None
        if exhaustive or not self._indexes:
            if self._everyone is None:
                everyone = roster.everyone()
                self._everyone = everyone, self.fitted(roster, everyone)
            persons, fitted = self._everyone
            return [(persons, column) for column in self.scorer.score(probes, fitted).T]

        proposals: list[list[Ints]] = [[np.zeros(0, np.int64)] for _ in probes.weights]
        length = max(self.method.shortlist, 2 * wanted)
        for k, index in self._indexes.items():
            asking = np.flatnonzero(probes.weights[:, k])
            if len(asking):
                found = index.search(probes.search[k][asking], length)
                for query, persons in zip(asking.tolist(), found, strict=True):
                    proposals[query].append(persons[persons >= 0])
        shortlists = [np.unique(np.concatenate(each)) for each in proposals]
        return [
            (each, self.scorer.score(probes.take(slice(i, i + 1)), self.fitted(roster, each))[:, 0])
            for i, each in enumerate(shortlists)
        ]


def _entries(method: Method, people: People, prepared: Prepared, k: int) -> tuple[Ints, Floats]:
    """The owners and unit vectors of a channel's index entries.

    A short run of a person's exemplars shares one entry, their average, which makes the index
    several times smaller. An exemplar that the average does not resemble gets its own as well.
    """
    rank = np.arange(len(people.owner)) - people.starts[people.owner]
    starts = np.flatnonzero(rank % method.rows_per_entry == 0)
    runs = People(people.samples, np.diff(starts, append=len(rank)), people.owner[starts])
    vectors, factor = normalise(runs.pool(np.add, prepared.entries[k]))
    rows, length = normalise(prepared.entries[k])
    apart = (length > 0) & (np.einsum("ij,ij->i", rows, vectors[runs.owner]) < RESEMBLES)
    return (
        np.concatenate([runs.keys[factor > 0], people.owner[apart]]),
        np.concatenate([vectors[factor > 0], rows[apart]]),
    )
