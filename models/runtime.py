"""The one place where ONNX networks are opened and run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.devices import Device, choose_device, failure, leave_gpu
from models.errors import SetupError
from models.onnx_file import freed, replace_prelu
from models.onnx_session import CUDA, Source, open_session

BATCH = 16
"""The most items in one run, which bounds the memory that a run takes."""

Array = NDArray[np.float32]


class Network:
    """A network with one input. Several threads may run it at the same time."""

    def __init__(self, source: Source, device: Device) -> None:
        self._source, self._device = source, device
        gpu = choose_device(device, "onnxruntime") == "cuda"
        try:
            self._session = open_session(source, gpu)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            if not gpu:
                raise
            # If the CPU fails too, the fault is the file's and not the card's.
            self._session = open_session(source, gpu=False)
            leave_gpu(device, "onnxruntime", failure("opening a network", error))
        (self._input,) = self._session.get_inputs()
        self._dtype = np.float16 if self._input.type == "tensor(float16)" else np.float32
        self.shape = tuple(n if isinstance(n, int) and n > 0 else 0 for n in self._input.shape)
        """Of the input, with 0 where the network takes any length."""
        self.batch = self.shape[0] or BATCH
        self.outputs = [output.name for output in self._session.get_outputs()]

    def run(self, items: NDArray[np.number]) -> list[Array]:
        """Each output, with a row for each of any number of items."""
        step = self.batch
        runs = [self._run(items[start : start + step]) for start in range(0, len(items), step)]
        return runs[0] if len(runs) == 1 else list(map(np.concatenate, zip(*runs, strict=True)))

    def _run(self, items: NDArray[np.number]) -> list[Array]:
        batch = np.ascontiguousarray(items, self._dtype)
        if self.shape[0] > len(items):
            # Filled with repeats, since zeros would hide a network that mixes its batch.
            batch = np.resize(batch, (self.shape[0], *batch.shape[1:]))
        outputs = self._outputs({self._input.name: batch})
        return [
            _rows(np.asarray(output, np.float32), len(batch))[: len(items)] for output in outputs
        ]

    def _outputs(self, inputs: dict[str, NDArray[np.generic]]) -> list[NDArray[np.number]]:
        session = self._session
        try:
            return session.run(None, inputs)
        except Exception as error:
            if CUDA not in session.get_providers():
                raise
            on_cpu = open_session(self._source, gpu=False)
            outputs = on_cpu.run(None, inputs)
            leave_gpu(self._device, "onnxruntime", failure("running a network", error))
            self._session = on_cpu
            return outputs


@contextmanager
def loading(source: Source, what: str) -> Iterator[None]:
    """Within this, a network that does not open or run as `what` raises `SetupError`."""
    try:
        yield
    except SetupError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base class.
        name = source if isinstance(source, Path) else "The network"
        raise SetupError(
            "bad_weights", f"{name} should be {what}, but it does not run as one: {error}"
        ) from error


def open_freed(path: Path, device: Device, axes: tuple[int, ...]) -> Network:
    """The network, taking any length along these axes of its input."""
    model = freed(path, *axes)
    if choose_device(device, "onnxruntime") == "cpu":
        replace_prelu(model.graph)
    return Network(model.SerializeToString(), device)


def open_flexible(
    path: Path, device: Device, axes: tuple[int, ...], check: Callable[[Network], None]
) -> Network:
    """For a file of unknown make: freed if `check` then passes, or else as it was exported."""
    with suppress(Exception):
        check(network := open_freed(path, device, axes))
        return network
    check(network := Network(path, device))
    return network


def _rows(output: Array, count: int) -> Array:
    """Some networks squeeze the batch's axis out of their output."""
    return output if output.shape[:1] == (count,) else output.reshape(count, -1)
