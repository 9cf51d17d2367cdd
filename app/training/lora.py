"""LoRA: the ViT's layers stay as they are, and small adapters beside them learn."""

from copy import deepcopy

from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor

from models.stfer.network import Stfer

ADAPTED = r"blocks\.\d+\..*\.(query|key|value|out|up|down)"
FROZEN = ("blocks.", "patches.")
OWN = ("_gate", "_norm.")
"""Within the blocks, what is STFER's own or too small to need an adapter."""


def with_adapters(network: Stfer, rank: int) -> PeftModel:
    """Changes `network` in place. What STFER adds to the ViT has no past, and learns in full."""
    learning = [
        parameter
        for name, parameter in network.named_parameters()
        if not name.startswith(FROZEN) or any(part in name for part in OWN)
    ]
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=ADAPTED)
    adapted = get_peft_model(network, config)
    for parameter in learning:
        parameter.requires_grad_(True)
    assert isinstance(adapted, PeftModel)
    return adapted


def merged(adapted: PeftModel) -> dict[str, Tensor]:
    """The weights of a plain `Stfer` that does the same, so that serving knows nothing of LoRA."""
    return deepcopy(adapted).merge_and_unload().state_dict()
