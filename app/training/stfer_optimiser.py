"""How fast each part of STFER learns."""

import re
from collections import defaultdict

import torch
from torch import nn

from app.training.stfer_recipe import LEARNING_RATES, Optimiser, StferRecipe

LATE_BLOCKS, LATE_FACTOR = 2, 10
HEAD_FACTOR = {"sgd": 10, "adamw": 30, "layered": 3}
ADAPTER_FACTOR = {"sgd": 1, "adamw": 10, "layered": 10}
"""How much faster the last blocks, the heads and LoRA's adapters learn."""
SLOWEST = 1 / 250
"""Under `layered`, the share of the rate at the ViT's input. Its first layers are easily spoilt."""
MOMENTUM = 0.9


def build_optimiser(model: nn.Module, blocks: int, recipe: StferRecipe) -> torch.optim.Optimizer:
    """`model` holds the `network` and its `loss`. Each group's `peak` is its full rate."""
    kind = recipe.optimiser
    rate = recipe.learning_rate or LEARNING_RATES[kind]
    paces = defaultdict(list)
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        is_head = name.startswith(("loss.", "network.necks."))
        factor = HEAD_FACTOR[kind] if is_head else _factor(name, blocks, kind)
        paces[is_head, factor * (ADAPTER_FACTOR[kind] if ".lora_" in name else 1)].append(parameter)
    # A saved run numbers its parameters in this order.
    groups = [{"params": paces[key], "peak": key[1] * rate} for key in sorted(paces)]
    if kind == "sgd":
        return torch.optim.SGD(groups, rate, MOMENTUM, weight_decay=5e-4, nesterov=True)
    betas = (MOMENTUM, 0.98 if kind == "layered" else 0.999)
    return torch.optim.AdamW(groups, rate, betas, weight_decay=0.05, fused=True)


def _factor(name: str, blocks: int, kind: Optimiser) -> float:
    found = re.match(r"network\.blocks\.(\d+)\.", name)
    depth = int(found[1]) + 1 if found else 0
    if kind != "layered":
        return LATE_FACTOR if found and depth > blocks - LATE_BLOCKS else 1
    # The experts and the text are STFER's own, and have no pretraining to spoil.
    is_input = name.startswith(("network.tokens", "network.patches", "network.positions"))
    return SLOWEST ** (1 - depth / blocks) if is_input or (found and ".experts." not in name) else 1
