"""The face: any ArcFace-style network in ONNX form, on faces aligned by five points."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.alignment import align
from models.backbones.base import Backbone
from models.backbones.onnx_model import Preprocessing
from models.backbones.own_network import open_network
from models.backbones.pooling import embed_faces
from models.devices import Device
from models.errors import SetupError
from models.onnx_file import weight_files
from models.person import Face
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.weights import find_file, fingerprint

ARCFACE = Preprocessing(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5), size=(112, 112))


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    if not spec.weights:
        raise SetupError("no_weights", "It has no default file: name one with `weights`.")
    weights = find_file(spec.weights, model_dir)
    model, note = open_network(weights, spec, ARCFACE, device)
    mark = fingerprint("arcface 1", *weight_files(weights), model.preprocessing.model_dump_json())
    channel = Channel(
        spec.name, model.dim, "arcface", mark, floor=0.4, floor_rise=0.03, note=note, kind="face"
    )

    def encode(faces: list[Face]) -> NDArray[np.float32]:
        return model.encode([align(face.image, face.landmarks, model.size[0]) for face in faces])

    return Backbone(channel, partial(embed_faces, encode))
