"""Runs the service's own `Gallery`, to measure the decisions that a site would really get."""

from collections import deque
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from app.evaluation.learning import learning
from app.evaluation.metrics import Searches, Spread, share
from app.evaluation.samples import Labelled
from app.fusion.samples import Bools
from app.gallery.gallery import Gallery
from app.gallery.types import Decision, Exemplar, Policy, Staleness
from models.sample import Sighting

BATCH = 256
LOOK_AHEAD = 8
REBUILDS = 4
"""How often in a stream a drifted epoch is replaced. The service too searches on meanwhile."""

Rate = TypeVar("Rate", float, Spread)


@dataclass(frozen=True)
class Rates(Generic[Rate]):
    """The errors on a set of queries, of one gallery or over several."""

    fpir: Rate
    """Non-mated queries that were accepted."""
    miss: Rate
    """Mated queries that were not accepted as the right person."""
    fnir: Rate
    """The misses at the threshold that, in hindsight, gives exactly 1% FPIR."""


def mean_rates(trials: Sequence[Rates[float]]) -> Rates[Spread]:
    return Rates(*map(Spread.of, zip(*map(astuple, trials), strict=True)))


class Site:
    """A gallery that is enrolled, searched and enriched as the service does it."""

    def __init__(self, enrolled: Labelled, policy: Policy) -> None:
        self.gallery = Gallery(enrolled.channels, replace(policy, max_admitted=None))
        self.gallery.load(enrolled.exemplars(), len(enrolled))
        self.gallery.refresh()
        self.admitted: list[Exemplar] = []
        """What a stream has left in the gallery."""
        self._people, self._policy = enrolled.people, policy

    def identify(self, sightings: Sequence[Sighting]) -> list[Decision]:
        return [
            decision
            for start in range(0, len(sightings), BATCH)
            for decision in self.gallery.identify(sightings[start : start + BATCH], top_k=1)
        ]

    def rates(self, queries: Labelled, decisions: Sequence[Decision] = ()) -> Rates[float]:
        """Of decisions that were made already, or else of the gallery as it is now."""
        decisions = decisions or self.identify(queries.sightings())
        accepted = np.array([decision.accepted for decision in decisions], dtype=bool)
        searches = Searches(
            np.array([-np.inf if d.score is None else d.score for d in decisions]),
            np.array([named(decision) for decision in decisions]) == queries.identity,
            np.isin(queries.identity, self._people),
        )
        hits = (accepted & searches.right)[searches.mated]
        return Rates(share(accepted[~searches.mated]), 1 - share(hits), searches.fnir())

    def weights(self) -> dict[str, dict[str, float]]:
        """By identity and channel, as the service reports them."""
        profiles = {name: self.gallery.profile(name) for name in self._people.tolist()}
        return {name: profile.weights for name, profile in profiles.items() if profile}

    def stream(self, queries: Labelled, learn: Bools) -> tuple[list[bool], Rates[float]]:
        """Show the queries one by one, and let those in `learn` be admitted.

        Gives whether each admission was the right person, and the rates of the other queries.
        """
        sightings, seconds = queries.sightings(), queries.columns["seconds"].tolist()
        rebuilds = [rows[-1:].tolist() for rows in np.array_split(np.flatnonzero(learn), REBUILDS)]
        verdicts, tested = [], []
        sources = ["site" if each else None for each in learn]
        # Searches run in batches, but whatever follows a change is searched again.
        ahead: deque[Decision] = deque()
        with learning(self.gallery, self._people.tolist(), self._policy.max_admitted) as learner:
            for row, now in enumerate(seconds):
                if learner.expire(now) or not ahead:
                    rows = slice(row, row + LOOK_AHEAD)
                    found = self.gallery.identify(sightings[rows], top_k=1, sources=sources[rows])
                    ahead = deque(found)
                decision = ahead.popleft()
                if not learn[row]:
                    tested.append(decision)
                elif decision.admission.admit and learner.admit(decision, queries, row):
                    verdicts.append(bool(named(decision) == queries.identity[row]))
                    ahead.clear()
                if [row] in rebuilds and self.gallery.staleness() is Staleness.DRIFTED:
                    self.gallery.refresh()
                    ahead.clear()
        self.admitted = list(learner.held.values())
        return verdicts, self.rates(queries.take(~learn), tested)


def named(decision: Decision) -> str:
    """The best candidate, accepted or not. Empty if there is none."""
    return decision.candidates[0].identity_id if decision.candidates else ""
