"""The face: SFace, fed as OpenCV's `FaceRecognizerSF` feeds it."""

from functools import partial
from pathlib import Path

import numpy as np

from models.alignment import TEMPLATE_SIDE, align
from models.backbones.base import Backbone
from models.backbones.pooling import embed_faces
from models.curve import shipped_curve
from models.devices import Device
from models.person import Face, Image
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.runtime import Array, Network, loading, open_flexible
from models.weights import find_file, fingerprint

REPO = "opencv/face_recognition_sface"
FILE = "face_recognition_sface_2021dec.onnx"
SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
FLOOR, FLOOR_RISE = 0.363, 0.03
BLANK = np.zeros((TEMPLATE_SIDE, TEMPLATE_SIDE, 3), np.uint8)


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    if spec.weights:
        weights = find_file(spec.weights, model_dir)
    else:
        weights = find_file(FILE, model_dir, REPO, SHA256)
    with loading(weights, "SFace"):
        network = open_flexible(weights, device, (0,), _check)
        dim = _features(network, [BLANK]).shape[1]

    def encode(faces: list[Face]) -> Array:
        return _features(network, [align(face.image, face.landmarks) for face in faces])

    mark = fingerprint("sface 1", weights)
    # Other networks are published for the same interface.
    curve = shipped if (shipped := shipped_curve("sface")).dim == dim else None
    channel = Channel(
        spec.name, dim, "sface", mark, floor=FLOOR, floor_rise=FLOOR_RISE, kind="face", curve=curve
    )
    return Backbone(channel, partial(embed_faces, encode))


def _features(network: Network, aligned: list[Image]) -> Array:
    """The network takes RGB from 0 to 255, and scales it itself."""
    return network.run(np.stack(aligned).transpose(0, 3, 1, 2))[0].reshape(len(aligned), -1)


def _check(network: Network) -> None:
    """A network that was exported for one face may mix those of a batch up."""
    alone, together = _features(network, [BLANK]), _features(network, [~BLANK, BLANK])
    if np.abs(alone[0] - together[1]).max() > 0.01 * np.abs(alone).max():
        raise ValueError("a face's vector depends on the others in its batch")
