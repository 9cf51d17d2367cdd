"""Opening a session of ONNX Runtime on just the processor that was asked for."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from models.onnx_graph import INPUT, Graph

Source = Path | bytes
CUDA = "CUDAExecutionProvider"

# Builds that report through Windows' own tracing ignore the switch in `models/__init__.py`.
onnxruntime.disable_telemetry_events()


def open_session(source: Source, gpu: bool) -> onnxruntime.InferenceSession:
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
    if gpu:
        # By default, cuDNN times each of its algorithms again at every new size.
        providers.insert(0, (CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}))
    # Left alone, the runtime moves to the CPU if CUDA's libraries do not load, if the session does
    # not open, or if a run fails. The first has no switch, and older releases lack the second's.
    session = onnxruntime.InferenceSession(
        source, options, providers=providers, enable_fallback=False
    )
    session.disable_fallback()
    if gpu and CUDA not in session.get_providers():
        raise RuntimeError(
            "its CUDA provider did not start. CUDA, cuDNN or the driver may be absent"
        )
    return session


def try_gpu() -> bool:
    """False for a build without CUDA. Otherwise it runs cuDNN and cuBLAS, or raises."""
    if CUDA not in onnxruntime.get_available_providers():
        return False
    graph = Graph()
    cells = graph.node("Flatten", graph.node("Conv", INPUT, graph.constant(np.ones((4, 3, 3, 3)))))
    output = graph.node("MatMul", cells, graph.constant(np.ones((16, 2))))
    session = open_session(graph.finish((4, 4), output, 2, {"": 17}), gpu=True)
    session.run(None, {INPUT: np.ones((1, 3, 4, 4), np.float32)})
    return True
