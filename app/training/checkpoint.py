"""Saving and resuming a run, in safetensors files."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from app.files import replacing
from models.errors import SetupError

RESUME = "resume.safetensors"


def save_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str], private: bool = False
) -> None:
    with replacing(path, private) as draft:
        plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        draft.write_bytes(save(plain, metadata))


def save_run(
    path: Path,
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    step: int,
    recipe: Mapping[str, object],
) -> None:
    """`recipe` holds the JSON values that must be the same when the run resumes."""
    tensors = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in state.items()}
    save_tensors(path, tensors, {"step": str(step), "recipe": json.dumps(recipe)})


def resume_run(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, recipe: Mapping[str, object]
) -> int:
    """Restore what `save_run` wrote, and return its step. Without the file, return 0."""
    if not path.exists():
        return 0
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        step, saved = int(metadata["step"]), json.loads(metadata["recipe"])
        tensors = load_file(path)
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise SetupError(
            "bad_checkpoint", f"Cannot resume from {path} ({error}). Train into another folder."
        ) from error
    changes = [
        f"{name} was {saved.get(name)} and is now {value}"
        for name, value in json.loads(json.dumps(recipe)).items()
        if saved.get(name) != value
    ]
    if changes:
        raise SetupError(
            "other_run",
            f"{path.parent} holds another run: {'; '.join(changes)}. "
            "Repeat its options to resume it, or train into another folder.",
        )

    weights, moments = {}, defaultdict[int, dict[str, Tensor]](dict)
    for key, tensor in tensors.items():
        owner, name = key.split(".", 1)
        if owner == "model":
            weights[name] = tensor
        else:
            index, name = name.split(".", 1)
            moments[int(index)][name] = tensor
    model.load_state_dict(weights)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(moments)})
    return step
