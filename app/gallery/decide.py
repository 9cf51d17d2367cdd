"""From sightings to decisions: by calibrated scores, or by the floor in a small gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Floats, Ints, Samples
from app.gallery.comparison import Comparison
from app.gallery.live import Live
from app.gallery.roster import Roster
from app.gallery.rules import Rules
from app.gallery.types import Admission, Decision, Reason
from models.sample import Modality

NOT_CALIBRATED = Admission(False, "not_calibrated")


@dataclass(frozen=True)
class Decider:
    """Used under the gallery's lock."""

    roster: Roster
    live: Live
    rules: Rules
    top_k: int

    def decide(
        self,
        queries: Samples,
        modalities: Sequence[Modality],
        excluded: Sequence[list[int]],
        exhaustive: bool = False,
    ) -> list[Decision]:
        """`excluded` lists, for each sighting, the persons who may not be its candidates."""
        if not len(self.roster):
            return [Decision("empty_gallery", None, False, [], NOT_CALIBRATED) for _ in excluded]
        floors = self.rules.floors(len(self.roster.person_of))
        if self.live.scorer is None:
            return [
                self._by_floor(queries.take(slice(i, i + 1)), barred, floors)
                for i, barred in enumerate(excluded)
            ]

        probes = self.live.method.probe(queries)
        scored = self.live.scores(self.roster, probes, self.top_k, exhaustive)
        sure = self.rules.sure_floors(len(self.roster.person_of), self.live.thresholds)
        decisions = []
        for i, (persons, scores) in enumerate(scored):
            probe, modality = probes.take(slice(i, i + 1)), modalities[i]
            identifying = self.rules.identifying & probe.samples.present[0]
            fused = probe.weights[0] > 0
            # An identifying channel that few people hold is not fused, but may have a floor.
            if not (fused[identifying] if identifying.any() else fused).any():
                decisions.append(self._by_floor(probe.samples, excluded[i], floors))
                continue
            if excluded[i]:
                scores = np.where(np.isin(persons, excluded[i]), -np.inf, scores)
            decision = self._by_score(probe, modality, persons, scores)
            clear = self.rules.clear_channels(probe.samples) & (modality == "rgb")
            if not decision.accepted and not np.isnan(sure[clear]).all():
                plain = self._by_floor(probe.samples, excluded[i], np.where(clear, sure, np.nan))
                decision = plain if plain.accepted else decision
            decisions.append(decision)
        return decisions

    def _by_score(
        self, probe: Probes, modality: Modality, persons: Ints, scores: Floats
    ) -> Decision:
        roster, live = self.roster, self.live
        threshold = _threshold(live, probe, modality)
        order = np.argsort(-scores, kind="stable")[: self.top_k + 1]
        order = order[np.isfinite(scores[order])]
        best = scores[order].tolist()
        leads = [score - following for score, following in pairwise([*best, -np.inf])]
        comparisons = [
            Comparison(roster, live, person, probe.samples, probe, best[i], leads[i], threshold)
            for i, person in enumerate(persons[order[: self.top_k]].tolist())
        ]
        candidates = [each.candidate() for each in comparisons]
        usable = (self.rules.identifying & probe.samples.present[0]).any()
        if not candidates or not usable:
            reason: Reason = "unknown_person" if usable else "unusable_sample"
            return Decision(reason, threshold, True, candidates, Admission(False, "rejected"))

        match = comparisons[0]
        reached = match.score >= threshold
        note = self.rules.objection(match, len(roster.person_of)) if reached else None
        accepted = reached and note is None
        known_modality = modality == "rgb" or live.thresholds.infrared is not None
        admission = self.rules.admission(match, accepted, known_modality)
        reason = "match" if accepted else "unknown_person"
        return Decision(reason, threshold, True, candidates, admission, note)

    def _by_floor(self, query: Samples, excluded: list[int], floors: Floats) -> Decision:
        roster = self.roster
        usable = self.rules.identifying & query.present[0] & (query.quality[0] > 0)
        shared = np.flatnonzero(usable & (roster.holders > 0))
        if not len(shared):
            reason: Reason = "unknown_person" if usable.any() else "unusable_sample"
            return Decision(reason, None, False, [], NOT_CALIBRATED)

        channel = int(min(shared, key=lambda k: bool(np.isnan(floors[k]))))
        rows = len(roster.exemplar_ids)
        cosines = roster.samples.vectors[channel][:rows] @ query.vectors[channel][0]
        slots = np.flatnonzero(roster.samples.present[:rows, channel] & roster.trusted[:rows])
        owners = roster.owner[slots[np.argsort(-cosines[slots], kind="stable")]]
        persons = [person for person in dict.fromkeys(owners.tolist()) if person not in excluded]
        candidates = [
            Comparison(roster, self.live, person, query).by_channel(channel)
            for person in persons[: self.top_k]
        ]
        if np.isnan(floors[channel]):
            return Decision("gallery_too_small", None, False, candidates, NOT_CALIBRATED)
        floor = float(floors[channel])
        reason = "match" if candidates and candidates[0].score >= floor else "unknown_person"
        return Decision(reason, floor, False, candidates, NOT_CALIBRATED)


def _threshold(live: Live, probe: Probes, modality: Modality) -> float:
    """The usual threshold, moved towards a channel's own as the query leans on that channel."""
    assert live.scorer is not None
    thresholds, usual = live.thresholds, live.scorer.usual_weights
    usual, share = usual / usual.sum(), probe.weights[0] / probe.weights[0].sum()
    leaning = np.clip((share - usual) / np.maximum(1 - usual, 1e-6), 0, 1)
    threshold = thresholds.usual + float((leaning * (thresholds.alone - thresholds.usual)).max())
    if modality == "infrared" and thresholds.infrared is not None:
        return max(threshold, thresholds.infrared)
    return threshold


def one_per_identity(decisions: list[Decision]) -> list[Decision]:
    """Nobody is in one frame twice. The best claim to an identity keeps it, but is not learnt."""
    claims: dict[str, list[int]] = {}
    for i, decision in enumerate(decisions):
        if decision.matched is not None:
            claims.setdefault(decision.matched, []).append(i)
    settled = list(decisions)
    for rivals in (each for each in claims.values() if len(each) > 1):
        # A calibrated score is better evidence than a raw cosine, and on another scale.
        winner = max(
            rivals, key=lambda i: (decisions[i].calibrated, decisions[i].candidates[0].score)
        )
        for i in rivals:
            settled[i] = replace(decisions[i], admission=Admission(False, "contested"))
            if i != winner:
                settled[i] = replace(settled[i], reason="unknown_person", note="taken_in_frame")
    return settled
