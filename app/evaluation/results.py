"""A whole evaluation: what was asked for, and what was measured."""

import json
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from app.evaluation import enrichment, studies
from app.evaluation.compare import TRIALS, Figures, measure
from app.evaluation.datasets import UNKNOWN_CAMERA
from app.evaluation.fusion import CannotMeasure
from app.evaluation.methods import LEARNERS, choose_methods
from app.evaluation.metrics import RATE, Spread
from app.evaluation.samples import Split
from app.evaluation.site import Rates, Site, mean_rates
from app.fusion.registry import METHODS
from app.gallery.types import Policy


@dataclass(frozen=True)
class Plan:
    methods: list[str] = field(default_factory=list)
    """Empty means all."""
    studies: Collection[str] = ()
    trials: int = TRIALS
    target_fpir: float = RATE
    badge_channel: str = "face"
    teachers: Split | None = None
    """Other people, for the methods that learn."""


@dataclass
class Results:
    channels: list[str]
    identities: int
    exemplars: int
    queries: int
    stranger_queries: int
    trials: int
    target_fpir: float
    methods: dict[str, Figures] = field(default_factory=dict)
    service: dict[str, Rates[Spread]] = field(default_factory=dict)
    weights: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """By method, identity and channel."""
    calibration: dict[str, studies.TailEffect] | None = None
    permutation: studies.Permutation | None = None
    exemplar_counts: studies.ExemplarCounts | None = None
    alpha_and_tau: list[studies.Setting] | None = None
    separability: dict[str, studies.Row] | None = None
    combinations: dict[str, studies.Row] | None = None
    query_fusion: dict[str, studies.Row] = field(default_factory=dict)
    halved: bool = True
    """Whether the last two learn from one half of the pack and test the other, in turn."""
    admission_rules: dict[str, enrichment.Enrichment] | None = None
    badge: enrichment.BadgeStudy | None = None
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps(_plain(asdict(self)), allow_nan=False)


def _plain(value: Any) -> Any:
    """JSON has no NaN, so what could not be measured is null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value


def service_rates(split: Split, policy: Policy, trials: int = TRIALS) -> Rates[Spread]:
    return mean_rates([Site(t.gallery, policy).rates(t.queries) for t in split.trials(trials)])


def evaluate(split: Split, plan: Plan, announce: Callable[[str], None] = lambda _: None) -> Results:
    """`announce` is told the name of each step as it starts."""
    methods = choose_methods(split.gallery, plan.methods, plan.teachers)
    # Wrong names and labels should fail at once.
    if plan.teachers:
        plan.teachers.check_teaches(split)
    if "badge" in plan.studies:
        enrichment.badge_channel(split, plan.badge_channel)
    if {"badge", "enrichment"} & {*plan.studies}:
        enrichment.check_labels(split.queries)
    results = _describe(split, plan)

    @contextmanager
    def step(name: str) -> Iterator[None]:
        announce(name)
        try:
            yield
        except CannotMeasure as error:
            results.notes.append(f"Left out {name}: {error.detail}")

    def policy(**changes: Any) -> Policy:
        return Policy(target_fpir=plan.target_fpir, **changes)

    for name, method in methods.items():
        with step(name):
            results.methods[name] = measure(method, split, plan.trials)
    for served in (name for name in METHODS if name in results.methods):
        with step(f"the service with {served}"):
            results.service[served] = service_rates(split, policy(method=served), plan.trials)
            results.weights[served] = Site(split.gallery, policy(method=served)).weights()

    for study in plan.studies:
        with step(f"the {study} study"):
            match study:
                case "calibration":
                    results.calibration = studies.calibration(split, plan.trials)
                case "permutation":
                    results.permutation = studies.permutation(split)
                case "exemplars":
                    results.exemplar_counts = studies.exemplar_counts(split)
                case "alpha-tau":
                    results.alpha_and_tau = studies.alpha_and_tau(split, plan.trials)
                case "separability":
                    results.separability = studies.separability(split, plan.trials)
                case "combination":
                    lessons = studies.lessons(split, plan.teachers)
                    results.combinations = studies.combinations(lessons, plan.trials)
                case "query-fusion":
                    lessons = studies.lessons(split, plan.teachers)
                    for name in (*studies.UNTAUGHT, *LEARNERS):
                        with step(f"{name} in the {study} study"):
                            row = studies.query_fusion(lessons, name, plan.trials)
                            results.query_fusion[name] = row
                case "enrichment":
                    results.admission_rules = {
                        name: enrichment.enrichment(split, policy(admission=rule))
                        for name, rule in enrichment.RULES.items()
                    }
                case "badge":
                    results.badge = enrichment.badge_study(split, plan.badge_channel, policy())
    return results


def _describe(split: Split, plan: Plan) -> Results:
    results = Results(
        [channel.name for channel in split.gallery.channels],
        len(split.gallery.people),
        len(split.gallery),
        len(split.queries),
        int((~split.mated).sum()),
        plan.trials,
        plan.target_fpir,
        halved=plan.teachers is None,
    )
    if (split.queries.labels.camera != UNKNOWN_CAMERA).any():
        results.notes.append(
            "Rank-1 and mAP leave out matches from the query's own camera. "
            "The other rates count them, which is easier."
        )
    fewest = min(int((~trial.mated).sum()) for trial in split.trials(plan.trials))
    if fewest * RATE < 1:
        results.notes.append(
            f"A trial has only {fewest} non-mated queries, and 1% FPIR takes 100. "
            "FNIR is given at their highest score, and is noisy."
        )
    return results
