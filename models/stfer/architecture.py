"""The numbers that fix a model's shape and its input."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from models.person import Image

NECK_EPSILON = 1e-5


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    dim: PositiveInt
    hidden: PositiveInt
    """The width of a feed-forward layer."""
    blocks: PositiveInt
    attention_heads: PositiveInt
    epsilon: PositiveFloat
    patch: PositiveInt
    height: PositiveInt
    width: PositiveInt
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    text: bool = False
    """Whether caption tokens join the sequence (Eq. 5). The next two need it."""
    filtering: bool = False
    """Whether the caption marks the patches that matter (Eq. 8–9)."""
    routing: bool = False
    """Whether the caption helps to choose experts (Eq. 10–11)."""

    @property
    def patches(self) -> int:
        return (self.height // self.patch) * (self.width // self.patch)

    def resize(self, image: Image) -> Image:
        shrinking = image.shape[0] > self.height and image.shape[1] > self.width
        method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
        return np.asarray(cv2.resize(image, (self.width, self.height), interpolation=method))

    def pixels(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """RGB crops of any size → the encoder's (batch, 3, height, width) input."""
        batch = np.stack([self.resize(image) for image in images]).transpose(0, 3, 1, 2)
        mean, deviation = np.array([self.mean, self.deviation], np.float32)[..., None, None]
        return (batch.astype(np.float32, order="C") / 255 - mean) / deviation
