"""The one place where ONNX networks are opened and run."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models.devices import Device, uses_cuda
from models.errors import SetupError
from models.onnx_file import freed, replace_prelu

BATCH = 16
"""The most items in one run, which bounds the memory that a run takes."""

Source = Path | bytes
Array = NDArray[np.float32]


class Network:
    """A network with one input. Several threads may run it at the same time."""

    def __init__(self, source: Source, device: Device) -> None:
        self._session = _open(source, device)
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
        if (lacking := self.shape[0] - len(items)) > 0:
            batch = np.concatenate([batch, np.zeros((lacking, *batch.shape[1:]), self._dtype)])
        outputs = self._session.run(None, {self._input.name: batch})
        return [
            _rows(np.asarray(output, np.float32), len(batch))[: len(items)] for output in outputs
        ]


def on_gpu(device: Device) -> bool:
    """Where every `Network` runs."""
    return uses_cuda(device, "onnxruntime")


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
    if not on_gpu(device):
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


def _open(source: Source, device: Device) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Failures are raised, and need not be printed as well.
    options.log_severity_level = 4
    # Several networks share the cores, so an idle one must not spin.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        options.intra_op_num_threads = int(threads)
    # Detectors meet pictures of ever new sizes, and a plan would be kept for each.
    options.enable_mem_pattern = False
    providers: list[str | tuple[str, dict[str, str]]] = ["CPUExecutionProvider"]
    if on_gpu(device):
        # By default, cuDNN times each of its algorithms again at every new size.
        providers.insert(0, ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}))
    return onnxruntime.InferenceSession(source, options, providers=providers)
