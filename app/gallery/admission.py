"""What the gallery should learn from a sighting, and when to ask an operator instead."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.fusion.samples import Bools, Floats
from app.fusion.tails import ORDINARY_SCORE
from app.gallery.comparison import Comparison
from app.gallery.rules import CLEAR, USABLE, Rules
from app.gallery.types import Admission

SURE, DOUBTFUL = 0.2, 3.0
"""Multiples of the target rate. Sightings are learnt at the first, and reviewed to the second."""
DUPLICATE = 0.05
"""Vectors are the same sighting within this share of the usual distance between strangers."""

# These are multiples of the accept threshold.
ADMIT_FROM = 1.15
ADMIT_LEAD = 0.5


def same_sighting(cosines: Floats, stranger_cosine: Floats) -> Bools:
    """Which (..., K) raw cosines are too close to 1 to come from another picture.

    Unknown statistics are taken to be close, so that only a true repeat is the same.
    """
    return 1 - cosines <= DUPLICATE * (1 - np.nan_to_num(stranger_cosine, nan=0.9)) + 1e-6


@dataclass
class Lesson:
    """A sighting under its best candidate."""

    rules: Rules
    match: Comparison

    @cached_property
    def is_sure(self) -> bool:
        return self._is_vouched_for(SURE)

    def advice(self, accepted: bool) -> Admission:
        match, rule = self.match, self.rules.policy.admission
        if rule == "off":
            return Admission(False, "off")
        if not accepted:
            return self._review("rejected", rule == "guarded" and self._is_near_miss())
        kept = self._worth_keeping if rule == "guarded" else match.quality > 0
        if kept.any() and self._is_duplicate(kept):
            return Admission(False, "duplicate")
        if match.infrared and match.live.epoch.thresholds.infrared is None:
            return Admission(False, "infrared_not_calibrated")
        refusal = self._guard() if rule == "guarded" else self._papers_rule()
        if refusal:
            return refusal
        outdated = tuple(self._outdated(kept)) if rule == "guarded" else ()
        return Admission(True, "admitted", False, self._names(kept), outdated)

    def _outdated(self, kept: Bools) -> Iterator[tuple[str, str]]:
        """Clothes that a face taught earlier, if unlike these, can only let strangers in."""
        match, faces = self.match, self.rules.faces
        roster, slots = match.roster, match.slots[~match.trusted]
        if not (len(slots) and (faces & match.trusted_channels).any()):
            return
        passing = kept & ~match.live.method.lasting
        for k, channel in enumerate(self.rules.channels):
            if passing[k] and channel.shows not in ("face", "gait") and channel.term != "long":
                alone = np.arange(len(kept)) == k
                [scores] = match.live.scorer.score_pairs(
                    match.probe, roster.samples.take(slots), alone
                )
                for slot in slots[
                    np.isfinite(scores[:, 0]) & (scores[:, 0] < ORDINARY_SCORE)
                ].tolist():
                    yield roster.exemplar_ids[slot], channel.name

    def _papers_rule(self) -> Admission | None:
        match, policy = self.match, self.rules.policy
        if policy.admission == "score":
            value, usual, reason = match.score, match.bar(ADMIT_FROM), "low_score"
        else:
            value, usual, reason = match.score - match.next_score, self._least_lead, "small_lead"
        eta = usual if policy.admission_threshold is None else policy.admission_threshold
        return Admission(False, reason) if value <= eta else None

    def _guard(self) -> Admission | None:
        match = self.match
        if not (self._witnesses and self._worth_keeping.any()):
            return Admission(False, "low_quality")
        if not self.is_sure:
            # If all the trusted channels together are sure, an operator could only agree.
            # Admitted exemplars have no say, or a drift would hide itself from review.
            is_plain = self._reaches(SURE, match.trusted_shared)
            return self._review("low_score", not is_plain and self._is_vouched_for(DOUBTFUL))
        # A runner-up is a rival only if they would have been accepted too.
        if match.next_score >= max(match.threshold, match.score - self._least_lead):
            return self._review("small_lead", True)
        return None

    def _is_near_miss(self) -> bool:
        """What a rule or a stricter request turned away is not in doubt."""
        match = self.match
        least = match.threshold_of(match.weights > 0, self._rate(DOUBTFUL))
        if not (least <= match.score < match.threshold and self._worth_keeping.any()):
            return False
        return self._is_vouched_for(DOUBTFUL) and not self.is_sure

    def _review(self, reason: str, wanted: bool) -> Admission:
        shown = self._names(self.match.quality > 0) if wanted else ()
        return Admission(False, reason, wanted, shown)

    @cached_property
    def _witnesses(self) -> list[Bools]:
        """The sets of channels that may say who this is, by the person's trusted exemplars alone.

        If those have a face, it takes a face: of any quality by itself, or a clear one with help.
        """
        match, rules = self.match, self.rules
        shared = rules.identifying & match.trusted_shared
        clear = shared & (match.quality >= CLEAR)
        if not (rules.faces & match.trusted_channels).any():
            return [shared] if clear.any() else []
        helped = [shared] if (clear & rules.faces).any() else []
        return [each for each in (*helped, shared & rules.faces) if each.any()]

    def _is_vouched_for(self, multiple: float) -> bool:
        return any(self._reaches(multiple, channels) for channels in self._witnesses)

    def _reaches(self, multiple: float, channels: Bools) -> bool:
        match, rate = self.match, self._rate(multiple)
        return match.score_of(channels, trusted_only=True) >= match.threshold_of(channels, rate)

    def _rate(self, multiple: float) -> float:
        """In odds, so that a multiple of a loose target is still a rate."""
        target = self.rules.policy.target_fpir
        return multiple * target / (1 - target + multiple * target)

    @cached_property
    def _worth_keeping(self) -> Bools:
        return self.match.quality >= np.where(self.rules.faces, CLEAR, USABLE)

    @property
    def _least_lead(self) -> float:
        return ADMIT_LEAD * max(self.match.threshold, 1)

    def _is_duplicate(self, channels: Bools) -> bool:
        same = same_sighting(self.match.cosines, self.match.live.method.statistics.score_mean)
        return bool(same[:, channels].all(axis=1).any())

    def _names(self, channels: Bools) -> tuple[str, ...]:
        return tuple(
            each.name for each, kept in zip(self.rules.channels, channels, strict=True) if kept
        )
