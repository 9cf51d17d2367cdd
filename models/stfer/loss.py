"""The scenario-aware identity loss (Eq. 6–7), and beside it a triplet loss and a teacher's."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.heads import HEADS, TERMS, TIMES

TRIPLET_SCALE = 10.0
TEACHING, GRAM = 10.0, 10.0
"""The weight of the teacher's word beside the label's, and within it that of its cosines."""
NO_OUTFIT = -1
"""Of a picture in simulated clothes, which no other picture shares."""


class Targets(NamedTuple):
    """Each has a row for each picture."""

    person: Tensor
    outfit: Tensor
    """Numbered across all people."""
    infrared: Tensor
    taught: Tensor | None = None
    """The teacher's unit vector of the picture as it was before any change."""


class ScenarioLoss(nn.Module):
    """Long-term heads classify people, and short-term heads outfits.

    Day heads see only RGB, and night heads only infrared.
    """

    wearer: Tensor

    def __init__(
        self,
        dim: int,
        wearer: Sequence[int],
        triplet: float = 0.0,
        teacher_dim: int = 0,
        beside_teacher: bool = False,
    ) -> None:
        """`wearer` gives the person of each outfit."""
        super().__init__()
        # A body model goes by clothes, so it has nothing to teach a long-term head. And where it
        # is served too, a day head that copied it would add little.
        self._pupils = {f"{time}-short" for time in TIMES if time != "day" or not beside_teacher}
        self.triplet = triplet
        self.register_buffer("wearer", torch.tensor(wearer))
        classes = {"short": len(wearer), "long": max(wearer) + 1}
        self.classifiers = nn.ModuleList(
            nn.Linear(dim, classes[term]) for _ in TIMES for term in TERMS
        )
        for parameter in self.classifiers.parameters():
            nn.init.normal_(parameter, std=0.001)
        self.translator = nn.Linear(dim, teacher_dim, bias=False) if teacher_dim else None

    def forward(self, tokens: Tensor, necks: nn.ModuleList, targets: Targets) -> Tensor:
        """`tokens` is the encoder's (batch, 6, dim) output."""
        sees = {"day": ~targets.infrared, "night": targets.infrared}
        losses, confidence = {}, {}
        for index, head in enumerate(HEADS):
            time, term = head.rsplit("-", 1)
            rows = sees.get(time, torch.ones_like(targets.infrared))
            if term == "short":
                rows = rows & (targets.outfit != NO_OUTFIT)
            if rows.sum() < 2:  # BatchNorm has no statistics for less.
                continue
            features, person = necks[index](tokens[rows, index].float()), targets.person[rows]
            label = targets.outfit[rows] if term == "short" else person
            logits = self.classifiers[index](features)
            if term == "short":
                # The same person in other clothes is neither right nor wrong.
                own = (self.wearer == person[:, None]).scatter(1, label[:, None], False)
                logits = logits.masked_fill(own, -math.inf)
            each = functional.cross_entropy(logits, label, reduction="none")
            confidence[time, term] = each.detach().neg().exp().mean()
            losses[time, term] = each.mean()
            if self.triplet:
                losses[time, term] += self.triplet * triplet_loss(features, label, person)
            if head in self._pupils and self.translator is not None and targets.taught is not None:
                taught = targets.taught[rows]
                losses[time, term] += TEACHING * teacher_loss(features, self.translator, taught)
        weights = head_weights(confidence)
        return torch.stack([weights[head] * loss for head, loss in losses.items()]).sum()


def head_weights(confidence: dict[tuple[str, str], Tensor]) -> dict[tuple[str, str], Tensor]:
    """Eq. 7's λ from each (time, term) head's mean true-class probability. Laggards weigh most."""

    def lag(axis: int) -> dict[str, Tensor]:
        groups: dict[str, list[Tensor]] = {}
        for head, probability in confidence.items():
            groups.setdefault(head[axis], []).append(probability)
        doubt = {g: (1 - torch.stack(p).mean()).clamp(min=1e-6).sqrt() for g, p in groups.items()}
        greatest = torch.stack(list(doubt.values())).max()
        return {group: value / greatest for group, value in doubt.items()}

    by_time, by_term = lag(0), lag(1)
    return {(time, term): by_time[time] * by_term[term] for time, term in confidence}


def triplet_loss(features: Tensor, label: Tensor, person: Tensor) -> Tensor:
    """A soft margin between each matching pair and a soft maximum over the other people.

    Taking only the hardest pair and rival, as is usual, gives too noisy a signal for a short run.
    """
    unit = functional.normalize(features)
    scores = TRIPLET_SCALE * unit @ unit.T
    rival = scores.masked_fill(person[:, None] == person, -1e4).logsumexp(dim=1, keepdim=True)
    matches = (label[:, None] == label).fill_diagonal_(False)
    return functional.softplus(rival - scores)[matches].sum() / matches.sum().clamp(min=1)


def teacher_loss(features: Tensor, translator: nn.Module, taught: Tensor) -> Tensor:
    """The features should give the teacher's vectors, and lie among each other as those do."""
    unit = functional.normalize(features)
    apart = 1 - functional.cosine_similarity(translator(features), taught)
    return apart.mean() + GRAM * functional.mse_loss(unit @ unit.T, taught @ taught.T)
