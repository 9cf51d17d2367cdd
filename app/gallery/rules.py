"""The rules between a good score and an accept, and between an accept and an admission."""

from collections.abc import Sequence

import numpy as np

from app.fusion.samples import Bools, Floats, Samples
from app.fusion.threshold import supported_fpir
from app.gallery.comparison import Comparison
from app.gallery.epoch import Thresholds
from app.gallery.types import Admission, Policy
from models.pool import Channel

FLOOR_UNTIL = 50
"""Below this many identities the tail is too uncertain to stand without the floor."""
FLOOR_RELIEF = 5
"""Behind a floor, the threshold may be set for up to this many times the target rate."""
FLOOR_FPIR = 0.01
"""About what a floor lets in."""
SURE_GALLERY = 4
"""A cosine is sure if it would pass the floor of a gallery this many times as large."""
CLEAR = 0.5
"""The quality from which a channel may justify an admission, or overrule the others."""
DUPLICATE = 0.05
"""Vectors are the same sighting within this share of the usual distance between strangers."""

# These are multiples of the accept threshold.
IDENTIFYING_ALONE = 0.5
TRUSTED_ALONE = 0.75
REVIEW_FROM = 0.8
ADMIT_FROM = 1.15
ADMIT_LEAD = 0.5


def same_sighting(cosines: Floats, stranger_cosine: Floats) -> Bools:
    """Which (..., K) raw cosines are too close to 1 to come from another picture."""
    return 1 - cosines <= DUPLICATE * (1 - stranger_cosine) + 1e-6


class Rules:
    def __init__(self, channels: Sequence[Channel], policy: Policy) -> None:
        self.channels = channels
        self.policy = policy
        self.identifying = np.array([not channel.supporting for channel in channels], bool)
        durable = [channel.floor is not None or channel.name == "face" for channel in channels]
        self.anchors = self.identifying & np.array(durable, bool)
        """Channels that a change of clothes leaves alone: the face, and any with a floor."""

    def floors(self, identities: int) -> Floats:
        """(K,), NaN for a channel that has none or only supports."""
        floors = np.array([channel.floor_for(identities) for channel in self.channels], float)
        return np.where(self.identifying, floors, np.nan)

    def clear_channels(self, query: Samples) -> Bools:
        return query.present[0] & (query.quality[0] >= CLEAR)

    def needs_floor(self, identities: int) -> bool:
        return identities < FLOOR_UNTIL and not np.isnan(self.floors(identities)).all()

    def fpir_for(self, identities: int, exemplars: int) -> float:
        """The rate to set the threshold for.

        Where a match must also reach the floor, the threshold is not extrapolated far beyond what
        a few exemplars show. That would only turn away true matches.
        """
        target = self.policy.target_fpir
        if not self.needs_floor(identities):
            return target
        return float(np.clip(1 / exemplars, target, FLOOR_RELIEF * target))

    def sure_floors(self, identities: int, thresholds: Thresholds) -> Floats:
        """(K,) raw cosines that are a match whatever the fused score says, or NaN.

        A threshold from few exemplars must be cautious, and misses faces that are plainly right.
        A floor that rises with the gallery was measured on many more people. So until the gallery
        can vouch for the target itself, a cosine well above such a floor is enough.
        """
        target = self.policy.target_fpir
        applies = FLOOR_FPIR <= target < supported_fpir(thresholds.strangers)
        measured = np.array([channel.floor_rise > 0 for channel in self.channels])
        return np.where(measured & applies, self.floors(SURE_GALLERY * identities), np.nan)

    def objection(self, match: Comparison, identities: int) -> str | None:
        """Why a candidate who reaches the threshold is turned away, if they are."""
        cosines = match.trusted_cosines
        if self.needs_floor(identities) and not (cosines >= self.floors(identities)).any():
            return "below_floor"
        supported = match.weights[~self.identifying].any()
        if supported and match.score_of(self.identifying) < match.bar(IDENTIFYING_ALONE):
            return "only_supporting_evidence"
        # A uniform can outscore everything else, but not a clear view of another face.
        clear_anchors = np.flatnonzero(self.anchors & self.clear_channels(match.query))
        if any(match.contradicted_by(k) for k in clear_anchors.tolist()):
            return "contradicted"
        # Admitted exemplars could otherwise lead, one small step at a time, to someone else.
        if self.policy.admission in ("guarded", "off") and not match.trusted.all():
            trusted = match.score_of(self.identifying, trusted_only=True)
            if not match.trusted.any() or -np.inf < trusted < match.bar(TRUSTED_ALONE):
                return "unlike_trusted_exemplars"
        return None

    def admission(self, match: Comparison, accepted: bool, modality_calibrated: bool) -> Admission:
        rule, eta = self.policy.admission, self.policy.admission_threshold
        if rule == "off":
            return Admission(False, "off")
        if not accepted:
            doubtful = rule == "guarded" and match.score >= match.bar(REVIEW_FROM)
            return Admission(False, "rejected", review=doubtful)
        if self._is_duplicate(match):
            return Admission(False, "duplicate")
        if not modality_calibrated:
            return Admission(False, "infrared_not_calibrated")
        if rule == "score" and match.score <= (match.bar(ADMIT_FROM) if eta is None else eta):
            return Admission(False, "low_score")
        if rule == "margin" and match.lead <= (self._least_lead(match) if eta is None else eta):
            return Admission(False, "small_lead")
        return self._guarded(match) if rule == "guarded" else Admission(True, "admitted")

    def _guarded(self, match: Comparison) -> Admission:
        # Only what an operator vouched for can justify an admission, and a face where there is one.
        vouched = self.identifying & ~np.isnan(match.trusted_cosines)
        has_anchor = match.roster.held[match.person, self.anchors].any()
        witnesses = vouched & self.anchors if has_anchor else vouched
        if not (witnesses & self.clear_channels(match.query)).any():
            return Admission(False, "low_quality")
        if match.score_of(self.identifying, trusted_only=True) < match.bar(ADMIT_FROM):
            return Admission(False, "low_score", review=True)
        if match.lead < self._least_lead(match):
            return Admission(False, "small_lead", review=True)
        return Admission(True, "admitted")

    def _least_lead(self, match: Comparison) -> float:
        return ADMIT_LEAD * max(match.threshold, 1)

    def _is_duplicate(self, match: Comparison) -> bool:
        stranger_cosine = np.nan_to_num(match.live.method.statistics.score_mean)
        same = same_sighting(match.cosines, stranger_cosine)
        return bool(same[:, match.query.present[0]].all(axis=1).any())
