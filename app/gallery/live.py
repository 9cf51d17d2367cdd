"""An epoch in use: its profiles and indexes, kept in step with the roster."""

from dataclasses import dataclass

import numpy as np

from app.fusion.method import Indexed, Method, Probes
from app.fusion.registry import METHODS
from app.fusion.samples import Bools, Floats, Ints, People, Samples
from app.fusion.scorer import Fitted, Profiles, Scorer
from app.gallery.epoch import Epoch
from app.gallery.index import ChannelIndex, new_store, picked_products
from app.gallery.roster import Roster, Snapshot, with_room
from models.pool import FLOOR_GALLERY

EXHAUSTIVE_ROWS = 5000
"""Up to here, scoring everyone is as quick as searching an index and rescoring."""
INDEXED_ROWS = 1000
"""From here indexes are kept, for a gallery that outgrows that before its next epoch."""


@dataclass(frozen=True)
class Fit:
    """A snapshot's people, as one epoch sees them."""

    known: Bools
    """(N,) whether the epoch was built with them as they are."""
    profiles: Profiles
    indexed: Indexed


class Live:
    def __init__(self, epoch: Epoch, cohort: People, rows: int, gpu: bool) -> None:
        self.epoch = epoch
        self.changed: set[int] = set()
        """Persons whose exemplars are not those that the epoch saw."""
        self.profiles = Profiles.empty(0, len(epoch.holders))
        self._factors: Floats = np.zeros((0, len(epoch.holders), 2), np.float32)
        self._everyone: tuple[Ints, Fitted] | None = None
        self._indexes: dict[int, ChannelIndex] = {}
        self.scorer = self.scorer_for(cohort)
        if rows > INDEXED_ROWS and len(cohort):
            for k, training in enumerate(self.method.index(cohort).entries):
                if self.method.statistics.used[k] and len(training.owners):
                    self._indexes[k] = ChannelIndex(new_store(training.vectors, gpu))

    @property
    def method(self) -> Method:
        return self.scorer.method

    def scorer_for(self, cohort: People) -> Scorer:
        """With what is left of the epoch's cohort. It needs no lock."""
        epoch = self.epoch
        return Scorer(METHODS[epoch.method](epoch.statistics, cohort), epoch.prior)

    def in_use(self, roster: Roster) -> Bools:
        """(K,) the channels that have a scale, and someone to compare with."""
        return self.method.statistics.used & (roster.holders > 0)

    def threshold(
        self, roster: Roster, asked: Bools, weights: Floats, fpir: float, infrared: bool = False
    ) -> float:
        """For a query in the `asked` channels, and a person with whom it shares these weights."""
        people = max(_chances(roster, asked), FLOOR_GALLERY)
        return self.epoch.thresholds.at(fpir, people, self._leaning(weights), infrared)

    def rarity(
        self, roster: Roster, asked: Bools, weights: Floats, score: float, infrared: bool
    ) -> float:
        """Of such a pair's score, as the best that a stranger gets."""
        people = _chances(roster, asked)
        return self.epoch.thresholds.rarity(score, people, self._leaning(weights), infrared)

    def _leaning(self, weights: Floats) -> Floats:
        usual, share = self.scorer.usual_weights, weights / weights.sum()
        return np.clip((share - usual) / np.maximum(1 - usual, 1e-6), 0, 1)

    def least_threshold(self, roster: Roster, probes: Probes, fpir: float) -> float:
        """No threshold for any of these queries is lower, in visible light."""
        people = min(len(roster.person_of), int(((probes.weights > 0) @ roster.holders).min()))
        return self.epoch.thresholds.least(fpir, max(people, FLOOR_GALLERY))

    def usual_threshold(self, roster: Roster, fpir: float) -> float:
        """For a query and a person who have every channel that is in use."""
        in_use = self.in_use(roster)
        weights = self.scorer.chosen(self.scorer.whole_weights * in_use)
        return self.threshold(roster, in_use, weights, fpir)

    def fit(self, snapshot: Snapshot) -> Fit | None:
        """The slow half of `update`. It changes nothing, and so needs no lock."""
        people, scorer = snapshot.people, self.scorer
        if not len(people):
            return None
        profiles = Profiles.empty(*people.held.shape)
        known = _look_up(self.epoch, snapshot, profiles)
        if not known.all():
            profiles.put(np.flatnonzero(~known), _profiles(scorer, people.take(~known)))
        return Fit(known, profiles, scorer.method.index(people))

    def update(self, persons: Ints, snapshot: Snapshot, fit: Fit | None) -> None:
        """Take in these people as the snapshot has them. Those who are not in it are gone."""
        self._everyone = None
        self.changed.difference_update(persons.tolist())
        for index in self._indexes.values():
            index.forget(persons)
        if fit is None:
            return
        self.changed.update(snapshot.persons[~fit.known].tolist())
        self._factors = with_room(self._factors, int(snapshot.slots.max()) + 1)
        self._factors[snapshot.slots] = fit.indexed.factors
        size = int(snapshot.persons.max()) + 1
        self.profiles = self.profiles.map(lambda array: with_room(array, size))
        self.profiles.put(snapshot.persons, fit.profiles)
        for k, index in self._indexes.items():
            entries = fit.indexed.entries[k]
            index.add(snapshot.persons[entries.owners], entries.vectors)

    def fitted(self, roster: Roster, persons: Ints) -> Fitted:
        snapshot = roster.snapshot(persons)
        return Fitted(snapshot.people, self._factors[snapshot.slots], self.profiles.take(persons))

    def scores(
        self, roster: Roster, probes: Probes, shortlist: int | None
    ) -> list[tuple[Ints, Floats]]:
        """For each query: the persons worth considering, and their exact scores.

        Each channel's index proposes `shortlist` entries. With None, everyone is scored.
        """
        if not len(probes.weights):
            return []
        if shortlist is None or len(roster) <= EXHAUSTIVE_ROWS or not self._indexes:
            if self._everyone is None:
                everyone = roster.everyone()
                self._everyone = everyone, self.fitted(roster, everyone)
            persons, fitted = self._everyone
            return [(persons, column) for column in self.scorer.score(probes, fitted).T]

        query, persons = self._shortlists(roster, probes, shortlist)
        slots, stored = roster.slots_of(persons), roster.samples
        # The vectors stay where they are: only their products are needed.
        samples = Samples((), stored.present[slots], stored.quality[slots])
        people = People(samples, roster.counts_of(persons), roster.keys[persons])
        cuts = np.arange(1, len(probes.weights))
        picks = np.split(slots, np.searchsorted(query[people.owner], cuts))
        products = [
            picked_products(matrix, picks, directions)
            for matrix, directions in zip(stored.vectors, probes.directions, strict=True)
        ]
        fitted = Fitted(people, self._factors[slots], self.profiles.take(persons))
        scores = self.scorer.score_paired(probes, products, fitted, query)
        ends = np.searchsorted(query, cuts)
        return list(zip(np.split(persons, ends), np.split(scores, ends), strict=True))

    def _shortlists(self, roster: Roster, probes: Probes, length: int) -> tuple[Ints, Ints]:
        """The queries and persons of the pairs that the indexes propose, sorted by both."""
        pairs, places = [np.zeros(0, np.int64)], len(roster.identity_ids)
        for k in np.flatnonzero(probes.weights.any(axis=0) & (roster.holders > 0)).tolist():
            asking = np.flatnonzero(probes.weights[:, k])
            if k in self._indexes:
                found = self._indexes[k].search(probes.search[k][asking], length)
            else:
                # So few hold this channel that the cohort has none of them to train an index on.
                found = np.tile(np.flatnonzero(roster.held[:, k]), (len(asking), 1))
            pairs.append((asking[:, None] * places + found)[found >= 0])
        ordered = np.sort(np.concatenate(pairs))  # `np.unique` hashes, which takes far longer
        return np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], places)


def _chances(roster: Roster, asked: Bools) -> int:
    """A stranger has a chance with everyone who holds any of their channels."""
    return min(len(roster.person_of), int(roster.holders[asked].sum()))


def _profiles(scorer: Scorer, people: People) -> Profiles:
    prepared = scorer.method.prepare(people)
    return scorer.profile(people, prepared.factors, *scorer.method.weigh(people, prepared))


def _look_up(epoch: Epoch, snapshot: Snapshot, profiles: Profiles) -> Bools:
    """Fill in the profiles of those whom the epoch has as they are now. Gives who they are."""
    keys = snapshot.people.keys
    if not len(epoch.keys):
        return np.zeros(len(keys), bool)
    position = np.minimum(np.searchsorted(epoch.keys, keys), len(epoch.keys) - 1)
    found = (epoch.keys[position] == keys) & (epoch.digests[position] == snapshot.digests)
    profiles.put(np.flatnonzero(found), epoch.profiles.take(position[found]))
    return found
