"""dlib's face ResNet as an ONNX graph, built from dlib's own weight file.

dlib's wheels come without a fast matrix library. The same network runs many times faster in
ONNX Runtime, where it can also take batches and release the interpreter lock.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from models.onnx_graph import INPUT, Graph

SIDE = 150
STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))
"""Channels and residual blocks. Each stage after the first starts by halving the picture."""
LAYER = re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2")
"""How the layers that hold parameters announce themselves in the file."""


def build_graph(weights: bytes) -> bytes:
    """Takes (n, 3, 150, 150) and gives (n, 128). `weights` must be the published file."""
    graph = _ResNet(_read_parameters(weights))
    x = graph.node("Relu", graph.convolve(INPUT, 3, 32, kernel=7, stride=2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    channels, side = 32, 35
    for stage, (width, blocks) in enumerate(STAGES):
        for block in range(blocks):
            halves = stage > 0 and block == 0
            y = graph.node("Relu", graph.convolve(x, channels, width, 3, 2 if halves else 1))
            y = graph.convolve(y, width, width, 3, 1)
            if halves:
                # dlib adds tensors of unequal shape as if the smaller were padded with zeros.
                x = graph.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
                x = graph.pad(x, channels=width - channels)
                y = graph.pad(y, pixels=side // 2 - (side - 1) // 2)
                channels, side = width, side // 2
            x = graph.node("Relu", graph.node("Add", x, y))
    x = graph.node("Flatten", graph.node("GlobalAveragePool", x))
    x = graph.node("MatMul", x, graph.constant(next(graph.parameters).reshape(channels, -1)))
    return graph.finish((SIDE, SIDE), x, 128, {"": 17})


class _ResNet(Graph):
    def __init__(self, parameters: Iterator[NDArray[np.float32]]) -> None:
        super().__init__()
        self.parameters = parameters

    def convolve(self, x: str, inputs: int, outputs: int, kernel: int, stride: int) -> str:
        """A convolution, with the affine layer that follows it folded in."""
        filters, bias = np.split(next(self.parameters), [-outputs])
        gain, offset = np.split(next(self.parameters), 2)
        filters = filters.reshape(outputs, inputs, kernel, kernel) * gain[:, None, None, None]
        return self.node(
            "Conv",
            x,
            self.constant(filters),
            self.constant(bias * gain + offset),
            strides=[stride] * 2,
            pads=[kernel // 2 if stride == 1 else 0] * 4,
        )

    def pad(self, x: str, channels: int = 0, pixels: int = 0) -> str:
        if not channels and not pixels:
            return x
        ends = [0, 0, 0, 0, 0, channels, pixels, pixels]
        return self.node("Pad", x, self.constant(ends, np.int64))


def _read_parameters(data: bytes) -> Iterator[NDArray[np.float32]]:
    """Each layer's parameters as one flat array, from the input onwards."""
    position = 0
    while layer := LAYER.search(data, position):
        position = layer.end()
        # A tensor is a version, four sides and its values. The dense layer puts two sizes first.
        integers = []
        for _ in range(7 if layer.group().endswith(b"fc_2") else 5):
            end = position + 1 + data[position]
            integers.append(int.from_bytes(data[position + 1 : end], "little"))
            position = end
        values = np.frombuffer(data, "<f4", int(np.prod(integers[-4:])), position)
        position += values.nbytes
        yield values
