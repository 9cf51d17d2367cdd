"""The fusion paper's ablations, repeated on a pack."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from app.evaluation.baselines import baseline
from app.evaluation.compare import ClosedSet, closed_set, fnir, open_set
from app.evaluation.fusion import DEFAULT, EQUAL, PAPER, CannotMeasure, Fusion, tuned
from app.evaluation.methods import FUSIONS, LEARNERS
from app.evaluation.metrics import Method, Spread, search, share
from app.evaluation.query import combination, qme
from app.evaluation.samples import LEAST_IDENTITIES, Split
from app.evaluation.separability import APPROACHES
from app.fusion.paper import PaperStatistics

PERMUTATIONS = 100
DRAWS = 30
EXEMPLAR_COUNTS = (1, 2, 3, 4, 5, 10, 20)
LEAST_PEOPLE = 25
"""With one exemplar each, the fewest people who leave every identity a tail to calibrate on."""
ALPHAS = (0, 0.25, 0.5, 0.75, 1)
TAUS = (0.1, 0.25, 1, 2, 4)
UNTAUGHT = ("z-score", "paper", "paper-quality", "default")
"""What the methods that learn are set beside."""

Lesson = tuple[Split, Split]
"""The people to learn from, and those to test on."""


@dataclass(frozen=True)
class TailEffect:
    off: Spread
    on: Spread


@dataclass(frozen=True)
class Permutation:
    own: ClosedSet
    equal: ClosedSet
    shuffled: list[ClosedSet]


@dataclass(frozen=True)
class ExemplarCounts:
    people: int
    rank1: dict[int, dict[str, Spread]]


@dataclass(frozen=True)
class Row(ClosedSet):
    fnir: Spread

    @classmethod
    def of(cls, tests: Sequence[tuple[Method, Split]], trials: int) -> "Row":
        """The mean over these methods, each on its own people."""
        closed = [astuple(closed_set(method(split.gallery), split)) for method, split in tests]
        searches = [each for method, split in tests for each in open_set(method, split, trials)]
        rank1, mean_ap, tar = np.mean(closed, axis=0).tolist()
        return cls(rank1, mean_ap, tar, fnir(searches))


@dataclass(frozen=True)
class Setting(Row):
    alpha: float
    tau: float


def calibration(split: Split, trials: int) -> dict[str, TailEffect]:
    """FNIR without and with each identity's tail."""

    def both(method: Fusion) -> TailEffect:
        settings = replace(method, calibrated=False), method
        return TailEffect(*(fnir(open_set(each, split, trials)) for each in settings))

    return {"equal weights": both(EQUAL), "paper": both(PAPER), "default": both(DEFAULT)}


def permutation(split: Split, count: int = PERMUTATIONS) -> Permutation:
    """Does it matter that each identity gets its own weights, and not another's?"""
    shuffles = (replace(PAPER, shuffle=seed) for seed in range(count))
    own, equal, *shuffled = (closed_set(m(split.gallery), split) for m in (PAPER, EQUAL, *shuffles))
    return Permutation(own, equal, shuffled)


def exemplar_counts(split: Split, draws: int = DRAWS) -> ExemplarCounts:
    """Rank-1 on the same people, with more and more of their exemplars in paired draws."""
    people, held = np.unique(split.gallery.identity, return_counts=True)
    enough = max(LEAST_PEOPLE, len(people) // 3)
    counts = [count for count in EXEMPLAR_COUNTS if (held >= count).sum() >= enough]
    if not counts:
        raise CannotMeasure(
            "gallery_too_small",
            f"The exemplar study needs {LEAST_PEOPLE} identities, but has {len(people)}.",
        )
    kept = people[held >= counts[-1]]
    gallery, queries = (s.take(np.isin(s.identity, kept)) for s in (split.gallery, split.queries))
    _, first, person = np.unique(gallery.identity, return_index=True, return_inverse=True)
    methods: dict[str, Method] = {
        "z-score": baseline("z-score"),
        "paper": PAPER,
        "default": DEFAULT,
    }

    def rank1(method: Method, count: int, seed: int) -> float:
        order = np.lexsort((np.random.default_rng(seed).random(len(gallery)), person))
        drawn = Split(gallery.take(order[np.arange(len(gallery)) - first[person] < count]), queries)
        return share(search(method(drawn.gallery).people, drawn).right)

    table = {
        count: {
            name: Spread.of(rank1(method, count, seed) for seed in range(draws))
            for name, method in methods.items()
        }
        for count in counts
    }
    return ExemplarCounts(len(kept), table)


def alpha_and_tau(split: Split, trials: int) -> list[Setting]:
    settings = [(alpha, PaperStatistics.tau) for alpha in ALPHAS]
    settings += [(PaperStatistics.alpha, tau) for tau in TAUS]
    return [
        Setting(**vars(Row.of([(tuned(alpha, tau), split)], trials)), alpha=alpha, tau=tau)
        for alpha, tau in settings
    ]


def separability(split: Split, trials: int) -> dict[str, Row]:
    """Table A2."""
    return {name: Row.of([(method, split)], trials) for name, method in APPROACHES.items()}


def lessons(split: Split, teachers: Split | None) -> list[Lesson]:
    """Without other people to learn from, each half of the pack teaches for the other."""
    if teachers:
        return [(teachers, split)]
    first, second = halves = split.halves
    if any(len(h.gallery.people) < LEAST_IDENTITIES or not h.mated.any() for h in halves):
        raise CannotMeasure(
            "gallery_too_small",
            f"Each half of the pack needs {LEAST_IDENTITIES} identities, and a query of one.",
        )
    return [(first, second), (second, first)]


def query_fusion(lessons: Sequence[Lesson], name: str, trials: int) -> Row:
    """One of `UNTAUGHT` or of the learners."""
    learn = LEARNERS.get(name, lambda _: FUSIONS[name])
    return Row.of([(learn(teachers), tested) for teachers, tested in lessons], trials)


def combinations(lessons: Sequence[Lesson], trials: int) -> dict[str, Row]:
    """Table A1, with QME's weights."""
    tests = [(combination.rules(qme.weights(teachers)), tested) for teachers, tested in lessons]
    return {
        name: Row.of([(rules[name], tested) for rules, tested in tests], trials)
        for name in tests[0][0]
    }
