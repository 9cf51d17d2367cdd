"""Where a runtime runs. Each has a CUDA build of its own, so each is tried separately."""

import ctypes
import logging
import sys
from functools import cache
from typing import Literal

from models.errors import SetupError

Device = Literal["auto", "cpu", "cuda"]
Runtime = Literal["torch", "onnxruntime", "faiss"]

ABSENT = "there is no CUDA build of it, or no driver"

log = logging.getLogger(__name__)
retreats: list[str] = []
"""A sentence for each time that `auto` gave up a GPU in this process."""


class NoGpu(SetupError):
    """The device is `cuda`, which another model on the CPU would not satisfy."""

    def __init__(self, faults: dict[Runtime, str | None]) -> None:
        causes = " ".join(f"For {runtime}, {fault}." for runtime, fault in faults.items())
        super().__init__(
            "no_cuda",
            f"The device is cuda, but there is no GPU for {' or '.join(faults)}. {causes} "
            "Install a CUDA build that fits the card and its driver, or set the device to auto.",
        )


def uses_cuda(device: Device, runtime: Runtime) -> bool:
    """Whether the device allows a GPU, and the runtime can use one. No other is imported."""
    if device == "cpu":
        return False
    fault = gpu_fault(runtime)
    if device == "auto" and fault and fault != ABSENT:
        leave_gpu(device, runtime, fault)
    return fault is None


def check_device(device: Device, *runtimes: Runtime) -> None:
    """Refuse `cuda` unless one of the runtimes can use it."""
    if device == "cuda" and all(map(gpu_fault, runtimes)):
        raise NoGpu({runtime: gpu_fault(runtime) for runtime in runtimes})


def choose_device(device: Device, runtime: Runtime = "torch") -> Device:
    """`cpu` or `cuda`."""
    check_device(device, runtime)
    return "cuda" if uses_cuda(device, runtime) else "cpu"


def leave_gpu(device: Device, runtime: Runtime, fault: str) -> None:
    """Call it before moving work to the CPU: `cuda` forbids that, and `auto` reports it."""
    if device == "cuda":
        raise NoGpu({runtime: fault})
    if (sentence := f"{runtime} uses the CPU in place of the GPU: {fault}.") not in retreats:
        retreats.append(sentence)
        log.warning("%s", sentence)


@cache
def gpu_fault(runtime: Runtime) -> str | None:
    """Why the runtime cannot use a GPU. It may list a card for which it has no code or library."""
    attempt = {"onnxruntime": _try_onnxruntime, "torch": _try_torch, "faiss": _try_faiss}[runtime]
    try:
        return None if attempt() else ABSENT
    except Exception as error:  # Each runtime has errors of its own.
        return failure("a trial run", error)


def failure(what: str, error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{what} failed ({first_line or type(error).__name__})"


def _try_onnxruntime() -> bool:
    from models.onnx_session import try_gpu

    return try_gpu()


def _try_torch() -> bool:
    try:
        # Importing torch takes seconds, so look for the driver first.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        import torch
    except (OSError, ImportError):
        return False
    # A CUDA build that sees no card is tried too, since its error says why.
    if not (torch.cuda.is_available() or torch.version.cuda):
        return False
    pixels = torch.ones(4, 3, 4, 4, device="cuda")
    cells = torch.nn.functional.conv2d(pixels, pixels).flatten(1)
    (cells @ cells).cpu()  # A kernel's error shows only when its result is awaited.
    return True


def _try_faiss() -> bool:
    """It is only asked, since a kernel that fails in FAISS can abort the process."""
    import faiss

    return hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus() > 0
