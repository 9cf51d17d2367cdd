"""The service's own scoring, in app.fusion, as a method to measure. Studies vary its parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.evaluation.metrics import Matcher
from app.evaluation.samples import Labelled
from app.fusion.method import Method, Probes
from app.fusion.paper import Paper, PaperStatistics
from app.fusion.registry import METHODS
from app.fusion.samples import Floats
from app.fusion.scorer import Fitted, Profiles, Scorer
from app.gallery.build import choose_cohort
from app.gallery.roster import Roster
from app.gallery.types import MethodName
from models.errors import BadInput

PART_ROWS = 2048

QueryWeights = Callable[[Labelled], Floats]
"""Queries → their (Q, K) side of Eq. 8."""


class CannotMeasure(BadInput):
    """The pack does not suit a method or a study. The others go on."""


@dataclass(frozen=True)
class Fusion:
    method: MethodName
    query: QueryWeights | None = None
    """Takes the place of what the method makes of a query's quality."""
    adapt: Callable[[Any], Method] | None = None
    """Changes the method, once its statistics are fitted."""
    calibrated: bool = True
    shuffle: int | None = None
    """A seed for dealing each identity another's weights."""

    def __call__(self, gallery: Labelled) -> Matcher:
        scorer, fitted = self.fit(gallery)
        method = scorer.method

        def probes(queries: Labelled) -> Probes:
            usual = method.probe(queries)
            if self.query is None:
                return usual
            whole = method.query_weights(queries.present, np.ones_like(queries.quality))
            return replace(usual, weights=(whole * self.query(queries)).astype(np.float32))

        return Matcher(
            pairs=lambda queries: scorer.score_exemplars(probes(queries), fitted).T,
            people=lambda queries: scorer.score(probes(queries), fitted)[fitted.people.owner].T,
        )

    def fit(self, gallery: Labelled) -> tuple[Scorer, Fitted]:
        roster = Roster(gallery.channels)
        roster.change(gallery.exemplars(), ())
        cohort, trusted = roster.marked(choose_cohort(roster))
        method = METHODS[self.method].fit(cohort, gallery.channels, trusted)
        if self.adapt:
            method = self.adapt(method)
        if not method.statistics.used.any() or not (scorer := Scorer.fit(method)):
            raise CannotMeasure(
                "gallery_too_small",
                f"'{self.method}' cannot be calibrated on {len(gallery.people)} identities with "
                f"{len(gallery)} exemplars. In the 80% of the gallery that a trial enrols, it "
                f"needs {method.least_holders} identities that hold a channel"
                f"{'' if method.is_normal else ', and over 20 exemplars'}.",
            )

        persons = np.array([roster.person_of[name] for name in gallery.people])
        people = roster.snapshot(persons).people
        prepared = method.prepare(people)
        dprime, weights = method.weigh(people, prepared)
        if self.shuffle is not None:
            weights = np.random.default_rng(self.shuffle).permutation(weights)
        profiles = Profiles(dprime, weights, np.zeros(len(people)), np.ones(len(people)))
        if self.calibrated:
            # Each exemplar meets the whole cohort, so a large gallery is fitted a part at a time.
            for part in np.unique(parts := people.starts // PART_ROWS):
                chosen = parts == part
                factors = prepared.factors[chosen[people.owner]]
                own = scorer.profile(people.take(chosen), factors, dprime[chosen], weights[chosen])
                profiles.put(np.flatnonzero(chosen), own)
        return scorer, Fitted(people, prepared.factors, profiles)


def evenly(queries: Labelled) -> Floats:
    return np.ones_like(queries.quality)


def tuned(alpha: float = PaperStatistics.alpha, tau: float = PaperStatistics.tau) -> Fusion:
    """The paper's method."""

    def adapt(paper: Paper) -> Paper:
        return replace(paper, statistics=replace(paper.statistics, alpha=alpha, tau=tau))

    return Fusion("paper", evenly, adapt)


DEFAULT = Fusion("default")
PAPER = tuned()
EQUAL = tuned(alpha=0)
