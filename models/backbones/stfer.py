"""The whole person, through STFER: a trained checkpoint, or the pretrained ViT it starts from."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from models import captions
from models.backbones.base import Backbone
from models.backbones.onnx_model import OnnxModel, Preprocessing
from models.backbones.pooling import embed_views, thinned
from models.backbones.reid import CLOTHES_LAST
from models.detectors.quality import body_quality
from models.devices import Device, check_device, choose_device, uses_cuda
from models.errors import SetupError
from models.heads import ANY_TIME, HEADS
from models.person import Embedding, Image, Missing, Person
from models.pool import Channel
from models.pool_file import ChannelSpec, bad_option
from models.runtime import BATCH
from models.stfer import DEFAULT_START
from models.stfer.graph import build_graph
from models.stfer.weights import Weights, find_checkpoint, read_checkpoint, read_pretrained
from models.weights import find_snapshot, fingerprint

View = tuple[Image, str]
"""A crop and its caption, which may be empty."""
UNTRAINED_VIEWS = 3
"""Of one person. The pretrained feature is weak, and costs more than all other channels."""


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    head: str | None = None
    """One of `HEADS`, or `ANY_TIME`. By default, what the checkpoint was trained for."""
    captions: bool | str = False
    """A vision-language model, or true for the default one."""
    precision: Literal["int8", "float32"] = "int8"
    """Of the CPU's fast path."""


def heads_of(weights: Weights, head: str) -> tuple[str, ...]:
    return weights.trained_heads if head == ANY_TIME else (head,)


class OnnxEncoder:
    """The usual path. It takes no captions. At any time, it gives (views, heads, dim)."""

    def __init__(self, weights: Weights, head: str, int8: bool, device: Device = "cpu") -> None:
        self._shape = shape = weights.architecture
        self._head = head
        rules = Preprocessing(
            mean=shape.mean, std=shape.deviation, size=(shape.height, shape.width)
        )
        self._model = OnnxModel(build_graph(weights, heads_of(weights, head), int8), rules, device)

    def __call__(self, views: Sequence[View]) -> NDArray[np.float32]:
        features = self._model.encode([self._shape.resize(image) for image, _ in views])
        by_head = features.reshape(len(views), -1, self._shape.dim)
        return by_head if self._head == ANY_TIME else features


class TorchEncoder:
    """The same, for captions, and for a GPU that only torch can use."""

    def __init__(self, weights: Weights, head: str, device: Device) -> None:
        from models.stfer.network import Stfer

        self._network = Stfer(weights).to(device).eval()
        self._head, self._heads = head, heads_of(weights, head)

    def __call__(self, views: Sequence[View]) -> NDArray[np.float32]:
        features = []
        for start in range(0, len(views), BATCH):
            images, texts = zip(*views[start : start + BATCH], strict=True)
            pixels = self._network.architecture.pixels(images)
            features.append(self._network.encode(pixels, texts, self._heads))
        by_head = np.concatenate(features)
        return by_head if self._head == ANY_TIME else by_head[:, 0]


def embed_bodies(
    encode: OnnxEncoder | TorchEncoder,
    describer: captions.Describer | None,
    people: Sequence[Person],
    limit: int | None = None,
) -> list[Embedding | Missing]:
    """Each person gets one caption, from their best crop, and up to `limit` views."""
    texts = [""] * len(people)
    if describer is not None:
        best = [max(person.bodies, key=body_quality) for person in people if person.bodies]
        written = iter(describer.describe(best))
        texts = [next(written) if person.bodies else "" for person in people]
    views = [
        thinned([((body, text), body_quality(body)) for body in person.bodies], limit)
        for person, text in zip(people, texts, strict=True)
    ]
    return embed_views(views, encode, "no_body")


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    options = spec.read_options(Options())
    check_device(device, "onnxruntime", "torch")
    file, weights = _find_weights(spec.weights or DEFAULT_START, model_dir)
    head = options.head or weights.serves
    _check(spec, head, options, weights)
    identity: list[Path | str] = ["stfer 1", file, weights.architecture.model_dump_json()]
    if weights.trained_heads:
        identity.append(head)

    describer = None
    if options.captions:
        name = captions.DEFAULT_MODEL if options.captions is True else options.captions
        describer = captions.Captioner(name, model_dir, choose_device(device))
        identity += [describer.folder, captions.RECIPE]

    encoder: OnnxEncoder | TorchEncoder
    on_gpu = uses_cuda(device, "onnxruntime")
    try:
        if describer is None and (on_gpu or not uses_cuda(device, "torch")):
            int8 = options.precision == "int8" and not on_gpu
            encoder = OnnxEncoder(weights, head, int8, device)
        else:
            encoder = TorchEncoder(weights, head, choose_device(device))
    except (KeyError, ValueError, RuntimeError) as error:
        raise SetupError("bad_weights", f"{file} does not load as STFER: {error!r}.") from error
    channel = Channel(
        spec.name,
        weights.architecture.dim,
        "stfer",
        fingerprint(*identity),
        # Generic image features match on the background.
        supporting=not weights.trained_heads,
        # Alone, even a long-term head is likely to rely on clothes.
        max_age=CLOTHES_LAST,
        kind="body",
    )
    limit = None if weights.trained_heads else UNTRAINED_VIEWS
    embed = partial(embed_bodies, encoder, describer, limit=limit)
    heads = weights.trained_heads if head == ANY_TIME else ()
    return Backbone(channel, embed, partial(embed_bodies, encoder, None), heads)


def _find_weights(name: str, model_dir: Path | None) -> tuple[Path, Weights]:
    if file := find_checkpoint(name, model_dir):
        return file, read_checkpoint(file)
    folder = find_snapshot(name, model_dir)
    return folder / "model.safetensors", read_pretrained(folder)


def _check(spec: ChannelSpec, head: str, options: Options, weights: Weights) -> None:
    heads = (*weights.trained_heads, ANY_TIME) if weights.trained_heads else HEADS
    if head not in heads:
        raise bad_option("head", f"these weights have {', '.join(heads)}, not '{head}'")
    if head == ANY_TIME and (spec.floor is not None or spec.curve):
        raise bad_option("head", f"a floor or a curve fits one head, so name it, not '{head}'")
    if options.captions and not weights.architecture.text:
        raise bad_option("captions", "it needs a checkpoint that was trained with text")
