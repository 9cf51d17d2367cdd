import ctypes
import subprocess
import sys
from typing import get_args

import faiss
import onnxruntime
import pytest
import torch

from models.devices import Runtime, check_device, choose_device, uses_cuda
from models.errors import SetupError


@pytest.fixture(params=get_args(Runtime))
def with_gpu(request, monkeypatch):
    """The one runtime that says it has a GPU."""
    name = request.param
    providers = ["CUDAExecutionProvider"] * (name == "onnxruntime") + ["CPUExecutionProvider"]
    monkeypatch.setattr(ctypes, "CDLL", lambda driver: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: name == "torch")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setattr(faiss, "StandardGpuResources", object, raising=False)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: int(name == "faiss"))
    return name


@pytest.mark.parametrize("device", ["auto", "cpu", "cuda"])
def test_each_runtime_answers_for_itself(with_gpu, device):
    using = [runtime for runtime in get_args(Runtime) if uses_cuda(device, runtime)]
    assert using == ([] if device == "cpu" else [with_gpu])


def test_cuda_is_refused_only_if_none_of_those_named_has_it(with_gpu):
    others = [runtime for runtime in get_args(Runtime) if runtime != with_gpu]
    check_device("cuda", *others, with_gpu)
    check_device("auto", *others)
    with pytest.raises(SetupError, match=f"no GPU for {others[0]} or {others[1]}"):
        check_device("cuda", *others)
    assert choose_device("auto") == ("cuda" if with_gpu == "torch" else "cpu")


def test_a_gpu_that_onnx_runtime_can_use_does_not_bring_in_torch(tmp_path):
    (tmp_path / "pool.toml").write_text('[channels.gait]\nbackbone = "gei"\n')
    script = """
import ctypes, pathlib, sys, onnxruntime
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder
load = ctypes.CDLL
ctypes.CDLL = lambda name, *rest, **more: None if "cuda" in str(name) else load(name, *rest, **more)
for device, providers in ("auto", []), ("cuda", ["CUDAExecutionProvider"]):
    onnxruntime.get_available_providers = lambda: providers
    Embedder(IngestConfig(pathlib.Path(sys.argv[1]), device=device))
print("torch" in sys.modules)
"""
    command = [sys.executable, "-c", script, tmp_path / "pool.toml"]
    assert subprocess.check_output(command, text=True).strip() == "False"
