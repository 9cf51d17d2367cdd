"""Builds an epoch, holding the gallery's lock only to copy one block of people at a time."""

import time
import zlib
from collections.abc import Mapping, Sequence
from threading import Lock

import numpy as np

from app.fusion.default import Default
from app.fusion.paper import Paper
from app.fusion.samples import MIN_HOLDERS, Floats, Ints, People
from app.fusion.scorer import Profiles, Scorer
from app.fusion.threshold import supported_fpir, threshold_for
from app.gallery.epoch import Epoch, Fit, Thresholds, recipe
from app.gallery.intake import samples_of
from app.gallery.roster import Roster
from app.gallery.rules import Rules
from models.pool import Channel
from models.sample import Sighting

MAX_COHORT, MIN_COHORT = 4096, 1024
COHORT_PAIRS = 200_000_000
"""Every exemplar meets the whole cohort, so the cohort shrinks to keep to this many pairs."""
MIN_INFRARED = 50


class NonMembers:
    def __init__(self, channels: Mapping[str, Channel], sightings: Sequence[Sighting]) -> None:
        self.samples = samples_of(channels, sightings)
        self.infrared = np.array([each.modality == "infrared" for each in sightings], bool)
        # A sum, so that the order in which they were loaded does not matter.
        self.digest = sum(zlib.crc32(row) for vectors in self.samples.vectors for row in vectors)


def choose_cohort(roster: Roster) -> Ints:
    """The marks of every exemplar, or of a sample of people that each replica would choose too."""
    size = int(np.clip(COHORT_PAIRS // max(len(roster), 1), MIN_COHORT, MAX_COHORT))
    if len(roster) <= size:
        return roster.marks[roster.marks != 0]
    persons = roster.everyone()
    each = max(6, size // len(persons))
    marks: list[int] = []
    for person in persons[np.argsort(roster.keys[persons])[:size]].tolist():
        marks += sorted(roster.marks[roster.slots[person]].tolist())[:each]
        if len(marks) >= size:
            break
    return np.array(marks[:size])


def build_epoch(roster: Roster, lock: Lock, rules: Rules, non_members: NonMembers) -> Epoch:
    with lock:
        marks, persons, holders = choose_cohort(roster), roster.everyone(), roster.holders.copy()
        cohort = roster.marked(marks)
    scorer = _fit(cohort, rules)
    rehearsal = _Rehearsal(scorer, non_members, len(persons)) if scorer else None

    keys, digests = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for block in roster.blocks(persons):
        with lock:
            snapshot = roster.snapshot(block)
        keys.append(snapshot.people.keys)
        digests.append(snapshot.digests)
        if rehearsal and len(snapshot.people):
            rehearsal.meet(snapshot.people)

    sorted_keys, order = np.unique(np.concatenate(keys), return_index=True)
    calibration = None
    fpir = rules.fpir_for(len(persons), max(len(marks), 1))
    if scorer and rehearsal and (thresholds := rehearsal.thresholds(fpir)):
        profiles = rehearsal.profiles.take(order)
        calibration = Fit(scorer.method.statistics, scorer.prior, thresholds, marks, profiles)
    return Epoch(
        recipe(rules.channels, rules.policy),
        time.time(),
        sorted_keys,
        np.concatenate(digests)[order],
        holders,
        non_members.digest,
        calibration,
    )


def _fit(cohort: People, rules: Rules) -> Scorer | None:
    if not ((cohort.held > 0).sum(axis=0)[rules.identifying] >= MIN_HOLDERS).any():
        return None
    if rules.policy.method == "paper":
        return Scorer.fit(Paper.fit(cohort))
    return Scorer.fit(Default.fit(cohort, (~rules.identifying).tolist()))


class _Rehearsal:
    """Fits everyone's profile, and meanwhile notes each stand-in stranger's best score."""

    def __init__(self, scorer: Scorer, non_members: NonMembers, people: int) -> None:
        self._scorer = scorer
        self._infrared = non_members.infrared
        self._non_members = scorer.method.probe(non_members.samples)
        rows, channels = scorer.method.cohort.samples.present.shape
        self._best: Floats = np.full((1 + channels, rows), -np.inf)
        self._best_of_non_members: Floats = np.full(len(self._infrared), -np.inf)
        self.profiles = Profiles.empty(people, channels)
        self._met = 0

    def meet(self, people: People) -> None:
        fitted, best = self._scorer.rehearse(people)
        self.profiles.put(slice(self._met, self._met + len(people)), fitted.profiles)
        self._met += len(people)
        self._best = np.maximum(self._best, best)
        if len(self._infrared):
            best = self._scorer.score(self._non_members, fitted).max(axis=0)
            self._best_of_non_members = np.maximum(self._best_of_non_members, best)

    def thresholds(self, fpir: float) -> Thresholds | None:
        cohort = self._scorer.method.cohort
        usual = threshold_for(self._best[0], fpir, len(cohort))
        if usual is None:
            return None
        strangers = int(np.isfinite(self._best[0]).sum())
        scored = np.isfinite(self._best_of_non_members)
        visible = self._best_of_non_members[scored & ~self._infrared]
        infrared = self._best_of_non_members[scored & self._infrared]
        # Real strangers are better evidence than exemplars, but a few of them may only raise it.
        if (measured := threshold_for(visible, fpir, len(visible))) is not None:
            usual = measured if supported_fpir(len(visible)) <= fpir else max(usual, measured)
            strangers = max(strangers, len(visible))
        holders = (cohort.held > 0).sum(axis=0).tolist()
        alone = [threshold_for(self._best[1 + k], fpir, each) for k, each in enumerate(holders)]
        return Thresholds(
            usual,
            np.array([usual if each is None else max(usual, each) for each in alone]),
            threshold_for(infrared, fpir, len(infrared)) if len(infrared) >= MIN_INFRARED else None,
            strangers,
        )
