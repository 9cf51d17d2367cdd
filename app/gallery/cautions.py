"""Warnings about enrolments that will serve badly."""

import numpy as np

from app.fusion.samples import Samples
from app.gallery.comparison import Comparison
from app.gallery.decide import Decider
from app.gallery.rules import CLEAR
from app.gallery.types import Caution

UNLIKE = 0.5
"""A sample that scores under this multiple of the threshold is unlike the person."""
EXEMPLARS_CHECKED = 5


def on_sample(decider: Decider, identity_id: str, query: Samples) -> list[Caution]:
    person = decider.roster.person_of.get(identity_id)
    cautions = _lookalikes(decider, person, query)
    if person is not None and _unlike(decider, person, query):
        cautions.append(Caution("unlike_self"))
    return cautions


def on_identity(decider: Decider, identity_id: str) -> list[Caution]:
    roster = decider.roster
    person = roster.person_of.get(identity_id)
    if person is None:
        return [Caution("weakly_enrolled")]
    slots = np.array(roster.slots[person])
    trusted = roster.samples.take(slots[roster.trusted[slots]])
    clear = (trusted.quality[:, decider.rules.identifying] >= CLEAR).any(axis=1)
    weak = [Caution("weakly_enrolled")] if clear.sum() < 2 else []
    return weak + _lookalikes(decider, person, trusted.take(slice(EXEMPLARS_CHECKED)))


def _lookalikes(decider: Decider, person: int | None, queries: Samples) -> list[Caution]:
    """Who else these samples would be accepted as."""
    own = [] if person is None else [person]
    decisions = decider.decide(queries, ["rgb"] * len(queries), [own] * len(queries))
    others = dict.fromkeys(each.matched for each in decisions if each.accepted)
    return [Caution("looks_like_other", other) for other in others]


def _unlike(decider: Decider, person: int, query: Samples) -> bool:
    roster, live, rules = decider.roster, decider.live, decider.rules
    if live.scorer:
        own = Comparison(roster, live, person, query, live.method.probe(query))
        # New clothes lower the fused score, so the face alone may also speak for the person.
        best = max(own.score_of(rules.identifying), own.score_of(rules.anchors))
        return -np.inf < best < UNLIKE * live.thresholds.usual
    margins = Comparison(roster, live, person, query).trusted_cosines - rules.floors(1)
    return bool(np.fmax.reduce(margins) < 0)
