"""One sighting beside one person: the closer look that the best candidate gets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Bools, Floats, People
from app.fusion.scorer import Fitted
from app.fusion.tails import calibrate
from app.gallery.live import Live
from app.gallery.roster import Roster


@dataclass
class Comparison:
    roster: Roster
    live: Live
    person: int
    probe: Probes
    infrared: bool
    fpir: float
    """The rate that this sighting is held to."""
    score: float
    next_score: float
    """That of the next candidate."""

    def __post_init__(self) -> None:
        self.slots = np.array(self.roster.slots[self.person])
        self.trusted = self.roster.trusted[self.slots]
        held = self.roster.held[self.person] > 0
        self._shared = self.live.profiles.weights[self.person] * self.probe.weights[0] * held
        self.weights = self.live.scorer.chosen(self._shared)
        """(K,) above 0 in the channels that the score rests on."""

    @cached_property
    def cosines(self) -> Floats:
        """(rows, K), NaN where either side lacks the channel."""
        return self.roster.samples.take(self.slots).cosines(self.probe.samples)[:, 0]

    @cached_property
    def quality(self) -> Floats:
        """(K,) the sighting's, which is 0 in a channel that it lacks."""
        return self.probe.samples.quality[0]

    @cached_property
    def trusted_cosines(self) -> Floats:
        """(K,) the best cosine with a trusted exemplar, or NaN."""
        return np.fmax.reduce(self.cosines[self.trusted], axis=0, initial=np.nan)

    @cached_property
    def trusted_channels(self) -> Bools:
        """(K,) those in which an operator has vouched for the person."""
        return self.roster.samples.present[self.slots[self.trusted]].any(axis=0)

    @cached_property
    def trusted_shared(self) -> Bools:
        """(K,) those that the score by trusted exemplars rests on."""
        return self.live.scorer.chosen(self._shared * self.trusted_channels) > 0

    @cached_property
    def threshold(self) -> float:
        return self.threshold_of(self.weights > 0, self.fpir)

    @property
    def rarity(self) -> float:
        asked = self.probe.weights[0] > 0
        return self.live.rarity(self.roster, asked, self.weights, self.score, self.infrared)

    def threshold_of(self, channels: Bools, fpir: float) -> float:
        """For the score from these channels, as far as this sighting and person share them."""
        asked, weights = self.probe.weights[0] > 0, self.live.scorer.chosen(self._shared * channels)
        return self.live.threshold(self.roster, asked, weights, fpir, self.infrared)

    def bar(self, multiple: float) -> float:
        """A multiple of the threshold, kept in order where the threshold is small or negative."""
        return self.threshold + (multiple - 1) * max(self.threshold, 1)

    def score_of(self, channels: Bools, trusted_only: bool = False) -> float:
        """The score from some channels alone, or −inf if they share none."""
        if trusted_only and not self.trusted.any():
            return -np.inf
        if (not trusted_only or self.trusted.all()) and not self.weights[~channels].any():
            return self.score
        fitted, evidence = self._by_trusted if trusted_only else self._by_all
        profiles, weights = fitted.profiles, self.probe.weights * channels
        fused = self.live.method.fuse(evidence, fitted.people, profiles.weights, weights)
        return calibrate(fused, profiles.tail_mean, profiles.tail_std).item()

    def contradicted_by(self, channel: int) -> bool:
        if not self.trusted_shared[channel]:
            return False
        return self.live.method.contradicts(self._by_trusted[1], channel)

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
        return fitted, self.live.method.evidence(self.probe, fitted.people, fitted.factors)
