"""What a reply shows of a sighting's best candidates."""

import math

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Floats, Ints
from app.gallery.live import Live
from app.gallery.roster import Roster
from app.gallery.types import Candidate, ChannelMatch


def describe(
    roster: Roster, live: Live, probe: Probes, persons: Ints, scores: Floats
) -> list[Candidate]:
    """All at once, since a caller may ask for a hundred."""
    if not len(persons):
        return []
    snapshot = roster.snapshot(persons)
    people = snapshot.people
    shared = live.profiles.weights[persons] * probe.weights[0] * (people.held > 0)
    weights = live.scorer.chosen(shared)
    rows, cosines = live.method.explain(
        people, people.samples.cosines(probe.samples)[:, 0], weights
    )
    cosines = np.where(weights < shared, np.nan, cosines)  # Only the head that was used is shown.
    weights = np.where(np.isnan(cosines), 0, weights)
    shares = weights / weights.sum(axis=1, keepdims=True)
    columns = (persons, scores, snapshot.slots[rows], np.minimum(cosines, 1), shares)
    return [
        Candidate(
            roster.identity_ids[person],
            score,
            roster.exemplar_ids[slot],
            {
                name: ChannelMatch(cosine, share)
                for name, cosine, share in zip(roster.channels, own, parts, strict=True)
                if not math.isnan(cosine)
            },
        )
        for person, score, slot, own, parts in zip(*(c.tolist() for c in columns), strict=True)
    ]
