"""Sets an epoch's thresholds, by how each kind of stranger scores against the whole gallery."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from app.fusion.curves import DEVIATES, of_strangers, refine
from app.fusion.samples import Bools, Floats, Ints, People
from app.fusion.scorer import Profiles, Scorer
from app.fusion.threshold import Thresholds, rarity_of, supported_fpir
from app.gallery.intake import samples_of
from app.gallery.traffic import Traffic
from models.pool import Channel
from models.sample import Sighting

NON_MEMBER_WORTH = 3.0
"""What the gallery says counts for little beside real strangers."""
MIN_INFRARED = 50


class NonMembers:
    def __init__(self, channels: Mapping[str, Channel], sightings: Sequence[Sighting]) -> None:
        self.samples = samples_of(channels, sightings)
        self.infrared = np.array([each.modality == "infrared" for each in sightings], bool)
        # A sum, so that the order in which they were loaded does not matter.
        self.digest = sum(zlib.crc32(row) for vectors in self.samples.vectors for row in vectors)


class Rehearsal:
    """Fits everyone's profile, and meanwhile notes each stranger's best score."""

    def __init__(self, scorer: Scorer, non_members: NonMembers, people: int) -> None:
        self._scorer = scorer
        self._infrared = non_members.infrared
        self._non_members = scorer.method.probe(non_members.samples)
        rows, channels = scorer.method.cohort.samples.present.shape
        self._best: Floats = np.full((1 + channels, rows), -np.inf)
        self._best_of_non_members: Floats = np.full((1 + channels, len(self._infrared)), -np.inf)
        self.profiles = Profiles.empty(people, channels)
        self._met = 0

    def meet(self, people: People) -> None:
        fitted, best = self._scorer.rehearse(people)
        self.profiles.put(slice(self._met, self._met + len(people)), fitted.profiles)
        self._met += len(people)
        self._best = np.maximum(self._best, best)
        if len(self._infrared):
            best = self._scorer.score_views(self._non_members, fitted).max(axis=1)
            self._best_of_non_members = np.maximum(self._best_of_non_members, best)

    def thresholds(
        self, holders: Ints, trusted: Bools, traffic: Traffic, target: float
    ) -> Thresholds:
        """Each source refines what those before it say.

        Only the cohort's `trusted` rows stand in for strangers, since a camera chose the rest.
        """
        method, people = self._scorer.method, np.array([self._met, *holders])
        stand_ins = rarity_of(np.where(trusted, self._best, -np.inf), people[:, None] - 1)
        curves = []
        for rarities in stand_ins:
            scored = ~np.isnan(rarities)
            # One person's exemplars score alike, and two people meet in both directions.
            evidence = min(scored.sum() / 2, len(np.unique(method.cohort.owner[scored])))
            rarities, worth = rarities[scored], method.scale_worth
            kept = of_strangers(DEVIATES, rarities, evidence, worth)
            curves.append(refine(DEVIATES, rarities[kept], evidence, worth))

        known = rarity_of(self._best_of_non_members, people[:, None])
        visible, strangers = _refined(np.array(curves), known[:, ~self._infrared], target)
        usual = np.array(
            [traffic.refine(each, view, people[view]) for view, each in enumerate(visible)]
        )
        infrared, at_night = _refined(usual, known[:, self._infrared], target)
        return Thresholds(
            usual,
            np.maximum(usual, infrared) if at_night >= MIN_INFRARED else None,
            max(int((~np.isnan(stand_ins[0])).sum()), strangers),
            int((~np.isnan(known[0])).sum()) - strangers - at_night,
        )


def _refined(curves: Floats, rarities: Floats, target: float) -> tuple[Floats, int]:
    """By non-members' (1 + K, samples) rarities. Also gives how many were taken for strangers."""
    strangers = ~np.isnan(rarities[0])
    for curve, row in zip(curves, rarities, strict=True):
        scored = ~np.isnan(row)
        strangers[scored] &= of_strangers(curve, row[scored], scored.sum(), NON_MEMBER_WORTH)
    refined = []
    for curve, row in zip(curves, rarities, strict=True):
        kept = row[strangers & ~np.isnan(row)]
        measured = refine(curve, kept, len(kept), NON_MEMBER_WORTH)
        # A few easy samples prove nothing, so until they can vouch for the target they only raise.
        vouches = (supported_fpir(len(kept)) or 1) <= target
        refined.append(measured if vouches else np.maximum(curve, measured))
    return np.array(refined), int(strangers.sum())
