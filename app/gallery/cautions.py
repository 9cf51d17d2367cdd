"""Warnings about enrolments that will serve badly."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Bools, Ints, Samples
from app.fusion.scorer import Scorer
from app.fusion.tails import ORDINARY_SCORE
from app.gallery.decide import Decider
from app.gallery.roster import Roster
from app.gallery.rules import CLEAR, Rules
from app.gallery.types import Caution

EXEMPLARS_CHECKED = 5
EXEMPLARS_COMPARED = 32


@dataclass(frozen=True)
class Examined:
    """Samples that are about to be enrolled, with each person's next to each other."""

    whose: list[str]
    odd: list[bool]
    """Whether each is unlike its person's others."""
    probes: Probes
    scorer: Scorer
    """The one that the probes hold for."""


def on_identity(decider: Decider, identity_id: str) -> list[Caution]:
    roster = decider.roster
    weak = [Caution("weakly_enrolled")] if is_weak(roster, decider.rules, identity_id) else []
    checked = trusted_samples(roster, identity_id).take(slice(EXEMPLARS_CHECKED))
    probes, besides = decider.live.method.probe(checked), [{identity_id}] * len(checked)
    others = dict.fromkeys(lookalikes(decider, probes, [identity_id], besides))
    return weak + [Caution("looks_like_other", other) for other in others if other]


def is_weak(roster: Roster, rules: Rules, identity_id: str) -> bool:
    """Whether they lack a clear trusted sample: of their face, if most people have a face."""
    by_face = 2 * roster.holders[rules.faces].max(initial=0) > len(roster.person_of)
    quality = roster.samples.quality[_trusted_slots(roster, identity_id)]
    return not (quality[:, rules.faces if by_face else rules.identifying] >= CLEAR).any()


def on_sample(other: str | None, is_odd: bool) -> list[Caution]:
    alike = [Caution("looks_like_other", other)] if other else []
    return alike + ([Caution("unlike_self")] if is_odd else [])


def trusted_samples(roster: Roster, identity_id: str) -> Samples:
    return roster.samples.take(_trusted_slots(roster, identity_id)[:EXEMPLARS_COMPARED])


def _trusted_slots(roster: Roster, identity_id: str) -> Ints:
    person = roster.person_of.get(identity_id)
    slots = np.array([] if person is None else roster.slots[person], np.int64)
    return slots[roster.trusted[slots]]


def lookalikes(
    decider: Decider, probes: Probes, whose: Sequence[str], besides: Sequence[Set[str]]
) -> list[str | None]:
    """Who each sample would be accepted as. `besides` has whom to leave out, its owner included."""
    roster = decider.roster
    held = (len(roster.slots[roster.person_of[id]]) for id in whose if id in roster.person_of)
    return decider.matches(probes, besides, max(held, default=0))


def odd_ones(
    scorer: Scorer, rules: Rules, probes: Probes, owner: Ints, stored: Sequence[Samples | None]
) -> Bools:
    """Those unlike most of their person's other samples. Two wrong ones are like each other.

    `owner` rises, and gives each query's person as a position in `stored`.
    """
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    compared = np.flatnonzero(rank < EXEMPLARS_COMPARED)
    known = {person: own for person, own in enumerate(stored) if own}
    if not known and not rank.any():
        return np.zeros(len(owner), bool)
    others = Samples.join(probes.samples.take(compared), *known.values())
    theirs = [person for person, own in known.items() for _ in range(len(own))]
    whose = np.append(owner[compared], theirs)
    # A face speaks for itself. Clothes change, and colleagues share them.
    faces, whole = scorer.score_pairs(probes, others, rules.faces, rules.identifying)
    scores = np.where(np.isfinite(faces), faces, whole)
    scores[whose[:, None] != owner] = -np.inf
    scores[np.arange(len(compared)), compared] = -np.inf
    return 2 * (scores >= ORDINARY_SCORE).sum(axis=0) < np.isfinite(scores).sum(axis=0)
