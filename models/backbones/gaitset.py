"""The set-based gait network, with the weights that `dprime train gait` wrote."""

from functools import partial
from pathlib import Path

from models.backbones.base import Backbone
from models.backbones.pooling import embed_walks
from models.devices import Device, choose_device
from models.errors import SetupError
from models.gait.network import CHECKPOINT, DIM, load_network
from models.gait.silhouettes import PREPROCESSING
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.weights import find_file, fingerprint


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    name = spec.weights or CHECKPOINT
    if not name.endswith(".safetensors"):
        name = str(Path(name) / CHECKPOINT)  # A run's folder.
    try:
        weights = find_file(name, model_dir)
    except SetupError as error:
        raise SetupError(error.code, f"{error.detail} `dprime train gait` makes it.") from error
    network = load_network(weights).to(choose_device(device))
    channel = Channel(spec.name, DIM, "gaitset", fingerprint(weights, PREPROCESSING), kind="gait")
    return Backbone(channel, partial(embed_walks, network.embed))
