"""FusionAgent's fusion rule (Zhu et al. 2026). Learnt worth picks the channels, not its agent."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from app.evaluation.baselines import by_best_exemplar
from app.evaluation.fusion import QueryWeights
from app.evaluation.metrics import Matcher
from app.evaluation.protocols import general
from app.evaluation.query.worth import learn_worth
from app.evaluation.samples import Labelled, Split
from app.fusion.samples import MIN_DEVIATION, Bools, Floats, Ints

SHARES = (0, 0.25, 0.5, 0.75, 1)
TOPS = (10, 20, 40)


@dataclass(frozen=True)
class Agent:
    worth: QueryWeights
    share: float
    """A channel is chosen if it is worth this much of the best one, which is the anchor."""
    top: int

    def __call__(self, gallery: Labelled) -> Matcher:
        return by_best_exemplar(
            lambda queries: fuse(queries.cosines(gallery), *self.choose(queries), self.top)
        )

    def choose(self, queries: Labelled) -> tuple[Bools, Ints]:
        """The (Q, K) chosen channels, and each query's anchor."""
        worth = self.worth(queries)
        chosen = queries.present & (worth >= self.share * worth.max(axis=1, keepdims=True))
        return chosen, worth.argmax(axis=1)


@cache
def alone(teachers: Split) -> Agent:
    """The one with the best mAP on the teachers."""
    worth, protocol = learn_worth(teachers), general(teachers)
    agents = (Agent(worth, *setting) for setting in product(SHARES, TOPS))
    return max(agents, key=lambda a: protocol.run(a(teachers.gallery).pairs, teachers).mean_ap)


def weights(teachers: Split) -> QueryWeights:
    agent = alone(teachers)
    return lambda queries: agent.choose(queries)[0].astype(np.float32)


def fuse(cosines: Floats, chosen: Bools, anchor: Ints, top: int) -> Floats:
    """(Q, R, K) → (Q, R): the anchor's score, and z × score from each channel's best `top`."""
    known = ~np.isnan(cosines) & chosen[:, None]
    scores = np.nan_to_num(cosines)
    total = scores[np.arange(len(anchor)), :, anchor]
    for k in range(cosines.shape[2]):
        row, held = np.ascontiguousarray(scores[..., k]), known[..., k]
        count = np.maximum(held.sum(axis=1, keepdims=True), 1)
        centred = (row - row.sum(axis=1, keepdims=True) / count) * held
        std = np.sqrt((centred**2).sum(axis=1, keepdims=True) / count)
        ranked, last = np.where(held, row, -np.inf), -min(top, row.shape[1])
        is_top = ranked >= np.partition(ranked, last, axis=1)[:, [last]]
        total += is_top * centred / np.maximum(std, MIN_DEVIATION) * row
    return np.where(known.any(axis=2), total / (chosen.sum(axis=1, keepdims=True) + 1), np.nan)
