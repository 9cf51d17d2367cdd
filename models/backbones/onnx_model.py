"""An ONNX network that turns a batch of pictures into a batch of vectors."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from models.devices import Device, uses_cuda
from models.errors import SetupError
from models.geometry import resize
from models.person import Image

BATCH = 16
Side = Annotated[int, Field(ge=8, le=1024)]


class Preprocessing(BaseModel):
    """A channel's `options`. The network gets (pixel / 255 − mean) / std, channels in `order`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    order: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    size: tuple[Side, Side]
    """Height and width, for a network that does not fix its own."""


class OnnxModel:
    def __init__(self, source: Path | bytes, preprocessing: Preprocessing, device: Device) -> None:
        try:
            self._session = _open(source, device)
            (self._input,) = self._session.get_inputs()
            self._read_shape(preprocessing)
            self.dim = self.encode([np.zeros((*self.size, 3), np.uint8)]).shape[1]
        except SetupError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class.
            name = source if isinstance(source, Path) else "The network"
            raise SetupError(
                "bad_weights",
                f"{name} should be an ONNX network with one input, a batch of colour pictures, "
                f"but it does not run as one: {error}",
            ) from error

    def encode(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """(len(images), dim). Pictures of another size are stretched to fit."""
        step = self._fixed_batch or BATCH
        return np.concatenate(
            [self._run(images[i : i + step]) for i in range(0, len(images), step)]
        )

    def _read_shape(self, preprocessing: Preprocessing) -> None:
        shape = [side if isinstance(side, int) and side > 0 else 0 for side in self._input.shape]
        self._channels_last = shape[3] == 3
        self._fixed_batch = shape[0]
        height, width = shape[1:3] if self._channels_last else shape[2:]
        self.size = (height or preprocessing.size[0], width or preprocessing.size[1])
        self.preprocessing = preprocessing.model_copy(update={"size": self.size})

    def _run(self, images: Sequence[Image]) -> NDArray[np.float32]:
        rules, (height, width) = self.preprocessing, self.size
        shape = (self._fixed_batch or len(images), height, width, 3)
        batch: NDArray[np.floating] = np.zeros(shape, np.float32)
        batch[: len(images)] = [resize(image, width, height) for image in images]
        if rules.order == "bgr":
            batch = batch[..., ::-1]
        batch = (batch / 255 - np.array(rules.mean, np.float32)) / np.array(rules.std, np.float32)
        if not self._channels_last:
            batch = batch.transpose(0, 3, 1, 2)
        dtype = np.float16 if self._input.type == "tensor(float16)" else np.float32
        output = self._session.run(None, {self._input.name: np.ascontiguousarray(batch, dtype)})[0]
        return np.asarray(output, np.float32).reshape(len(batch), -1)[: len(images)]


def weight_files(path: Path) -> list[Path]:
    """The file, and those beside it in which some exporters put the weights themselves."""
    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
    names = {entry.value for entry in entries if entry.key == "location"}
    return [path, *(path.parent / name for name in sorted(names))]


def _open(source: Path | bytes, device: Device) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Several networks share the cores, so an idle one must not spin.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        options.intra_op_num_threads = int(threads)
    providers = ["CPUExecutionProvider"]
    if uses_cuda(device, "onnxruntime"):
        providers.insert(0, "CUDAExecutionProvider")
    return onnxruntime.InferenceSession(source, options, providers=providers)
