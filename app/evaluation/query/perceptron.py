"""A network with one hidden layer, small enough to be fitted by L-BFGS.

It is not in torch, which cannot share a process with FAISS on every system.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize

from app.fusion.samples import MIN_DEVIATION, Floats

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
STEPS = 100
DECAY = 1e-3
"""The weight of the squared numbers in the loss. A few hundred queries need it."""

Loss = Callable[[Floats], tuple[float, Floats]]
"""(networks, rows) outputs → the loss, and its gradient in the same shape."""


@dataclass(frozen=True)
class Perceptron:
    """Standardisation, as by a batch norm over all the data; a SELU layer; and one output."""

    mean: Floats
    std: Floats
    hidden: Floats
    """(inputs + 1, units). The last row is the bias."""
    output: Floats
    """(units + 1,), likewise."""

    @classmethod
    def start(cls, inputs: Floats, units: int, rng: np.random.Generator) -> Self:
        """Untrained, for (rows, inputs) like these."""
        width = inputs.shape[1]
        return cls(
            inputs.mean(axis=0),
            np.maximum(inputs.std(axis=0), MIN_DEVIATION),
            rng.normal(size=(width + 1, units)) / np.sqrt(width),
            rng.normal(size=units + 1) / np.sqrt(units),
        )

    def __call__(self, inputs: Floats) -> Floats:
        """(rows, inputs) → (rows,)"""
        return self.with_gradient(inputs)[0]

    @property
    def numbers(self) -> Floats:
        return np.concatenate([self.hidden.ravel(), self.output])

    def holding(self, numbers: Floats) -> Self:
        hidden, output = np.split(numbers, [self.hidden.size])
        return replace(self, hidden=hidden.reshape(self.hidden.shape), output=output)

    def with_gradient(self, inputs: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The outputs, and what turns a loss's gradient in them into its gradient in `numbers`."""
        scaled = (inputs - self.mean) / self.std
        hidden, output = self.hidden.astype(inputs.dtype), self.output.astype(inputs.dtype)
        summed = scaled @ hidden[:-1] + hidden[-1]
        bend = SELU_ALPHA * np.expm1(np.minimum(summed, 0))
        active = SELU_SCALE * (np.maximum(summed, 0) + bend)

        def backward(outer: Floats) -> Floats:
            slope = SELU_SCALE * np.where(summed > 0, 1, bend + SELU_ALPHA)
            inner = outer[:, None] * output[:-1] * slope
            first = (scaled.T @ inner).ravel(), inner.sum(axis=0)
            return np.concatenate([*first, outer @ active, [outer.sum()]])

        return active @ output[:-1] + output[-1], backward


def train(networks: Sequence[Perceptron], inputs: Floats, loss: Loss) -> list[Perceptron]:
    """Fit networks of one shape together."""

    def holding(numbers: Floats) -> list[Perceptron]:
        return list(map(Perceptron.holding, networks, np.split(numbers, len(networks))))

    def objective(numbers: Floats) -> tuple[float, Floats]:
        outputs, backwards = zip(*(n.with_gradient(inputs) for n in holding(numbers)), strict=True)
        value, outer = loss(np.array(outputs))
        gradient = np.concatenate([back(each) for back, each in zip(backwards, outer, strict=True)])
        return value + DECAY * float(numbers @ numbers), gradient + 2 * DECAY * numbers

    first = np.concatenate([network.numbers for network in networks])
    found = minimize(objective, first, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return holding(found.x)
