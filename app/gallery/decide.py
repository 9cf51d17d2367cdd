"""From sightings to decisions: the best candidate's score, its threshold, and the rules."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.fusion.method import Probes
from app.fusion.samples import Floats, Ints, Samples
from app.gallery.admission import Lesson
from app.gallery.candidates import describe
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
class Ranking:
    """One sighting's scores."""

    probe: Probes
    considered: Ints
    """Every person who was scored."""
    best: Ints
    """Those who were asked for and one more, best first."""
    scores: Floats
    """Of `best`."""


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
        shortlist = None if exhaustive else max(self.live.method.shortlist, 2 * self.top_k)
        probes, decisions = self.live.method.probe(queries), []
        for i, (persons, scores) in enumerate(self.live.scores(self.roster, probes, shortlist)):
            ranking = self._ranking(probes, i, persons, scores, excluded[i])
            decisions.append(self._decide(ranking, modalities[i], sources[i] if sources else None))
        return decisions

    def matches(
        self, probes: Probes, besides: Sequence[Container[str]], own: int
    ) -> list[str | None]:
        """Whom `decide` would accept each as, besides the identities that are given for it.

        `own` is how many places on a shortlist to leave for those.
        """
        found: list[str | None] = [None] * len(besides)
        if not len(self.roster) or not besides:
            return found
        ids = self.roster.identity_ids
        least = self.live.least_threshold(self.roster, probes, self.fpir)
        # Only the best counts here, so a short list will do.
        scored = self.live.scores(self.roster, probes, self.live.method.shortlist // 4 + own)
        for i, (persons, scores) in enumerate(scored):
            high = persons[scores >= least].tolist()
            excluded = [person for person in high if ids[person] in besides[i]]
            if len(excluded) < len(high):
                match = self._match(self._ranking(probes, i, persons, scores, excluded), "rgb")
                found[i] = ids[match.person] if match and self._accepts(match) else None
        return found

    def _accepts(self, match: Comparison) -> bool:
        return (
            self._can_identify(match.probe)
            and match.score >= match.threshold
            and self.rules.objection(match) is None
        )

    def _can_identify(self, probe: Probes) -> bool:
        return bool(probe.weights[0, self.rules.identifying].any())

    def _ranking(
        self, probes: Probes, query: int, persons: Ints, scores: Floats, excluded: list[int]
    ) -> Ranking:
        if excluded:
            scores = np.where(np.equal.outer(excluded, persons).any(axis=0), -np.inf, scores)
        order = _highest(scores, self.top_k + 1)
        return Ranking(probes.take(slice(query, query + 1)), persons, persons[order], scores[order])

    def _match(self, ranking: Ranking, modality: Modality) -> Comparison | None:
        if not len(ranking.best):
            return None
        person, infrared = int(ranking.best[0]), modality == "infrared"
        scores = [*ranking.scores[:2].tolist(), -np.inf][:2]
        return Comparison(
            self.roster, self.live, person, ranking.probe, infrared, self.fpir, *scores
        )

    def _decide(self, ranking: Ranking, modality: Modality, source: str | None) -> Decision:
        rules, probe, shown = self.rules, ranking.probe, slice(self.top_k)
        candidates = describe(
            self.roster, self.live, probe, ranking.best[shown], ranking.scores[shown]
        )
        match = self._match(ranking, modality)
        if match is None or not self._can_identify(probe):
            return self._without_evidence(probe.samples, match, candidates)

        reached = match.score >= match.threshold
        note = rules.objection(match) if reached else None
        accepted, lesson = reached and note is None, Lesson(rules, match)
        if source is not None:
            self.witness.note(source, lesson, accepted, ranking.considered)
        reason: Reason = "match" if accepted else "unknown_person"
        advice, face = lesson.advice(accepted), float(match.quality[rules.faces].max(initial=0))
        return Decision(reason, match.threshold, True, candidates, advice, note, match.rarity, face)

    def _without_evidence(
        self, query: Samples, match: Comparison | None, candidates: list[Candidate]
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
        threshold = match.threshold if match else self.live.usual_threshold(roster, self.fpir)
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


def _highest(scores: Floats, count: int) -> Ints:
    """The positions of the highest finite scores, best first, and the earlier of two equal."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    high = np.flatnonzero(np.isfinite(scores) & (scores >= least))
    return high[np.argsort(-scores[high], kind="stable")[:count]]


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
