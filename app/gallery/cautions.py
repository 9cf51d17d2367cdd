"""Warnings about enrolments that will serve badly."""

import numpy as np

from app.fusion.samples import Bools, Samples
from app.fusion.tails import ORDINARY_SCORE
from app.gallery.decide import Decider
from app.gallery.rules import CLEAR
from app.gallery.types import Caution

EXEMPLARS_CHECKED = 5
EXEMPLARS_COMPARED = 32


def on_samples(decider: Decider, identity_id: str, queries: Samples) -> list[list[Caution]]:
    """For samples that are to be enrolled together."""
    person = decider.roster.person_of.get(identity_id)
    odd = _odd_ones(decider, queries, _trusted(decider, person))
    return [
        ([Caution("looks_like_other", other)] if other else [])
        + ([Caution("unlike_self")] if unlike else [])
        for other, unlike in zip(_lookalikes(decider, person, queries), odd.tolist(), strict=True)
    ]


def on_identity(decider: Decider, identity_id: str) -> list[Caution]:
    person = decider.roster.person_of.get(identity_id)
    trusted = _trusted(decider, person)
    clear = (trusted.quality[:, decider.rules.identifying] >= CLEAR).any(axis=1)
    weak = [Caution("weakly_enrolled")] if clear.sum() < 2 else []
    others = dict.fromkeys(_lookalikes(decider, person, trusted.take(slice(EXEMPLARS_CHECKED))))
    return weak + [Caution("looks_like_other", other) for other in others if other]


def _trusted(decider: Decider, person: int | None) -> Samples:
    roster = decider.roster
    slots = np.array([] if person is None else roster.slots[person], np.int64)
    return roster.samples.take(slots[roster.trusted[slots]][:EXEMPLARS_COMPARED])


def _lookalikes(decider: Decider, person: int | None, queries: Samples) -> list[str | None]:
    """Who else each sample would be accepted as."""
    own = [] if person is None else [person]
    decisions = decider.decide(queries, ["rgb"] * len(queries), [own] * len(queries))
    return [each.matched for each in decisions]


def _odd_ones(decider: Decider, queries: Samples, stored: Samples) -> Bools:
    """Those unlike most of the person's other samples. Two wrong ones are like each other."""
    rules, scorer = decider.rules, decider.live.scorer
    probes = scorer.method.probe(queries)
    everything = Samples.join(queries.take(slice(EXEMPLARS_COMPARED)), stored)
    # A face speaks for itself. Clothes change, and colleagues share them.
    faces = scorer.score_pairs(probes, everything, rules.faces)
    scores = np.where(
        np.isfinite(faces), faces, scorer.score_pairs(probes, everything, rules.identifying)
    )
    np.fill_diagonal(scores[: min(len(queries), EXEMPLARS_COMPARED)], -np.inf)
    return 2 * (scores >= ORDINARY_SCORE).sum(axis=0) < np.isfinite(scores).sum(axis=0)
