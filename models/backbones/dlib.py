"""The face: dlib's ResNet, on faces aligned by dlib's own five points."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.alignment import TEMPLATE, fit_similarity, transform, warp
from models.backbones.base import Backbone
from models.backbones.dlib_graph import SIDE, build_graph
from models.backbones.onnx_model import OnnxModel, Preprocessing
from models.backbones.pooling import embed_faces
from models.curve import shipped_curve
from models.detectors.dlib_hog import Landmarker
from models.devices import Device
from models.dlib_files import LANDMARKS, RESNET, SHA256, find_dlib_file
from models.errors import SetupError
from models.person import Face, Image
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.sample import Box
from models.weights import fingerprint

PREPROCESSING = Preprocessing(
    mean=(122.782 / 255, 117.001 / 255, 104.298 / 255), std=(256 / 255,) * 3, size=(SIDE, SIDE)
)
CHIP_POINTS = (
    np.array(
        [[0.8596, 0.2135], [0.6461, 0.2290], [0.1206, 0.2137], [0.3341, 0.2291], [0.4901, 0.6278]]
    )
    + 0.25
) * (SIDE / 1.5)
"""Where dlib's five points lie in the pictures on which the network was trained."""
UPRIGHT_SIDE = 256
UPRIGHT_POINTS = TEMPLATE * 1.5 + (44, 30)
UPRIGHT_BOX = Box(64, 73, 130, 130)
"""The box that dlib's detector would draw around a face at `UPRIGHT_POINTS`."""


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    if spec.weights:
        raise SetupError("bad_options", "It runs dlib's published weights only: remove `weights`.")
    landmarker = Landmarker(model_dir)
    graph = build_graph(find_dlib_file(RESNET, model_dir).read_bytes())
    model = OnnxModel(graph, PREPROCESSING, device)
    mark = fingerprint("dlib 1", SHA256[RESNET], SHA256[LANDMARKS])
    channel = Channel(
        spec.name,
        model.dim,
        "dlib",
        mark,
        floor=0.93,
        floor_rise=0.01,
        kind="face",
        curve=shipped_curve("dlib"),
    )

    def encode(faces: list[Face]) -> NDArray[np.float32]:
        return model.encode([_chip(face, landmarker) for face in faces])

    return Backbone(channel, partial(embed_faces, encode))


def _chip(face: Face, landmarker: Landmarker) -> Image:
    # The points are found on an upright face of one size, so the detector matters little.
    forth = fit_similarity(face.landmarks, UPRIGHT_POINTS)
    upright = warp(face.image, forth, UPRIGHT_SIDE, cv2.BORDER_REPLICATE)
    points = transform(landmarker.locate(upright, UPRIGHT_BOX), cv2.invertAffineTransform(forth))
    return warp(face.image, fit_similarity(points, CHIP_POINTS), SIDE, cv2.BORDER_CONSTANT)
