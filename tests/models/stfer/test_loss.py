import math

import pytest
import torch
from torch import nn

from models.heads import HEADS
from models.stfer.loss import ScenarioLoss, Targets, head_weights, triplet_loss

WEARER = [0, 0, 0, 1]
NO_NECKS = nn.ModuleList(nn.Identity() for _ in HEADS)


def targets(outfits, infrared):
    outfits = torch.tensor(outfits)
    return Targets(torch.tensor(WEARER)[outfits], outfits, torch.tensor(infrared))


def test_own_other_outfits_are_not_negatives():
    loss = ScenarioLoss(4, WEARER)
    for parameter in loss.parameters():
        nn.init.zeros_(parameter)
    # Each of the four heads that see RGB guesses between two: this person, or the other.
    actual = loss(torch.ones(2, 6, 4), NO_NECKS, targets([0, 1], [False, False]))
    assert actual.item() == pytest.approx(4 * math.log(2))


@pytest.mark.parametrize(
    ("beside_teacher", "pupils"),
    [
        (False, ["day-short", "night-short", "all-day-short"]),
        (True, ["night-short", "all-day-short"]),
    ],
)
def test_which_heads_the_teacher_teaches(beside_teacher, pupils):
    loss = ScenarioLoss(4, WEARER, teacher_dim=3, beside_teacher=beside_teacher)
    tokens = torch.randn(4, 6, 4, requires_grad=True)
    batch = targets([0, 3, 1, 3], [False, False, True, True])
    alone, taught = (
        torch.autograd.grad(loss(tokens, NO_NECKS, each), tokens)[0]
        for each in (batch, batch._replace(taught=torch.eye(4, 3)))
    )
    assert [h for n, h in enumerate(HEADS) if not alone[:, n].equal(taught[:, n])] == pupils


def test_heads_see_only_their_own_light():
    tokens = torch.randn(4, 6, 4, requires_grad=True)
    batch = targets([0, 3, 1, 3], [False, False, True, True])
    ScenarioLoss(4, WEARER, triplet=1)(tokens, NO_NECKS, batch).backward()
    day, night = [True, True, False, False, True, True], [False, False, True, True, True, True]
    assert tokens.grad.any(dim=2).tolist() == [day, day, night, night]


def test_a_lone_infrared_picture_does_not_break_batch_norm():
    necks = nn.ModuleList(nn.BatchNorm1d(4) for _ in HEADS)
    batch = targets([0, 3, 1], [False, False, True])
    assert ScenarioLoss(4, WEARER)(torch.randn(3, 6, 4), necks, batch).isfinite()


def test_the_least_confident_groups_weigh_most():
    confidence = {
        (time, term): torch.tensor(probability)
        for time, probability in (("day", 0.84), ("night", 0.36))
        for term in ("short", "long")
    }
    weights = head_weights(confidence)
    assert [w.item() for w in weights.values()] == pytest.approx([0.5, 0.5, 1, 1])


def test_the_triplet_loss_prefers_people_kept_apart():
    features = torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    apart, mixed = torch.tensor([0, 0, 1, 1]), torch.tensor([0, 1, 0, 1])
    assert triplet_loss(features, apart, apart) < 0.001
    assert triplet_loss(features, mixed, mixed) > 9
