"""The gait energy image: a walk's mean silhouette. It needs no weights."""

from functools import partial
from pathlib import Path

import numpy as np

from models.backbones.base import Backbone
from models.backbones.pooling import embed_walks
from models.devices import Device
from models.gait.silhouettes import HEIGHT, PREPROCESSING, WIDTH, Walk, energy
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.sample import Vector, unit
from models.weights import fingerprint

ROWS, COLUMNS = HEIGHT // 2, WIDTH // 2


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    mark = fingerprint("gei", PREPROCESSING)
    # It changes more with the angle of view or a coat than from one person to the next.
    channel = Channel(spec.name, ROWS * COLUMNS, "gei", mark, supporting=True, kind="gait")
    return Backbone(channel, partial(embed_walks, _encode))


def _encode(walks: list[Walk]) -> Vector:
    halved = [energy(walk).reshape(ROWS, 2, COLUMNS, 2).mean(axis=(1, 3)) for walk in walks]
    return unit(np.reshape(halved, (len(walks), -1)))
