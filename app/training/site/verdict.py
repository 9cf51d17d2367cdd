"""Whether the site would miss fewer with the new model."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from scipy.stats import binomtest

from app.training.site.replay import Outcome
from app.training.site.visits import Split, Visit

CHANCE = 0.05
"""A difference counts if luck would give it less often than this."""

Finding = Literal["better", "no_better", "worse_for_newcomers", "more_strangers"]


@dataclass(frozen=True)
class Errors:
    """Members who were missed, or strangers who were let in."""

    people: int
    visits: int
    before: int
    after: int


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    learnt: Errors
    held_out: Errors
    """These two count the misses `after` as if no more strangers had been let in than before."""
    strangers: Errors
    gainers: int
    losers: int
    """People who are missed less often, and more often."""


def judge(split: Split, before: Outcome, after: Outcome, target: float) -> Verdict:
    """People count, not visits, since one person's visits succeed and fail together."""
    outsiders = [visit for visit in split.visits if visit.id in after.strangers]
    let_in = ({v for v, m in each.strangers.items() if m >= 0} for each in (before, after))
    strangers = _errors(outsiders, *let_in)
    allowed = max(strangers.before, math.floor(target * strangers.visits))
    # A model that is merely laxer would miss fewer too.
    bar = [*sorted(after.strangers.values(), reverse=True), -math.inf][allowed]
    was = {visit for visit, margin in before.members.items() if margin == -math.inf}
    now = {visit for visit, margin in after.members.items() if margin <= bar}

    tested = [visit for visit in split.visits if visit.id in after.members]
    learnt = {visit.person for visit in split.training}
    new = [visit for visit in tested if visit.person not in learnt]
    gainers, losers = _changes(tested, was, now)
    usual = max(target, strangers.before / strangers.visits)
    finding: Finding = "better"
    if not (len(now) < len(was) and _is_beyond(gainers, gainers + losers, 0.5)):
        finding = "no_better"
    elif _is_beyond((changes := _changes(new, was, now))[1], sum(changes), 0.5):
        finding = "worse_for_newcomers"
    elif _is_beyond(strangers.after, strangers.visits, usual):
        finding = "more_strangers"
    known = _errors([visit for visit in tested if visit.person in learnt], was, now)
    return Verdict(finding, known, _errors(new, was, now), strangers, gainers, losers)


def _errors(visits: Sequence[Visit], before: set[str], after: set[str]) -> Errors:
    ids = {visit.id for visit in visits}
    return Errors(len({v.person for v in visits}), len(ids), len(ids & before), len(ids & after))


def _changes(visits: Iterable[Visit], before: set[str], after: set[str]) -> tuple[int, int]:
    fewer = Counter[str]()
    for visit in visits:
        fewer[visit.person] += (visit.id in before) - (visit.id in after)
    return sum(n > 0 for n in fewer.values()), sum(n < 0 for n in fewer.values())


def _is_beyond(seen: int, trials: int, rate: float) -> bool:
    return trials > 0 and binomtest(seen, trials, rate, alternative="greater").pvalue < CHANCE
