"""STFER's weights as NumPy arrays: from a pretrained ViT, or from a trained checkpoint."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from models.errors import SetupError
from models.heads import DEFAULT_HEAD
from models.stfer import DEFAULT_START
from models.stfer.architecture import Architecture
from models.weights import find_file, find_snapshot

CHECKPOINT = "stfer.safetensors"
FORMAT = "dprime-stfer-1"
PAPER_GRID = (16, 8)
"""Patches down and across: 256×128 for ViT-B/16, and 224×112 for DINOv2."""

Arrays = dict[str, NDArray[np.float32]]

# Our name for each layer of a block → its name in the published file.
LAYER_NAMES = {
    "dinov2": {
        "attention_norm": "norm1",
        "feed_norm": "norm2",
        "feed.up": "mlp.fc1",
        "feed.down": "mlp.fc2",
    },
    "vit": {
        "attention_norm": "layernorm_before",
        "feed_norm": "layernorm_after",
        "feed.up": "intermediate.dense",
        "feed.down": "output.dense",
    },
}
ATTENTION_NAMES = {
    "attention.query": "attention.attention.query",
    "attention.key": "attention.attention.key",
    "attention.value": "attention.attention.value",
    "attention.out": "attention.output.dense",
}


@dataclass(frozen=True)
class Weights:
    architecture: Architecture
    arrays: Arrays
    """Under the names of `Stfer.state_dict()`. Until trained, only the ViT's own are there."""
    trained_heads: tuple[str, ...] = ()
    serves: str = DEFAULT_HEAD
    """The `head` of a channel that names none."""
    people: tuple[str, ...] = ()
    """If a site trained it on its own visits: the opaque ids of those whom it learnt from."""

    def with_text(self, filtering: bool = True, routing: bool = True) -> Self:
        """The same starting point, for a model that also reads captions."""
        switches = {"text": True, "filtering": filtering, "routing": routing}
        return replace(self, architecture=self.architecture.model_copy(update=switches))

    @property
    def metadata(self) -> dict[str, str]:
        """What a checkpoint stores beside the arrays."""
        return {
            "format": FORMAT,
            "architecture": self.architecture.model_dump_json(),
            "trained_heads": ",".join(self.trained_heads),
            "serves": self.serves,
            "people": " ".join(self.people),
        }


def find_checkpoint(name: str, model_dir: Path | None) -> Path | None:
    """From a channel's `weights`. None if they name a pretrained model."""
    if name.endswith(".safetensors"):
        return find_file(name, model_dir)
    file = find_snapshot(name, model_dir) / CHECKPOINT
    return file if file.exists() else None


def read_checkpoint(path: Path) -> Weights:
    with _opened(path) as metadata:
        return Weights(
            Architecture.model_validate_json(metadata["architecture"]),
            load_file(path),
            tuple(metadata["trained_heads"].split(",")),
            metadata.get("serves", DEFAULT_HEAD),
            read_people(path),
        )


def read_people(path: Path) -> tuple[str, ...]:
    with _opened(path) as metadata:
        return tuple(metadata.get("people", "").split())


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, str]]:
    """Gives its metadata."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        if (found := metadata.get("format")) != FORMAT:
            raise ValueError(f"its format is {found!r}, not {FORMAT!r}")
        yield metadata
    except (OSError, SafetensorError, ValueError, KeyError) as error:
        raise SetupError(
            "bad_weights",
            f"Expected the {CHECKPOINT} that `dprime train stfer` writes, but {path} "
            f"cannot be used: {error}.",
        ) from error


def read_pretrained(
    folder: Path, size: tuple[int, int] | None = None, blocks: int | None = None
) -> Weights:
    """A DINOv2 or ViT snapshot, for inputs of `size` (height, width), cut to its first `blocks`."""
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
        if (family := config["model_type"]) not in LAYER_NAMES:
            raise ValueError(f"its model_type is '{family}'")
        if config.get("use_swiglu_ffn") or config["hidden_act"] != "gelu":
            raise ValueError("its feed-forward layers do not use GELU")
        statistics = json.loads((folder / "preprocessor_config.json").read_text("utf-8-sig"))
        architecture = _architecture(config, statistics, size, blocks)
        published = {
            name.removeprefix(f"{family}."): array.astype(np.float32, copy=False)
            for name, array in load_file(folder / "model.safetensors").items()
        }
        return Weights(architecture, _rename(published, family, architecture))
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise SetupError(
            "bad_weights",
            f"Expected a DINOv2 or ViT model such as {DEFAULT_START}, but {folder} "
            f"cannot be used: {error}.",
        ) from error


def _architecture(
    config: dict, statistics: dict, size: tuple[int, int] | None, blocks: int | None
) -> Architecture:
    patch, depth = config["patch_size"], config["num_hidden_layers"]
    height, width = size or (PAPER_GRID[0] * patch, PAPER_GRID[1] * patch)
    if height % patch or width % patch or min(height, width) < patch:
        raise SetupError(
            "bad_size",
            f"Expected sides that are multiples of {patch}, such as {8 * patch}x{4 * patch}, "
            f"got {height}x{width}.",
        )
    if blocks is not None and not 1 <= blocks <= depth:
        raise SetupError("bad_size", f"Expected 1 to {depth} blocks, got {blocks}.")
    return Architecture(
        dim=config["hidden_size"],
        hidden=config.get("intermediate_size") or config["hidden_size"] * config["mlp_ratio"],
        blocks=blocks or depth,
        attention_heads=config["num_attention_heads"],
        epsilon=config["layer_norm_eps"],
        patch=patch,
        height=height,
        width=width,
        mean=statistics["image_mean"],
        deviation=statistics["image_std"],
    )


def _rename(published: Arrays, family: str, architecture: Architecture) -> Arrays:
    positions = published["embeddings.position_embeddings"][0]
    arrays = {
        "tokens": published["embeddings.cls_token"][0] + positions[:1],
        "positions": _resample(positions[1:], architecture),
    }
    layers = {"patches": "embeddings.patch_embeddings.projection", "norm": "layernorm"}
    for block in range(architecture.blocks):
        ours, theirs = f"blocks.{block}", f"encoder.layer.{block}"
        for name, source in (LAYER_NAMES[family] | ATTENTION_NAMES).items():
            layers[f"{ours}.{name}"] = f"{theirs}.{source}"
        for name, source in (("attention_scale", "layer_scale1"), ("feed_scale", "layer_scale2")):
            arrays[f"{ours}.{name}"] = published.get(
                f"{theirs}.{source}.lambda1", np.ones(architecture.dim, np.float32)
            )
    for name, source in layers.items():
        for part in ("weight", "bias"):
            arrays[f"{name}.{part}"] = published[f"{source}.{part}"]
    return arrays


def _resample(positions: NDArray[np.float32], architecture: Architecture) -> NDArray[np.float32]:
    """Bicubic interpolation from the square grid of pretraining to ours."""
    side = round(len(positions) ** 0.5)
    # Resizing an identity matrix gives the interpolation's weights. OpenCV limits channels.
    down, across = (
        cv2.resize(
            np.eye(side), (side, length // architecture.patch), interpolation=cv2.INTER_CUBIC
        )
        for length in (architecture.height, architecture.width)
    )
    grid = across @ np.tensordot(down, positions.reshape(side, side, -1), axes=1)
    return grid.reshape(architecture.patches, -1).astype(np.float32)
