"""The encoder without text, written out as an ONNX graph.

It is built straight from the arrays. That is quicker than importing torch, let alone tracing with
it, so there is no exported file to cache or to go stale. Tests hold it equal to `network.Stfer`.
"""

import math
from collections.abc import Sequence

import numpy as np

from models.heads import DEFAULT_HEAD, HEADS, TERMS, TIMES
from models.onnx_graph import INPUT, Graph
from models.stfer.architecture import NECK_EPSILON
from models.stfer.int8 import TINY, balance, quantise
from models.stfer.weights import Weights

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
GELU_DIP = 0.17
"""GELU never falls further below zero. Lifted by this, its output needs no bit for the sign."""


def build_graph(
    weights: Weights, heads: Sequence[str] = (DEFAULT_HEAD,), int8: bool = True
) -> bytes:
    """Takes `Architecture.pixels` and gives the heads' features side by side."""
    graph, shape = _Encoder(weights, int8), weights.architecture
    tokens = graph.embed(INPUT)
    for block in range(shape.blocks):
        tokens = graph.block(tokens, f"blocks.{block}", last=block == shape.blocks - 1)
    features = graph.node("Concat", *(graph.head(tokens, head) for head in heads), axis=1)
    size = (shape.height, shape.width)
    return graph.finish(size, features, len(heads) * shape.dim, {"": 20, FUSED: 1})


