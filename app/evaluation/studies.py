"""The fusion paper's ablations, repeated on a pack."""

from dataclasses import dataclass, replace

import numpy as np

from app.evaluation.baselines import baseline
from app.evaluation.compare import ClosedSet, closed_set, fnir, open_set
from app.evaluation.methods import DEFAULT, EQUAL, PAPER, Fusion, TooFewPeople
from app.evaluation.metrics import Method, Spread, search, share
from app.evaluation.samples import Split

PERMUTATIONS = 100
DRAWS = 30
EXEMPLAR_COUNTS = (1, 2, 3, 4, 5, 10, 20)
LEAST_PEOPLE = 25
"""With one exemplar each, the fewest people who leave every identity a tail to calibrate on."""
ALPHAS = (0, 0.25, 0.5, 0.75, 1)
TAUS = (0.1, 0.25, 1, 2, 4)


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
class Setting(ClosedSet):
    alpha: float
    tau: float
    fnir: Spread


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
        raise TooFewPeople(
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
    methods = [replace(PAPER, alpha=alpha) for alpha in ALPHAS]
    methods += [replace(PAPER, tau=tau) for tau in TAUS]
    return [
        Setting(
            **vars(closed_set(method(split.gallery), split)),
            alpha=method.alpha,
            tau=method.tau,
            fnir=fnir(open_set(method, split, trials)),
        )
        for method in methods
    ]
