"""One sighting beside one person: the closer look that the best candidates get."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Bools, Floats, People, Samples
from app.fusion.scorer import Fitted
from app.fusion.tails import calibrate
from app.gallery.live import Live
from app.gallery.roster import Roster
from app.gallery.types import Candidate, ChannelMatch


@dataclass
class Comparison:
    """Raw cosines need only the query. All that is fused needs a calibrated search's `probe`."""

    roster: Roster
    live: Live
    person: int
    query: Samples
    probe: Probes | None = None
    score: float = np.nan
    lead: float = np.nan
    """Over the next candidate."""
    threshold: float = np.nan

    def __post_init__(self) -> None:
        self.slots = np.array(self.roster.slots[self.person])
        self.trusted = self.roster.trusted[self.slots]
        self.cosines = self.roster.samples.take(self.slots).cosines(self.query)[:, 0]
        """(rows, K), NaN where either side lacks the channel."""

    @cached_property
    def trusted_cosines(self) -> Floats:
        """(K,) the best cosine with a trusted exemplar, or NaN."""
        return np.fmax.reduce(self.cosines[self.trusted], axis=0, initial=np.nan)

    @property
    def weights(self) -> Floats:
        """(K,) the query's."""
        assert self.probe is not None
        return self.probe.weights[0]

    def bar(self, multiple: float) -> float:
        """A multiple of the threshold, kept in order where the threshold is small or negative."""
        return self.threshold + (multiple - 1) * max(self.threshold, 1)

    def candidate(self) -> Candidate:
        weights = self.live.profiles.weights[self.person] * self.weights
        row, cosines = self.live.method.explain(self.cosines, weights)
        return self._candidate(self.score, row, cosines, weights)

    def by_channel(self, channel: int) -> Candidate:
        """The candidate as one channel's best raw cosine has it."""
        row = int(np.fmax(self.cosines[:, channel], -np.inf).argmax())
        weights = (np.arange(len(self.roster.channels)) == channel).astype(float)
        score = min(float(self.cosines[row, channel]), 1.0)
        return self._candidate(score, row, self.cosines[row], weights)

    def score_of(self, channels: Bools, trusted_only: bool = False) -> float:
        """The score from some channels alone, or −inf if they share none."""
        if trusted_only and not self.trusted.any():
            return -np.inf
        fitted, evidence = self._by_trusted if trusted_only else self._by_all
        profiles, weights = fitted.profiles, self.weights[None] * channels
        fused = self.live.method.fuse(evidence, fitted.people, profiles.weights, weights)
        return calibrate(fused, profiles.tail_mean, profiles.tail_std).item()

    def contradicted_by(self, channel: int) -> bool:
        if np.isnan(self.trusted_cosines[channel]) or not self.weights[channel]:
            return False
        return self.live.method.contradicts(self._by_trusted[1], channel)

    def _candidate(self, score: float, row: int, cosines: Floats, weights: Floats) -> Candidate:
        roster, weights = self.roster, np.where(np.isnan(cosines), 0, weights)
        shares = (weights / weights.sum()).tolist()
        channels = {
            name: ChannelMatch(min(cosine, 1.0), share)
            for name, cosine, share in zip(roster.channels, cosines.tolist(), shares, strict=True)
            if not math.isnan(cosine)
        }
        exemplar_id = roster.exemplar_ids[self.slots[row]]
        return Candidate(roster.identity_ids[self.person], score, exemplar_id, channels)

    @cached_property
    def _by_all(self) -> tuple[Fitted, list[Floats]]:
        return self._with_evidence(self.live.fitted(self.roster, np.array([self.person])))

    @cached_property
    def _by_trusted(self) -> tuple[Fitted, list[Floats]]:
        if self.trusted.all():
            return self._by_all
        fitted = self._by_all[0]
        samples = fitted.people.samples.take(self.trusted)
        people = People(samples, np.array([len(samples)]), fitted.people.keys)
        factors = self.live.method.prepare(people).factors
        return self._with_evidence(replace(fitted, people=people, factors=factors))

    def _with_evidence(self, fitted: Fitted) -> tuple[Fitted, list[Floats]]:
        assert self.probe is not None
        return fitted, self.live.method.evidence(self.probe, fitted.people, fitted.factors)