class _Encoder(Graph):
    def __init__(self, weights: Weights, int8: bool) -> None:
        super().__init__()
        self._arrays, self._shape, self._int8 = balance(weights), weights.architecture, int8
        # Until trained, the six tokens and all experts are copies: one of each gives the same.
        self._scenarios = len(HEADS) if weights.trained_heads else 1
        self._length = self._scenarios + self._shape.patches
        self._quantised: dict[str, tuple[str, ...]] = {}

    def array(self, name: str) -> str:
        return self.constant(self._arrays[name])

    def norm(self, x: str, layer: str) -> str:
        weight, bias = self.array(f"{layer}.weight"), self.array(f"{layer}.bias")
        return self.node("LayerNormalization", x, weight, bias, epsilon=self._shape.epsilon)

    def embed(self, pixels: str) -> str:
        weight, bias = self.array("patches.weight"), self.array("patches.bias")
        x = self.node("Conv", pixels, weight, bias, strides=[self._shape.patch] * 2)
        x = self.node("Transpose", self._reshape(x, 0, 0, -1), perm=[0, 2, 1])
        x = self.node("Pad", x, self._integers(0, self._scenarios, 0, 0, 0, 0))
        added = np.concatenate([self._arrays["tokens"], self._arrays["positions"]])
        return self.node("Add", x, self.constant(added))

    def block(self, tokens: str, block: str, last: bool) -> str:
        asking = normal = self.norm(tokens, f"{block}.attention_norm")
        if last:
            asking, tokens = (self._slice(x, 0, self._scenarios) for x in (normal, tokens))
        bias = np.zeros((1, 1, self._scenarios if last else self._length, self._length))
        bias[..., : self._scenarios] = -math.log(self._scenarios)
        mixed = self.node(
            "MultiHeadAttention",
            self._linear(asking, f"{block}.attention.query"),
            self._linear(normal, f"{block}.attention.key"),
            self._linear(normal, f"{block}.attention.value"),
            *(["", "", self.constant(bias)] if self._scenarios > 1 else []),
            num_heads=self._shape.attention_heads,
            domain=FUSED,
        )
        update = self._linear(mixed, f"{block}.attention.out", f"{block}.attention_scale")
        tokens = self.node("Add", tokens, update)

        normal = self.norm(tokens, f"{block}.feed_norm")
        if self._scenarios == 1:
            return self.node("Add", tokens, self._feed(normal, block))
        update = self._experts(self._slice(normal, 0, self._scenarios), block)
        if not last:
            patches = self._feed(self._slice(normal, self._scenarios, self._length), block)
            update = self.node("Concat", update, patches, axis=1)
        return self.node("Add", tokens, update)

    def head(self, tokens: str, head: str) -> str:
        index = HEADS.index(head) if self._scenarios > 1 else 0
        token = self.node("Gather", tokens, self.constant(index, np.int64), axis=1)
        features = self.norm(token, "norm")
        if self._scenarios == 1:
            return features
        parts = ("weight", "bias", "running_mean", "running_var")
        neck = [self.array(f"necks.{index}.{part}") for part in parts]
        return self.node("BatchNormalization", features, *neck, epsilon=NECK_EPSILON)

    def _feed(self, x: str, block: str) -> str:
        hidden = self.node("Gelu", self._linear(x, f"{block}.feed.up"))
        return self._linear(hidden, f"{block}.feed.down", f"{block}.feed_scale")

    def _experts(self, tokens: str, block: str) -> str:
        def project(grid: str, attributes: str, direction: str) -> str:
            axis, count = (1, len(TIMES)) if attributes == "times" else (2, len(TERMS))
            scale = f"{block}.feed_scale" if direction == "down" else None
            layers = (f"{block}.experts.{attributes}.{n}.{direction}" for n in range(count))
            parts = [
                self._linear(self._slice(grid, n, n + 1, axis), layer, scale)
                for n, layer in enumerate(layers)
            ]
            return self.node("Concat", *parts, axis=axis)

        grid = self._reshape(tokens, 0, len(TIMES), len(TERMS), -1)
        first = project(self.node("Gelu", project(grid, "times", "up")), "terms", "down")
        second = project(self.node("Gelu", project(grid, "terms", "up")), "times", "down")
        gates = self._arrays[f"{block}.experts.token_gate"].reshape(len(TIMES), len(TERMS), -1, 2)
        # A softmax of two is the sigmoid of their difference.
        lead = self.node("Mul", grid, self.constant(gates[..., 0] - gates[..., 1]))
        gate = self.node("Sigmoid", self.node("ReduceSum", lead, self._integers(3)))
        mixed = self.node("Add", second, self.node("Mul", gate, self.node("Sub", first, second)))
        return self._reshape(mixed, 0, len(HEADS), -1)

    def _linear(self, x: str, layer: str, scale: str | None = None) -> str:
        weight, bias = self._arrays[f"{layer}.weight"], self._arrays[f"{layer}.bias"]
        if scale is not None:
            weight, bias = weight * self._arrays[scale][:, None], bias * self._arrays[scale]
        # The pretrained feature is more sensitive to rounding than a trained head's, and most of
        # all in the first block, on which every other builds.
        if not self._int8 or (self._scenarios == 1 and layer.startswith("blocks.0.")):
            product = self.node("MatMul", x, self.constant(weight.T))
            return self.node("Add", product, self.constant(bias))

        integers, steps = quantise(weight)
        after_gelu = layer.endswith(".down")
        if after_gelu:
            bias = bias - GELU_DIP * steps * integers.sum(axis=1)
        if x not in self._quantised:
            self._quantised[x] = self._to_bytes(x, after_gelu)
        levels, step, zero, peak = self._quantised[x]
        inputs = (levels, self.constant(integers.T, np.int8), step, self.constant(steps), zero)
        product = self.node("MatMulIntegerToFloat", *inputs, domain=FUSED)
        return self.node("Add", self.node("Mul", product, peak), self.constant(bias))

    def _to_bytes(self, x: str, after_gelu: bool) -> tuple[str, ...]:
        """Each token is scaled by its own peak, so no picture depends on the rest of its batch."""
        if after_gelu:
            x = size = self.node("Add", x, self.constant(GELU_DIP))
        else:
            size = self.node("Abs", x)
        peak = self.node(
            "Max", self.node("ReduceMax", size, self._integers(-1)), self.constant(TINY)
        )
        step = self.constant(1 / 255 if after_gelu else 1 / 127)
        zero = self.constant(0 if after_gelu else 128, np.uint8)
        return self.node("QuantizeLinear", self.node("Div", x, peak), step, zero), step, zero, peak

    def _slice(self, x: str, start: int, end: int, axis: int = 1) -> str:
        return self.node("Slice", x, *(self._integers(value) for value in (start, end, axis)))

    def _reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self._integers(*shape))

    def _integers(self, *values: int) -> str:
        return self.constant(values, np.int64)
