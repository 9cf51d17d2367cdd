"""The methods that are compared. A new one is a module, and a line here."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from app.evaluation.baselines import RULES, baseline, channel_alone
from app.evaluation.fusion import DEFAULT, EQUAL, PAPER, Fusion, QueryWeights
from app.evaluation.metrics import Method
from app.evaluation.query import fusion_agent, qme
from app.evaluation.query.worth import learn_worth
from app.evaluation.samples import Labelled, Split
from app.fusion.registry import METHODS
from models.errors import BadInput

Learner = Callable[[Split], Method]
"""Learns from the gallery and queries of people who are not tested."""


def _composed(method: Fusion, learn: Callable[[Split], QueryWeights]) -> Learner:
    return lambda teachers: replace(method, query=learn(teachers))


FUSIONS: dict[str, Method] = {
    **{name: baseline(name) for name in RULES},
    "equal-calibrated": EQUAL,
    "paper": PAPER,
    "paper-quality": Fusion("paper"),
    **{name: Fusion(name) for name in METHODS if name != "paper"},
}
LEARNERS: dict[str, Learner] = {
    "qme": qme.alone,
    "fusion-agent": fusion_agent.alone,
    "paper-qme": _composed(PAPER, qme.weights),
    "paper-fusion-agent": _composed(PAPER, fusion_agent.weights),
    "default-qme": _composed(DEFAULT, qme.weights),
    "default-fusion-agent": _composed(DEFAULT, fusion_agent.weights),
    "default-worth": _composed(DEFAULT, learn_worth),
}


def choose_methods(
    gallery: Labelled, names: list[str], teachers: Split | None = None
) -> dict[str, Method]:
    """With no names, all that differ: one channel leaves nothing to fuse or to weigh."""
    alone = {f"only-{c.name}": channel_alone(k) for k, c in enumerate(gallery.channels)}
    known = alone | FUSIONS
    if teachers:
        known |= {name: _taught(learner, teachers) for name, learner in LEARNERS.items()}
    for name in names:
        if name in LEARNERS and not teachers:
            raise BadInput(
                "needs_teachers",
                f"'{name}' learns from people who are not tested. Give a pack of them with "
                "--learn-from, or use --study query-fusion, which halves this one.",
            )
        if name not in known:
            raise BadInput(
                "unknown_method",
                f"Expected a method from {', '.join(known | LEARNERS)}, got '{name}'.",
            )
    if not names and len(alone) == 1:
        names = [*alone, *METHODS]
    return {name: method for name, method in known.items() if name in names or not names}


def _taught(learner: Learner, teachers: Split) -> Method:
    """It learns once, and only if it is measured."""
    method = cache(partial(learner, teachers))
    return lambda gallery: method()(gallery)
