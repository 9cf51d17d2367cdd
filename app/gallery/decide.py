"""From sightings to decisions: the best candidate's score, its threshold, and the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Floats, Ints, Samples
from app.gallery.admission import Lesson
from app.gallery.comparison import Comparison
from app.gallery.live import Live
from app.gallery.roster import Roster
from app.gallery.rules import Rules
from app.gallery.types import Admission, Candidate, ChannelMatch, Decision, Reason
from app.gallery.witness import Witness
from models.pool import FLOOR_GALLERY
from models.sample import Modality

NOT_CALIBRATED = Admission(False, "not_calibrated")
REJECTED = Admission(False, "rejected")


@dataclass(frozen=True)
class Decider:
    """Used under the gallery's lock."""

    roster: Roster
    live: Live
    rules: Rules
    witness: Witness
    top_k: int
    fpir: float

    def decide(
        self,
        queries: Samples,
        modalities: Sequence[Modality],
        excluded: Sequence[list[int]],
        sources: Sequence[str | None] = (),
        exhaustive: bool = False,
    ) -> list[Decision]:
        """`excluded` lists, for each sighting, the persons who may not be its candidates."""
        if not len(self.roster):
            return [Decision("empty_gallery", None, False, [], NOT_CALIBRATED) for _ in excluded]
        probes = self.live.method.probe(queries)
        scored = self.live.scores(self.roster, probes, self.top_k, exhaustive)
        decisions = []
        for i, (persons, scores) in enumerate(scored):
            if excluded[i]:
                scores = np.where(np.isin(persons, excluded[i]), -np.inf, scores)
            probe, source = probes.take(slice(i, i + 1)), sources[i] if sources else None
            decisions.append(self._decide(probe, modalities[i], persons, scores, source))
        return decisions

    def _decide(
        self, probe: Probes, modality: Modality, persons: Ints, scores: Floats, source: str | None
    ) -> Decision:
        roster, rules, infrared = self.roster, self.rules, modality == "infrared"
        order = np.argsort(-scores, kind="stable")[: self.top_k + 1]
        order = order[np.isfinite(scores[order])]
        pairs = pairwise([*scores[order].tolist(), -np.inf])
        comparisons = [
            Comparison(roster, self.live, person, probe, infrared, self.fpir, *next(pairs))
            for person in persons[order[: self.top_k]].tolist()
        ]
        candidates = [each.candidate() for each in comparisons]
        if not comparisons or not probe.weights[0, rules.identifying].any():
            return self._without_evidence(probe.samples, comparisons, candidates)

        match = comparisons[0]
        reached = match.score >= match.threshold
        note = rules.objection(match) if reached else None
        accepted, lesson = reached and note is None, Lesson(rules, match)
        if source is not None:
            self.witness.note(source, lesson, accepted, persons)
        reason: Reason = "match" if accepted else "unknown_person"
        return Decision(reason, match.threshold, True, candidates, lesson.advice(accepted), note)

    def _without_evidence(
        self, query: Samples, comparisons: list[Comparison], candidates: list[Candidate]
    ) -> Decision:
        """No identifying channel gave a score: the sighting lacks it, or too few people hold it."""
        roster, identifying = self.roster, self.rules.identifying
        usable = identifying & (query.quality[0] > 0)
        waiting = usable & (roster.holders > 0) & ~self.live.method.statistics.used
        is_calibrated = self.live.in_use(roster)[identifying].any().item()
        reason: Reason = "unknown_person" if usable.any() else "unusable_sample"
        if waiting.any() and (len(roster.person_of) <= FLOOR_GALLERY or not is_calibrated):
            reason = "gallery_too_small"
        if not is_calibrated:
            nearest = self._nearest(query, int(waiting.argmax())) if waiting.any() else []
            return Decision(reason, None, False, nearest, NOT_CALIBRATED)
        threshold = (
            comparisons[0].threshold
            if comparisons
            else self.live.usual_threshold(roster, self.fpir)
        )
        note = "too_few_holders" if waiting.any() and reason == "unknown_person" else None
        return Decision(reason, threshold, True, candidates, REJECTED, note)

    def _nearest(self, query: Samples, channel: int) -> list[Candidate]:
        """By raw cosine, which is all that a gallery without any scale can show."""
        roster, name = self.roster, self.rules.channels[channel].name
        rows = len(roster.exemplar_ids)
        slots = np.flatnonzero(roster.samples.present[:rows, channel] & roster.trusted[:rows])
        cosines = np.minimum(roster.samples.vectors[channel][slots] @ query.vectors[channel][0], 1)
        best: dict[str, Candidate] = {}
        for row in np.argsort(-cosines, kind="stable").tolist():
            who, cosine = roster.identity_ids[roster.owner[slots[row]]], float(cosines[row])
            shown = {name: ChannelMatch(cosine, 1.0)}
            best.setdefault(who, Candidate(who, cosine, roster.exemplar_ids[slots[row]], shown))
        return list(best.values())[: self.top_k]


def one_per_identity(decisions: list[Decision]) -> list[Decision]:
    """Nobody is in one frame twice. The best claim to an identity keeps it, but is not learnt."""
    claims: dict[str, list[int]] = {}
    for i, decision in enumerate(decisions):
        if decision.matched is not None:
            claims.setdefault(decision.matched, []).append(i)
    settled = list(decisions)
    for rivals in (each for each in claims.values() if len(each) > 1):
        winner = max(rivals, key=lambda i: decisions[i].candidates[0].score)
        for i in rivals:
            settled[i] = replace(decisions[i], admission=Admission(False, "contested"))
            if i != winner:
                settled[i] = replace(settled[i], reason="unknown_person", note="taken_in_frame")
    return settled
