"""The methods that are compared. `paper` and `default` run the service's scoring in app.fusion."""

from dataclasses import dataclass, replace

import numpy as np

from app.evaluation.baselines import RULES, baseline, channel_alone
from app.evaluation.metrics import Matcher, Method
from app.evaluation.samples import Labelled
from app.fusion.default import Default
from app.fusion.paper import Paper
from app.fusion.samples import MIN_HOLDERS, Floats
from app.fusion.scorer import Fitted, Profiles, Scorer
from app.gallery.build import choose_cohort
from app.gallery.roster import Roster
from app.gallery.types import MethodName
from models.errors import BadInput
from models.pool import FLOOR_GALLERY

PART_ROWS = 2048


@dataclass(frozen=True)
class Fusion:
    """One setting of one of the service's methods."""

    method: MethodName
    quality: bool = True
    """Whether the queries' quality is used."""
    calibrated: bool = True
    alpha: float = 0.5
    tau: float = 0.5
    shuffle: int | None = None
    """A seed for dealing each identity another's weights."""

    def __call__(self, gallery: Labelled) -> Matcher:
        scorer, fitted = self.fit(gallery)

        def seen(queries: Labelled) -> Labelled:
            whole = np.ones_like(queries.quality)
            return queries if self.quality else replace(queries, quality=whole)

        def people(queries: Labelled) -> Floats:
            return scorer.score(scorer.method.probe(seen(queries)), fitted)[fitted.people.owner].T

        return Matcher(lambda queries: scorer.score_exemplars(seen(queries), fitted).T, people)

    def fit(self, gallery: Labelled) -> tuple[Scorer, Fitted]:
        roster = Roster(gallery.channels)
        roster.change(gallery.exemplars(), ())
        cohort, trusted = roster.marked(choose_cohort(roster))
        scorer = (
            Scorer.fit(Paper.fit(cohort, self.alpha, self.tau))
            if self.method == "paper"
            else Scorer.on_normal_scale(Default.fit(cohort, gallery.channels, trusted))
        )
        if scorer is None or not scorer.method.statistics.used.any():
            raise TooFewPeople(
                "gallery_too_small",
                f"'{self.method}' cannot be calibrated on {len(gallery.people)} identities with "
                f"{len(gallery)} exemplars. In the 80% of the gallery that a trial enrols, "
                f"'default' needs {FLOOR_GALLERY + 1} identities that hold a channel, and 'paper' "
                f"{MIN_HOLDERS} and over 20 exemplars.",
            )

        persons = np.array([roster.person_of[name] for name in gallery.people])
        people = roster.snapshot(persons).people
        prepared = scorer.method.prepare(people)
        dprime, weights = scorer.method.weigh(people, prepared)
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


class TooFewPeople(BadInput):
    """The gallery is too small for the service's methods."""


EQUAL = Fusion("paper", quality=False, alpha=0)
PAPER = Fusion("paper", quality=False)
DEFAULT = Fusion("default")
FUSIONS = {
    "equal-calibrated": EQUAL,
    "paper": PAPER,
    "paper-quality": Fusion("paper"),
    "default": DEFAULT,
}


def choose_methods(gallery: Labelled, names: list[str]) -> dict[str, Method]:
    """With no names, all that differ: one channel leaves nothing to fuse or to weigh."""
    alone = {f"only-{c.name}": channel_alone(k) for k, c in enumerate(gallery.channels)}
    known: dict[str, Method] = alone | {name: baseline(name) for name in RULES} | FUSIONS
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            "unknown_method", f"Expected a method from {', '.join(known)}, got '{unknown[0]}'."
        )
    if not names and len(alone) == 1:
        names = [*alone, "paper", "default"]
    return {name: method for name, method in known.items() if name in names or not names}
