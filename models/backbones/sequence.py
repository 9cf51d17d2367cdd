"""Any ONNX network that embeds a run of silhouettes or of frames, as GaitBase and CAL do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from models.backbones.base import Backbone
from models.backbones.pooling import embed_views, embed_walks
from models.backbones.reid import CLOTHES_LAST
from models.backbones.sequence_model import Options, SequenceModel
from models.detectors.quality import body_quality
from models.devices import Device
from models.errors import SetupError
from models.gait.silhouettes import PREPROCESSING
from models.onnx_file import weight_files
from models.person import VIEWS, Embedding, Image, Missing, Person
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.weights import find_file, fingerprint

LEAST_GAIT_VIEWS = VIEWS // 2
"""What a camera sends of a body, beside the views of its face."""


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    if not spec.weights:
        raise SetupError("no_weights", "It has no default network. Name an ONNX file as `weights`.")
    weights = find_file(spec.weights, model_dir)
    model = SequenceModel(weights, spec.read_options(Options()), device)
    mark = partial(fingerprint, "sequence 1", *weight_files(weights), model.recipe)
    if model.takes_silhouettes:
        channel = Channel(spec.name, model.dim, "sequence", mark(PREPROCESSING), kind="gait")
        return Backbone(channel, partial(embed_walks, model.encode))
    if spec.kind == "gait":
        # The trial's people have one picture each, which would be too few.
        channel = Channel(spec.name, model.dim, "sequence", mark(), kind="gait")
        embed = partial(_embed_frames, model)
        return Backbone(channel, partial(embed, least=LEAST_GAIT_VIEWS), trial=embed)
    channel = Channel(spec.name, model.dim, "sequence", mark(), max_age=CLOTHES_LAST, kind="body")
    return Backbone(channel, partial(_embed_frames, model))


def _embed_frames(
    model: SequenceModel, people: Sequence[Person], least: int = 1
) -> list[Embedding | Missing]:
    def embed(bodies: list[Image]) -> Embedding | Missing:
        if len(bodies) < least:
            return "track_too_short" if bodies else "no_body"
        quality = float(np.mean([body_quality(body) for body in bodies]))
        return embed_views([[(bodies, quality)]], model.encode, "no_body")[0]

    return [embed(person.bodies) for person in people]
