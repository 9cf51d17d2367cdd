"""DETR with a ResNet-50, which finds the people in a whole camera picture."""

import json
import re
import threading
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from models.detectors.people import Detection, PersonDetector
from models.devices import Device, choose_device
from models.errors import SetupError
from models.geometry import bounds, box_between, intersection, iou, rescale
from models.person import Image

PERSON = 1
SURE, DOUBTFUL = 0.85, 0.5
SAME_PERSON = 0.7
"""Boxes that overlap by this much are one person, found twice."""
SIDES = (512, 1066)
"""The range into which a picture's longer side is brought. Time grows with its square."""
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)

RENAMES = (
    (r"conv_encoder\.model\.conv1\.", "conv_encoder.model.embedder.embedder.convolution."),
    (r"conv_encoder\.model\.bn1\.", "conv_encoder.model.embedder.embedder.normalization."),
    (r"\.layer(\d)\.(\d+)\.", lambda m: f".encoder.stages.{int(m[1]) - 1}.layers.{m[2]}."),
    (r"\.conv(\d)\.", lambda m: f".layer.{int(m[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda m: f".layer.{int(m[1]) - 1}.normalization."),
    (r"\.downsample\.0\.", ".shortcut.convolution."),
    (r"\.downsample\.1\.", ".shortcut.normalization."),
)
"""The checkpoint names its ResNet's weights as timm does, and timm needs torchvision."""


class Detr(PersonDetector):
    name = "detr"
    pause = 1.0

    def __init__(self, folder: Path, device: Device) -> None:
        self._device = choose_device(device)
        self._model = _build(folder).to(self._device, memory_format=torch.channels_last).eval()
        self._lock = threading.Lock()

    def scan(self, image: Image) -> list[Detection]:
        height, width = image.shape[:2]
        side = max(height, width)
        small = rescale(image, min(max(side, SIDES[0]), SIDES[1]) / side)
        pixels = torch.from_numpy((small.astype(np.float32) / 255 - MEAN) / STD)
        with self._lock, torch.inference_mode():
            output = self._model(pixel_values=pixels[None].permute(0, 3, 1, 2).to(self._device))
        scores = output.logits[0].softmax(-1)[:, PERSON].cpu().numpy()
        places = output.pred_boxes[0].cpu().numpy() * [width, height, width, height]

        people: list[Detection] = []
        for query in np.argsort(-scores)[: np.count_nonzero(scores >= DOUBTFUL)]:
            middle, size = places[query, :2], places[query, 2:]
            box = intersection(box_between(*middle - size / 2, *middle + size / 2), bounds(image))
            if box.area and all(iou(box, other.box) < SAME_PERSON for other in people):
                score = float(scores[query])
                people.append(Detection(box, score, score >= SURE))
        return people


def _build(folder: Path) -> DetrForObjectDetection:
    settings = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    settings = {key: value for key, value in settings.items() if "backbone" not in key}
    config = DetrConfig(**settings, backbone_config=ResNetConfig(out_features=["stage4"]))
    weights = {
        _rename(key): value
        for key, value in load_file(folder / "model.safetensors").items()
        if not key.endswith("num_batches_tracked")
    }
    model, report = DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=weights, output_loading_info=True
    )
    if missing := report["missing_keys"]:
        raise SetupError("bad_weights", f"{folder} should hold {min(missing)}, but does not.")
    return model


def _rename(key: str) -> str:
    if ".backbone." in key:
        for pattern, replacement in RENAMES:
            key = re.sub(pattern, replacement, key)
    return key
