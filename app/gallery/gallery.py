"""The gallery: who is enrolled, and who a sighting is. In memory, thread-safe, and blocking."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from numbers import Integral

import numpy as np
from threadpoolctl import threadpool_limits

from app.fusion.samples import Ints, People, Samples
from app.gallery import cautions, status
from app.gallery.admission import same_sighting
from app.gallery.build import MIN_COHORT, block_rows, build_epoch
from app.gallery.cautions import Examined
from app.gallery.decide import Decider, one_per_identity
from app.gallery.epoch import Epoch, recipe
from app.gallery.fair_lock import FairLock
from app.gallery.index import use_gpu
from app.gallery.intake import Columns, samples_of
from app.gallery.live import Fit, Live
from app.gallery.rehearsal import NonMembers
from app.gallery.roster import Roster, Snapshot
from app.gallery.rules import Rules
from app.gallery.traffic import News, Traffic
from app.gallery.types import (
    Admission,
    Caution,
    Decision,
    Denial,
    Exemplar,
    Policy,
    Profile,
    Staleness,
    Summary,
)
from app.gallery.witness import Witness
from models.errors import BadValue, expect
from models.pool import Channel
from models.sample import Sighting

LOAD_BATCH = 1024
CHANGES_A_TURN, NEWCOMERS_A_TURN, SEARCHES_A_TURN = 32, 128, 32
"""Exemplars refitted, added and searched for in the few milliseconds that a search may wait."""
CATCH_UP_ROUNDS = 16
HELPERS = 2
"""Fit blocks as quickly as one thread can put them in the indexes."""


@cache
def _leave_cores_for_requests() -> None:
    """An epoch is built beside live searches, and BLAS would take every core for it."""
    threadpool_limits(max((os.cpu_count() or 2) // 2, 1), user_api="blas")


class Gallery:
    def __init__(self, channels: Sequence[Channel], policy: Policy | None = None) -> None:
        _leave_cores_for_requests()
        self.channels = tuple(channels)
        self.policy = policy or Policy()
        self._gpu = use_gpu(self.policy.index_device)
        self._rules = Rules(self.channels, self.policy)
        self._lock = FairLock()
        self._roster = Roster(self.channels, self.policy.max_admitted)
        names = [channel.name for channel in self.channels]
        expect(len(set(names)) == len(names), "channels", "named differently", names)
        self.set_non_members([])
        self.set_denials([])
        self._witness = Witness()
        self._unfitted = False
        """People were loaded, and the live epoch has yet to meet them."""
        empty = self._build(Traffic.empty(len(self.channels)), News())
        self._live = Live(empty, self._cohort(empty), 0, self._gpu)

    def load(self, exemplars: Iterable[Exemplar], count: int) -> None:
        """Fill a new gallery from a stream of about `count` exemplars. Install an epoch next."""
        stream = iter(exemplars)
        batches = iter(lambda: list(islice(stream, LOAD_BATCH)), [])
        self.load_columns(map(Columns.of, batches), count)

    def load_columns(self, blocks: Iterable[Columns], count: int) -> None:
        """`load`, without the cost of an object for each exemplar."""
        expect(isinstance(count, Integral) and count >= 0, "count", "a whole number", count)
        roster = Roster(self.channels, self.policy.max_admitted, 2 * count)
        # One block is copied in while the next is read.
        with ThreadPoolExecutor(1) as helper:
            copying = None
            for block in blocks:
                if copying:
                    copying.result()
                copying = helper.submit(roster.change_columns, block)
        if copying:
            copying.result()
        with self._lock:
            if len(self._roster):
                raise BadValue("not_empty", "load() needs an empty gallery; use apply() here.")
            self._roster = roster
            self._live.changed.update(roster.everyone().tolist())
            self._unfitted = True

    def apply(self, added: Sequence[Exemplar] = (), removed: Iterable[str] = ()) -> None:
        """Change the gallery, and refit those whom it touches. A known exemplar id is replaced."""
        if added:
            self._live.scorer.warm_up()
        with self._lock:
            live = self._live
            touched, gone = self._roster.change(
                added, [removed] if isinstance(removed, str) else removed
            )
            self._update(live, touched)
        if len(gone) and np.isin(gone, live.epoch.cohort).any():
            self._renew_cohort(live, touched)

    def apply_in_turns(self, added: Sequence[Exemplar], removed: Iterable[str]) -> None:
        """`apply`, but searches go on during a large change, and a refusal leaves it part done."""
        if len(added) > CHANGES_A_TURN:
            for block in _whole_people(added, NEWCOMERS_A_TURN):
                for turn in _whole_people(self._welcome(block), CHANGES_A_TURN):
                    self.apply(turn)
            added = ()
        self.apply(added, removed)

    def set_non_members(self, sightings: Sequence[Sighting]) -> None:
        """People known not to be enrolled. They shape the threshold from the next epoch on."""
        self._non_members = NonMembers(self._roster.channels, sightings)

    def set_denials(self, denials: Sequence[Denial]) -> None:
        samples = samples_of(self._roster.channels, [Sighting(each.vectors) for each in denials])
        self._denials = [each.identity_id for each in denials], samples

    def staleness(self) -> Staleness:
        with self._lock:
            return status.staleness(self._roster, self._live, self._non_members, self._witness.news)

    def is_small(self) -> bool:
        """Whether any change makes the epoch `URGENT`."""
        with self._lock:
            return status.is_small(self._roster, self._live)

    def has_ample_cohort(self) -> bool:
        """Whether the epoch rests on as many exemplars as that of the largest gallery does."""
        return len(self._live.epoch.cohort) >= MIN_COHORT

    def build_epoch(self) -> Epoch:
        """Slow. Searches and changes go on meanwhile."""
        with self._lock:
            traffic, news = self._live.epoch.traffic, self._witness.take()
        return self._build(traffic, news)

    def fits(self, epoch: Epoch) -> bool:
        return epoch.recipe == recipe(self.channels, self.policy)

    def install(self, epoch: Epoch) -> None:
        """Swap an epoch in, refitting whoever changed since it was built, here or on a replica.

        Slow for a large gallery. Searches and changes go on under the old epoch meanwhile.
        """
        if not self.fits(epoch):
            raise BadValue("wrong_epoch", "The epoch is for another pool or policy. Build anew.")
        roster = self._roster
        with self._lock:
            cohort, rows = self._cohort(epoch), len(roster)
        live, seen = Live(epoch, cohort, rows, self._gpu), np.zeros(0, np.int64)
        for rounds_left in reversed(range(CATCH_UP_ROUNDS)):
            with self._lock:
                behind, seen = self._changed_since(seen), roster.versions.copy()
                rows = roster.held[behind].max(axis=1, initial=1).sum()
                if rows <= CHANGES_A_TURN or not rounds_left:
                    if len(roster.bearing(epoch.cohort)) < len(cohort.samples):
                        live.scorer = live.scorer_for(self._cohort(epoch))
                    self._update(live, behind)
                    self._live, self._unfitted = live, False
                    return
            self._take_in(live, behind)

    def refresh(self) -> None:
        self.install(self.build_epoch())

    def identify(
        self,
        sightings: Sequence[Sighting],
        top_k: int = 3,
        same_frame: bool = False,
        exhaustive: bool = False,
        target_fpir: float | None = None,
        sources: Sequence[str | None] = (),
    ) -> list[Decision]:
        """`same_frame` gives an identity to at most one of them. `exhaustive` skips the indexes.

        `target_fpir` may be stricter than the policy's. `sources` name who sent each sighting, such
        as a camera: the scores of those that have one help to set the next epoch's thresholds.
        """
        expect(isinstance(top_k, Integral) and top_k > 0, "top_k", "a whole number above 0", top_k)
        expect(
            len(sources) in (0, len(sightings)), "sources", "one for each sighting", len(sources)
        )
        queries = samples_of(self._roster.channels, sightings)
        modalities = [sighting.modality for sighting in sightings]
        with self._lock:
            denied, decider = self._denied(queries), self._decider(top_k, target_fpir)
            decisions = decider.decide(queries, modalities, denied, sources, exhaustive)
        decisions = [
            _as_denied(decision) if barred and not decision.accepted else decision
            for decision, barred in zip(decisions, denied, strict=True)
        ]
        return one_per_identity(decisions) if same_frame else decisions

    def profile(self, identity_id: str) -> Profile | None:
        with self._lock:
            person, live = self._roster.person_of.get(identity_id), self._fitted()
            if person is None:
                return None
            own, in_use = live.profiles.take(np.array([person])), live.in_use(self._roster)
        if not in_use[self._rules.identifying].any():
            return Profile({}, {}, None, None)
        weights = live.scorer.chosen(own.weights[0] * live.scorer.whole_weights * in_use)
        used = {name: k for k, name in enumerate(self._roster.channels) if weights[k] > 0}
        return Profile(
            {name: float(own.dprime[0, k]) for name, k in used.items()},
            {name: float(weights[k] / weights.sum()) for name, k in used.items()},
            float(own.tail_mean[0]),
            float(own.tail_std[0]),
        )

    def summary(self) -> Summary:
        with self._lock:
            return status.summarise(self._roster, self._live, self._rules, self._non_members)

    def cautions(self, identity_id: str, sighting: Sighting) -> list[Caution]:
        """What is odd about enrolling this sample under this identity, which may be new."""
        return self.cautions_together(identity_id, [sighting])[0]

    def cautions_together(
        self, identity_id: str, sightings: Sequence[Sighting]
    ) -> list[list[Caution]]:
        """The same for each of several samples, which are also compared with each other."""
        return self.cautions_on(self.examine({identity_id: sightings}))

    def examine(self, samples: Mapping[str, Sequence[Sighting]]) -> Examined:
        """The first half of the cautions on several people's samples, before they are enrolled."""
        queries = samples_of(self._roster.channels, [*chain.from_iterable(samples.values())])
        with self._lock:
            roster, scorer = self._roster, self._fitted().scorer
            stored = [
                cautions.trusted_samples(roster, id) if id in roster.person_of else None
                for id in samples
            ]
        probes = scorer.method.probe(queries)
        owner = np.repeat(np.arange(len(samples)), list(map(len, samples.values())))
        odd = cautions.odd_ones(scorer, self._rules, probes, owner, stored)
        whose = [id for id, own in samples.items() for _ in own]
        return Examined(whose, odd.tolist(), probes, scorer)

    def cautions_on(
        self, examined: Examined, newcomers: Set[str] = frozenset()
    ) -> list[list[Caution]]:
        """For each sample. Of the `newcomers`, each counts as enrolled only for those after it."""
        besides, later = {}, set(newcomers)
        for id in dict.fromkeys(examined.whose):
            later.discard(id)
            besides[id] = {id, *later}
        alike: list[str | None] = []
        for start in range(0, len(examined.whose), SEARCHES_A_TURN):
            turn = slice(start, start + SEARCHES_A_TURN)
            probes, whose = examined.probes.take(turn), examined.whose[turn]
            with self._lock:
                decider = self._decider()
                if decider.live.scorer is not examined.scorer:
                    probes = decider.live.method.probe(probes.samples)
                alike += cautions.lookalikes(decider, probes, whose, [besides[id] for id in whose])
        return list(map(cautions.on_sample, alike, examined.odd))

    def identity_cautions(self, identity_id: str) -> list[Caution]:
        with self._lock:
            return cautions.on_identity(self._decider(), identity_id)

    def is_weakly_enrolled(self, identity_id: str) -> bool:
        """That one of `identity_cautions`, without the search for the others."""
        with self._lock:
            return cautions.is_weak(self._roster, self._rules, identity_id)

    def _welcome(self, added: Sequence[Exemplar]) -> Sequence[Exemplar]:
        """Add the newcomers, who can be fitted outside the lock. Gives what is left to add."""
        roster, live = self._roster, self._live
        scorer, new = live.scorer, {each.id: each for each in added if roster.is_new(each)}
        columns, apart = Columns.of(new.values()), Roster(self.channels, self.policy.max_admitted)
        apart.change_columns(columns)
        fit = live.fit(apart.snapshot(apart.everyone()))
        with self._lock:
            if self._live.scorer is not scorer or not all(map(roster.is_new, new.values())):
                return added
            roster.change_columns(columns)
            persons = np.array([roster.person_of[id] for id in apart.person_of], np.int64)
            live.update(persons, roster.snapshot(persons), fit)
        return [each for each in added if each.id not in new]

    def _renew_cohort(self, live: Live, touched: Ints) -> None:
        """Removed exemplars must not linger in it. Searches go on during the slow part."""
        while True:
            with self._lock:
                cohort = self._cohort(live.epoch)
                anyone_left = self._roster.counts_of(touched).any()
            scorer = live.scorer_for(cohort)
            if anyone_left:
                scorer.warm_up()
            with self._lock:
                if len(self._roster.bearing(live.epoch.cohort)) == len(cohort.samples):
                    live.scorer = scorer
                    self._update(live, touched)
                    return

    def _take_in(self, live: Live, persons: Ints) -> None:
        """Bring an epoch that is not yet live up to date with these people, a block at a time."""
        # At start no searches need the other cores, so they fit some blocks ahead.
        ahead = HELPERS if self._unfitted else 0
        rows = LOAD_BATCH if self._unfitted else block_rows(live.method.cohort)
        waiting: deque[tuple[Ints, Snapshot, Future[Fit | None]]] = deque()
        with ThreadPoolExecutor(max(ahead, 1)) as helpers:
            for block in self._roster.blocks(persons, rows):
                with self._lock:
                    snapshot = self._roster.snapshot(block)
                waiting.append((block, snapshot, helpers.submit(live.fit, snapshot)))
                if len(waiting) > ahead:
                    block, snapshot, fit = waiting.popleft()
                    live.update(block, snapshot, fit.result())
        for block, snapshot, fit in waiting:
            live.update(block, snapshot, fit.result())

    def _build(self, traffic: Traffic, news: News) -> Epoch:
        return build_epoch(self._roster, self._lock, self._rules, self._non_members, traffic, news)

    def _fitted(self) -> Live:
        """`load` leaves people to the coming epoch. A search that comes first fits them itself."""
        if self._unfitted:
            self._update(self._live, self._roster.everyone())
            self._unfitted = False
        return self._live

    def _decider(self, top_k: int = 1, fpir: float | None = None) -> Decider:
        rate = self.policy.rate_for(fpir)
        return Decider(self._roster, self._fitted(), self._rules, self._witness, top_k, rate)

    def _cohort(self, epoch: Epoch) -> People:
        return self._roster.marked(epoch.cohort)[0]

    def _changed_since(self, versions: Ints) -> Ints:
        now = self._roster.versions
        return np.flatnonzero(now != np.pad(versions, (0, len(now) - len(versions))))

    def _update(self, live: Live, persons: Ints) -> None:
        for block in self._roster.blocks(persons):
            snapshot = self._roster.snapshot(block)
            live.update(block, snapshot, live.fit(snapshot))

    def _denied(self, queries: Samples) -> list[list[int]]:
        """For each query, the persons whom an operator has said that this sighting is not."""
        identity_ids, samples = self._denials
        denied: list[list[int]] = [[] for _ in range(len(queries))]
        if identity_ids:
            person_of = self._roster.person_of
            same = same_sighting(samples.cosines(queries), self._live.epoch.statistics.score_mean)
            for row, query in np.argwhere((same & self._rules.identifying).any(axis=2)).tolist():
                if identity_ids[row] in person_of:
                    denied[query].append(person_of[identity_ids[row]])
        return denied


def _whole_people(exemplars: Sequence[Exemplar], size: int) -> list[list[Exemplar]]:
    """In groups of about this size, none of which splits a person's."""
    owned = defaultdict(list)
    for exemplar in exemplars:
        owned[exemplar.identity_id].append(exemplar)
    groups: list[list[Exemplar]] = []
    for own in owned.values():
        if not groups or len(groups[-1]) >= size:
            groups.append([])
        groups[-1] += own
    return groups


def _as_denied(decision: Decision) -> Decision:
    """An operator has ruled on this sighting already, so it is not shown to them again."""
    return replace(decision, note="denied", admission=Admission(False, decision.admission.reason))
