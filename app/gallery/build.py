"""Builds an epoch, holding the gallery's lock only to copy one block of people at a time."""

import time

import numpy as np

from app.fusion.default import Default
from app.fusion.registry import METHODS
from app.fusion.samples import Bools, Ints, People
from app.fusion.scorer import Scorer
from app.gallery.epoch import Epoch, recipe
from app.gallery.fair_lock import FairLock
from app.gallery.rehearsal import NonMembers, Rehearsal
from app.gallery.roster import Roster
from app.gallery.rules import Rules
from app.gallery.traffic import News, Traffic

MAX_COHORT, MIN_COHORT = 4096, 1024
COHORT_PAIRS = 200_000_000
"""Every exemplar meets the whole cohort, so the cohort shrinks to keep to this many pairs."""


def block_rows(cohort: People) -> int:
    """How many exemplars meet the cohort at a time. Their pairs take some 50 bytes each."""
    return MIN_COHORT**2 // max(len(cohort.samples), MIN_COHORT)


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


def build_epoch(
    roster: Roster,
    lock: FairLock,
    rules: Rules,
    non_members: NonMembers,
    traffic: Traffic,
    news: News,
) -> Epoch:
    with lock:
        marks, persons, holders = choose_cohort(roster), roster.everyone(), roster.holders.copy()
        cohort, trusted = roster.marked(marks)
    scorer = _fit(cohort, trusted, rules)
    rehearsal = Rehearsal(scorer, non_members, len(persons))

    keys, digests = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for block in roster.blocks(persons, block_rows(cohort)):
        with lock:
            snapshot = roster.snapshot(block)
        keys.append(snapshot.people.keys)
        digests.append(snapshot.digests)
        if len(snapshot.people):
            rehearsal.meet(snapshot.people)

    sorted_keys, order = np.unique(np.concatenate(keys), return_index=True)
    traffic = traffic.joined(news, sorted_keys)
    return Epoch(
        recipe(rules.channels, rules.policy),
        time.time(),
        sorted_keys,
        np.concatenate(digests)[order],
        rehearsal.profiles.take(order),
        holders,
        non_members.digest,
        marks,
        scorer.method.statistics,
        scorer.prior,
        traffic,
        rehearsal.thresholds(holders, trusted, traffic, rules.policy.target_fpir),
    )


def _fit(cohort: People, trusted: Bools, rules: Rules) -> Scorer:
    """Other methods need a crowd, so `default` decides while they would leave a channel out."""
    wanted = METHODS[rules.policy.method]
    holders = (cohort.held > 0).sum(axis=0) * rules.identifying
    known = np.array([c.floor is not None or c.curve is not None for c in rules.channels], bool)
    crowded = holders >= wanted.least_holders
    suits = crowded.any() and not (known & (holders > 0) & ~crowded).any()
    if suits and (scorer := Scorer.fit(wanted.fit(cohort, rules.channels, trusted))):
        return scorer
    return Scorer.on_normal_scale(Default.fit(cohort, rules.channels, trusted))
