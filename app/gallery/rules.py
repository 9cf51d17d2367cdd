"""The rules between a good score and an accept."""

from collections.abc import Sequence

import numpy as np

from app.fusion.tails import ORDINARY_SCORE
from app.gallery.comparison import Comparison
from app.gallery.types import Policy
from models.pool import Channel

CLEAR = 0.5
"""The quality from which a face may overrule the other channels, or be learnt."""
USABLE = 0.3
"""Below this quality, a channel says too little to speak against a match, or to be learnt."""
FLOOR_BINDS = 50
"""Below this many identities, the pool file promises that nothing under a floor is a match."""

# These are multiples of the accept threshold.
IDENTIFYING_ALONE = 0.5
TRUSTED_ALONE = 0.75


class Rules:
    def __init__(self, channels: Sequence[Channel], policy: Policy) -> None:
        self.channels = channels
        self.policy = policy
        self.identifying = np.array([not channel.supporting for channel in channels], bool)
        self.faces = self.identifying & np.array([c.shows == "face" for c in channels], bool)

    def objection(self, match: Comparison) -> str | None:
        """Why a candidate who reaches the threshold is turned away, if they are."""
        if self._is_below_floor(match):
            return "below_floor"
        if match.score_of(self.identifying) < match.bar(IDENTIFYING_ALONE):
            return "only_supporting_evidence"
        # A uniform can outscore everything else, but not a clear view of another face.
        clear_faces = np.flatnonzero(self.faces & (match.quality >= CLEAR))
        if any(match.contradicted_by(k) for k in clear_faces.tolist()):
            return "contradicted"
        if self.policy.admission in ("guarded", "off") and self._has_drifted(match):
            return "unlike_trusted_exemplars"
        return None

    def _is_below_floor(self, match: Comparison) -> bool:
        identities = len(match.roster.person_of)
        if identities >= FLOOR_BINDS:
            return False
        floors = np.array([channel.floor_for(identities) for channel in self.channels], float)
        floored = self.identifying & ~np.isnan(floors) & (match.weights > 0)
        if not floored.any() or (match.trusted_cosines >= floors)[floored].any():
            return False
        return match.score_of(self.identifying & ~floored) < match.bar(IDENTIFYING_ALONE)

    def _has_drifted(self, match: Comparison) -> bool:
        """Admitted exemplars could lead, one small step at a time, to someone else."""
        if match.trusted.all() or not match.trusted.any():
            return not match.trusted.any()
        least = match.bar(TRUSTED_ALONE)
        if not -np.inf < match.score_of(self.identifying, trusted_only=True) < least:
            return False
        # What a trusted face has taught is no drift, unless this sighting's face says otherwise.
        if not (self.faces & match.trusted_channels).any():
            return True
        face = match.score_of(self.faces & (match.quality >= USABLE), trusted_only=True)
        return (
            -np.inf < face < ORDINARY_SCORE
            or match.score_of(self.identifying & ~self.faces) < least
        )
