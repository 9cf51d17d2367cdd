"""An ONNX network that turns a run of pictures into one vector, whatever the order of its axes."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from models.backbones.onnx_model import Preprocessing, Side, normaliser
from models.backbones.reid import IMAGENET
from models.devices import Device
from models.gait.silhouettes import HEIGHT, WIDTH
from models.geometry import resize
from models.pool_file import bad_option
from models.runtime import Network, loading
from models.sample import unit

Layout = Literal["NTHW", "NTCHW", "NCTHW", "NTHWC"]
"""Batch, time, colours, height and width."""
Run = Sequence[NDArray[np.uint8]] | NDArray[np.uint8]
"""Silhouettes or RGB crops, in order of time."""

BLANK_FRAMES = 16


class Options(BaseModel):
    """What is left out comes from the file. Frames are scaled as for `reid`, and masks to 0..1."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    layout: Layout | None = None
    frames: Annotated[int, Field(ge=1, le=256)] | None = None
    size: tuple[Side, Side] | None = None
    order: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = IMAGENET.mean
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = IMAGENET.std


class SequenceModel:
    def __init__(self, path: Path, options: Options, device: Device) -> None:
        with loading(path, "an ONNX network with one input, a batch of runs of pictures"):
            self._network = Network(path, device)
            self._layout = _layout(self._network.shape, options.layout)
            axes = dict(zip(self._layout, self._network.shape, strict=True))
            self.takes_silhouettes = axes.get("C", 1) == 1
            usual = options.size or ((HEIGHT, WIDTH) if self.takes_silhouettes else IMAGENET.size)
            self._size = axes["H"] or usual[0], axes["W"] or usual[1]
            self._length = axes["T"] or options.frames
            """None for a network that is given each run whole."""
            self._options = options
            rules = Preprocessing.model_construct(
                order=options.order, mean=options.mean, std=options.std, size=self._size
            )
            self._frame = normaliser(rules, channels_last=True)
            blank = (HEIGHT, WIDTH) if self.takes_silhouettes else (*self._size, 3)
            self.dim = self.encode([np.zeros((BLANK_FRAMES, *blank), np.uint8)]).shape[1]

    @property
    def recipe(self) -> str:
        """All that decides a vector, besides the weights and the pictures."""
        colours = self._options.order, self._options.mean, self._options.std
        facts = self._layout, self._size, self._length, *(() if self.takes_silhouettes else colours)
        return json.dumps(facts)

    def encode(self, runs: Sequence[Run]) -> NDArray[np.float32]:
        """(len(runs), dim), of unit length: the mean of each run's clips."""
        with np.errstate(invalid="ignore"):
            return unit([unit(self._vectors(run)).mean(axis=0) for run in runs])

    def _vectors(self, run: Run) -> NDArray[np.float32]:
        prepare = self._silhouette if self.takes_silhouettes else self._frame
        pictures = np.stack([prepare(picture) for picture in run])
        clips = np.stack([pictures[frames] for frames in _clips(len(run), self._length)])
        # The subscripts only reorder the axes, or drop a colour axis of length 1.
        [vectors, *_] = self._network.run(np.einsum(f"NTHWC->{self._layout}", clips))
        return vectors.reshape(len(clips), -1)

    def _silhouette(self, mask: NDArray[np.uint8]) -> NDArray[np.float32]:
        """It keeps its proportions, and is padded or cut at the sides."""
        height, width = self._size
        scaled = resize(mask, round(WIDTH * height / HEIGHT), height)
        start = (scaled.shape[1] + width) // 2
        padded = np.pad(scaled, ((0, 0), (width, width)))
        return (padded[:, start : start + width, None] / 255).astype(np.float32)


def _layout(shape: tuple[int, ...], given: Layout | None) -> Layout:
    """The one in which the input has one colour or three."""
    if len(shape) not in (4, 5):
        raise ValueError(f"its input has {len(shape)} axes, and a run takes 4 or 5")
    # A batch of single colour pictures has four axes too.
    options: list[Layout] = ["NTCHW", "NCTHW", "NTHWC"] if len(shape) == 5 else ["NTHW"]
    if len(shape) == 4 and 3 in (shape[1], shape[3]) and not given:
        raise ValueError("it takes single colour pictures, so its backbone is `reid`")
    fitting = [n for n in options if "C" not in n or shape[n.index("C")] in (1, 3)]
    if len(chosen := [n for n in fitting if given in (None, n)]) == 1:
        return chosen[0]
    stated = f"the input's shape is {tuple(n or 'any' for n in shape)}"
    advice = f"give {' or '.join(fitting)}" if fitting else "export it with 1 or 3 colours"
    raise bad_option("layout", f"{stated}, so {advice}")


def _clips(frames: int, length: int | None) -> Iterator[NDArray[np.intp]]:
    """Consecutive frames. Clips overlap to cover a run, and a short run is played in a loop."""
    length = length or frames
    for start in np.linspace(0, max(frames - length, 0), math.ceil(frames / length)):
        yield (round(start) + np.arange(length)) % frames
