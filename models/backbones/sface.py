"""The face: SFace, run by OpenCV."""

import threading
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE_SIDE, align
from models.backbones.base import Backbone
from models.backbones.pooling import embed_faces
from models.curve import shipped_curve
from models.devices import Device
from models.errors import SetupError
from models.person import Face, Image
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.weights import find_file, fingerprint

REPO = "opencv/face_recognition_sface"
FILE = "face_recognition_sface_2021dec.onnx"
SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    if spec.weights:
        weights = find_file(spec.weights, model_dir)
    else:
        weights = find_file(FILE, model_dir, REPO, SHA256)
    lock = threading.Lock()

    def feature(aligned: Image) -> NDArray[np.float32]:
        with lock:
            found = network.feature(cv2.cvtColor(aligned, cv2.COLOR_RGB2BGR))
            return np.array(found, np.float32).ravel()

    def encode(faces: list[Face]) -> NDArray[np.float32]:
        return np.stack([feature(align(face.image, face.landmarks)) for face in faces])

    try:
        network = cv2.FaceRecognizerSF.create(str(weights), "")
        dim = len(feature(np.zeros((TEMPLATE_SIDE, TEMPLATE_SIDE, 3), np.uint8)))
    except cv2.error as error:
        raise SetupError(
            "bad_weights", f"OpenCV cannot run {weights} as SFace: {error.err}"
        ) from error
    mark = fingerprint("sface 1", weights)
    # OpenCV runs other networks under this interface too.
    curve = shipped if (shipped := shipped_curve("sface")).dim == dim else None
    channel = Channel(
        spec.name, dim, "sface", mark, floor=0.363, floor_rise=0.03, kind="face", curve=curve
    )
    return Backbone(channel, partial(embed_faces, encode))
