"""Where a runtime runs. Each has a CUDA build of its own, so each is asked separately."""

import ctypes
import sys
from typing import Literal

from models.errors import SetupError

Device = Literal["auto", "cpu", "cuda"]
Runtime = Literal["torch", "onnxruntime", "faiss"]


def uses_cuda(device: Device, runtime: Runtime) -> bool:
    """Whether the device allows a GPU, and the runtime has one. No other runtime is imported."""
    if device == "cpu":
        return False
    if runtime == "onnxruntime":
        import onnxruntime

        return "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    if runtime == "faiss":
        import faiss

        return hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus() > 0
    try:
        # Importing torch takes seconds, so look for the driver first.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        import torch
    except (OSError, ImportError):
        return False
    return torch.cuda.is_available()


def check_device(device: Device, *runtimes: Runtime) -> None:
    """Refuse `cuda` unless one of the runtimes can use it."""
    if device == "cuda" and not any(uses_cuda(device, runtime) for runtime in runtimes):
        raise SetupError(
            "no_cuda",
            f"The device is cuda, but there is no GPU for {' or '.join(runtimes)}. "
            "Install a CUDA build and its driver, or set the device to auto.",
        )


def choose_device(device: Device) -> Device:
    """`cpu` or `cuda`, for torch."""
    check_device(device, "torch")
    return "cuda" if uses_cuda(device, "torch") else "cpu"
