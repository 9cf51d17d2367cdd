"""An ONNX network that turns a batch of pictures into a batch of vectors."""

import copy
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from models.devices import Device, NoGpu
from models.geometry import resize
from models.onnx_session import Source
from models.person import Image
from models.runtime import Network, loading

Side = Annotated[int, Field(ge=8, le=1024)]


class Preprocessing(BaseModel):
    """A channel's `options`. The network gets (pixel / 255 − mean) / std, channels in `order`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    order: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    size: tuple[Side, Side]
    """Height and width, for a network that does not fix its own."""


def normaliser(rules: Preprocessing, channels_last: bool) -> Callable[[Image], NDArray[np.float32]]:
    """What turns a picture of any size into a network's input."""
    levels = np.arange(256, dtype=np.float32)[:, None] / 255
    tables = ((levels - np.array(rules.mean, np.float32)) / np.array(rules.std, np.float32)).T

    def normalised(image: Image) -> NDArray[np.float32]:
        planes = cv2.split(resize(image, rules.size[1], rules.size[0]))
        planes = planes[::-1] if rules.order == "bgr" else planes
        # Looking each level up gives the formula's own bits, several times sooner.
        values = [cv2.LUT(plane, table) for plane, table in zip(planes, tables, strict=True)]
        return np.stack(values, axis=2 if channels_last else 0, dtype=np.float32)

    return normalised


class OnnxModel:
    def __init__(self, source: Source, preprocessing: Preprocessing, device: Device) -> None:
        with loading(source, "an ONNX network with one input, a batch of colour pictures"):
            self._network = Network(source, device)
            shape = self._network.shape
            self._channels_last = shape[3] == 3
            height, width = shape[1:3] if self._channels_last else shape[2:]
            self.size = (height or preprocessing.size[0], width or preprocessing.size[1])
            self._feed(preprocessing.model_copy(update={"size": self.size}))
            blank = np.zeros((*self.size, 3), np.uint8)
            self.dim = self.encode([blank]).shape[1]
        try:
            self.encode([blank, blank])
        except NoGpu:
            raise
        except Exception:  # It was traced for one picture, whatever its input says.
            self._network.batch = 1

    def fed(self, preprocessing: Preprocessing) -> Self:
        """The same network, with another order, mean or std."""
        twin = copy.copy(self)
        twin._feed(preprocessing)
        return twin

    def encode(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """(len(images), dim). Pictures of another size are stretched to fit."""
        step = self._network.batch
        # Normalised pictures are large, so only those of one run exist at a time.
        runs = (images[start : start + step] for start in range(0, len(images), step))
        vectors = [self._network.run(np.stack(list(map(self._normalised, run))))[0] for run in runs]
        return np.concatenate(vectors).reshape(len(images), -1)

    def _feed(self, rules: Preprocessing) -> None:
        self.preprocessing = rules
        self._normalised = normaliser(rules, self._channels_last)
