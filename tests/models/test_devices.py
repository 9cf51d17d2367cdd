"""A GPU's failures, shown by the CPU builds: told that there is a card, they cannot use it."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from app.cli.train import cli as train
from models import devices
from models.devices import check_device, choose_device, uses_cuda
from models.errors import SetupError
from models.onnx_session import onnxruntime
from models.runtime import Network
from tests.shared import shared_data
from tests.workers.builders import FACE_POOL, embedder_for, save_network

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
PIXELS = np.ones((1, 3, 256, 128), np.float32)
pytestmark = [
    pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU"),
    pytest.mark.filterwarnings("ignore:Specified provider"),
]


@pytest.fixture(autouse=True)
def untried():
    devices.gpu_fault.cache_clear()
    yield
    devices.gpu_fault.cache_clear()
    devices.retreats.clear()


@pytest.fixture
def torch_lists_a_card(monkeypatch):
    load = ctypes.CDLL
    monkeypatch.setattr(
        ctypes, "CDLL", lambda name, *a, **k: None if "cuda" in str(name) else load(name, *a, **k)
    )
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


@pytest.fixture
def onnx_lists_a_card(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])


@pytest.fixture
def card(monkeypatch, onnx_lists_a_card):
    """One that works, under the runtime's own Python layer, until `fails` is "open" or "run"."""
    native = onnxruntime.capi._pybind_state

    class Card(native.InferenceSession):
        fails, used, runs = None, False, 0

        def initialize_session(self, providers, options, *rest):
            self.used = CUDA in providers
            if self.used and Card.fails == "open":
                raise RuntimeError("out of memory")
            super().initialize_session([CPU], [{}], *rest)

        def get_providers(self):
            return [CUDA] * self.used + [CPU]

        def run(self, *arguments):
            if self.used and Card.fails == "run":
                raise native.EPFail("the card is lost")
            Card.runs += self.used
            return super().run(*arguments)

    monkeypatch.setattr(native, "InferenceSession", Card)
    monkeypatch.setattr(native, "get_available_providers", lambda: [CUDA, CPU])
    return Card


def test_with_no_card_auto_says_nothing_and_cuda_is_refused(caplog):
    assert not any(uses_cuda("auto", runtime) for runtime in ("torch", "onnxruntime", "faiss"))
    assert not caplog.text
    with pytest.raises(SetupError, match="no GPU for onnxruntime or torch"):
        check_device("cuda", "onnxruntime", "torch")


def test_a_card_that_torch_cannot_use_is_not_taken(torch_lists_a_card, caplog):
    assert choose_device("auto") == "cpu"
    assert "torch uses the CPU in place of the GPU: a trial run failed" in caplog.text
    with pytest.raises(SetupError, match=r"no GPU for torch.*a trial run failed"):
        choose_device("cuda")


def test_a_provider_that_does_not_start_is_noticed(onnx_lists_a_card, tmp_path):
    with pytest.raises(SetupError, match="CUDA provider did not start"):
        embedder_for(tmp_path, FACE_POOL, device="cuda")
    pool = embedder_for(tmp_path, FACE_POOL, device="auto").pool
    assert pool.can_identify
    assert ["onnxruntime uses the CPU" in warning for warning in pool.warnings] == [True]


@pytest.mark.parametrize("device", ["auto", "cpu", "cuda"])
def test_a_card_that_works_is_used_unless_forbidden(card, tmp_path, device):
    network = Network(save_network(tmp_path / "a.onnx"), device)
    before = card.runs
    network.run(PIXELS)
    assert card.runs - before == (device != "cpu") and not devices.retreats


@pytest.mark.parametrize("stage", ["open", "run"])
def test_a_card_that_fails_after_its_trial_is_left_only_by_auto(card, tmp_path, caplog, stage):
    path = save_network(tmp_path / "a.onnx")
    assert uses_cuda("cuda", "onnxruntime")
    card.fails = stage
    with pytest.raises(SetupError, match=r"device is cuda.*(out of memory|card is lost)"):
        Network(path, "cuda").run(PIXELS)
    np.testing.assert_allclose(Network(path, "auto").run(PIXELS)[0], np.ones((1, 12)))
    assert "onnxruntime uses the CPU in place of the GPU" in caplog.text


def test_a_bad_input_is_not_blamed_on_the_card(card, tmp_path):
    network = Network(save_network(tmp_path / "a.onnx"), "auto")
    with pytest.raises(Exception, match="invalid dimensions"):
        network.run(PIXELS[:, :2])
    before = card.runs
    network.run(PIXELS)
    assert card.runs == before + 1 and not devices.retreats


@pytest.mark.parametrize(
    "pool",
    [
        FACE_POOL + '[detectors]\nfaces = "dlib"',
        '[channels.gait]\nbackbone = "gei"\n[detectors]\npeople = []',
        '[channels.gait]\nbackbone = "gei"\n[detectors]\nfaces = "dlib"\npeople = "yolox"',
    ],
    ids=["backbone", "face detector", "person detector"],
)
def test_cuda_is_not_met_by_another_runtime_or_a_fallback(monkeypatch, tmp_path, pool):
    monkeypatch.setattr(devices, "_try_torch", lambda: True)
    with pytest.raises(SetupError, match=r"no GPU for onnxruntime\."):
        embedder_for(tmp_path, pool, device="cuda", model_dir=shared_data("models"))


def test_cuda_does_not_leave_detr_on_the_cpu(card, tmp_path):
    with pytest.raises(SetupError, match="no GPU for torch"):
        embedder_for(tmp_path, FACE_POOL + '[detectors]\npeople = "detr"', device="cuda")


def test_gait_training_heeds_the_variable(tmp_path):
    arguments = ["gait", str(tmp_path), "--out", str(tmp_path / "run")]
    result = CliRunner().invoke(train, arguments, env={"DPRIME_DEVICE": "cuda"})
    assert result.exception.code == "no_cuda"


def test_a_gpu_that_onnx_runtime_can_use_does_not_bring_in_torch(tmp_path):
    (tmp_path / "pool.toml").write_text(
        '[channels.gait]\nbackbone = "gei"\n[detectors]\nfaces = "dlib"\npeople = []'
    )
    script = """
import ctypes, pathlib, sys, models.onnx_session
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder
load = ctypes.CDLL
ctypes.CDLL = lambda name, *rest, **more: None if "cuda" in str(name) else load(name, *rest, **more)
models.onnx_session.try_gpu = lambda: True
for device in "auto", "cuda":
    Embedder(IngestConfig(pathlib.Path(sys.argv[1]), device=device))
print("torch" in sys.modules)
"""
    command = [sys.executable, "-c", script, tmp_path / "pool.toml"]
    assert subprocess.check_output(command, text=True).strip() == "False"
