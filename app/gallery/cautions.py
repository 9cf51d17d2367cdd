"""Warnings about enrolments that will serve badly."""

from collections.abc import Sequence

import numpy as np

from app.fusion.samples import Bools, Ints, Samples
from app.fusion.scorer import Scorer
from app.fusion.tails import ORDINARY_SCORE
from app.gallery.decide import Decider
from app.gallery.roster import Roster
from app.gallery.rules import CLEAR, Rules
from app.gallery.types import Caution

EXEMPLARS_CHECKED = 5
EXEMPLARS_COMPARED = 32


def on_identity(decider: Decider, identity_id: str) -> list[Caution]:
    trusted = trusted_samples(decider.roster, identity_id)
    clear = (trusted.quality[:, decider.rules.identifying] >= CLEAR).any(axis=1)
    weak = [Caution("weakly_enrolled")] if clear.sum() < 2 else []
    checked = trusted.take(slice(EXEMPLARS_CHECKED))
    others = dict.fromkeys(lookalikes(decider, checked, [[identity_id]] * len(checked)))
    return weak + [Caution("looks_like_other", other) for other in others if other]


def on_sample(other: str | None, is_odd: bool) -> list[Caution]:
    alike = [Caution("looks_like_other", other)] if other else []
    return alike + ([Caution("unlike_self")] if is_odd else [])


def trusted_samples(roster: Roster, identity_id: str) -> Samples:
    person = roster.person_of.get(identity_id)
    slots = np.array([] if person is None else roster.slots[person], np.int64)
    return roster.samples.take(slots[roster.trusted[slots]][:EXEMPLARS_COMPARED])


def lookalikes(
    decider: Decider, queries: Samples, besides: Sequence[Sequence[str]]
) -> list[str | None]:
    """Who each sample would be accepted as, besides the identities that are listed for it."""
    person_of = decider.roster.person_of
    excluded = [[person_of[id] for id in ids if id in person_of] for ids in besides]
    return decider.matches(queries, excluded)


def odd_ones(
    scorer: Scorer, rules: Rules, queries: Samples, owner: Ints, stored: Sequence[Samples]
) -> Bools:
    """Those unlike most of their person's other samples. Two wrong ones are like each other.

    `owner` rises, and gives each query's person as a position in `stored`.
    """
    probes = scorer.method.probe(queries)
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    compared = np.flatnonzero(rank < EXEMPLARS_COMPARED)
    others = Samples.join(queries.take(compared), *stored)
    whose = np.append(owner[compared], np.repeat(np.arange(len(stored)), list(map(len, stored))))
    # A face speaks for itself. Clothes change, and colleagues share them.
    faces = scorer.score_pairs(probes, others, rules.faces)
    scores = np.where(
        np.isfinite(faces), faces, scorer.score_pairs(probes, others, rules.identifying)
    )
    scores[whose[:, None] != owner] = -np.inf
    scores[np.arange(len(compared)), compared] = -np.inf
    return 2 * (scores >= ORDINARY_SCORE).sum(axis=0) < np.isfinite(scores).sum(axis=0)
