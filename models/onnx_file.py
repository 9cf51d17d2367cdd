"""Reading an ONNX file, and rewriting it into a network that does the same work sooner."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

LARGE = 16
"""A shift or divisor above this is meant for levels up to 255, and not for values near 1."""
REARRANGING = ("Identity", "Cast", "Transpose", "Gather")


def input_shape(path: Path) -> tuple[int, ...]:
    """As the file states it, with 0 where the network takes any length."""
    given = _input_of(_graph_alone(path))
    return tuple(max(axis.dim_value, 0) for axis in given.type.tensor_type.shape.dim)


def weight_files(path: Path) -> list[Path]:
    """The file, and those beside it in which some exporters put the weights themselves."""
    entries = (entry for tensor in _graph_alone(path).initializer for entry in tensor.external_data)
    names = {entry.value for entry in entries if entry.key == "location"}
    return [path, *(path.parent / name for name in sorted(names))]


def scales_pixels(path: Path) -> bool:
    """Whether the network begins by shifting or shrinking levels from 0 to 255, as MXNet's do."""
    graph = _graph_alone(path)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            constants[node.output[0]] = node.attribute[0].t
    pixels = {_input_of(graph).name}
    for node in graph.node:
        if pixels.isdisjoint(node.input):
            continue
        if node.op_type in REARRANGING:
            pixels.update(node.output)
        elif node.op_type in ("Add", "Sub", "Mul", "Div"):
            for tensor in (constants[name] for name in node.input if name in constants):
                size = np.abs(numpy_helper.to_array(tensor, str(path.parent))).max()
                if size < 1 / LARGE if node.op_type == "Mul" else size > LARGE:
                    return True
                pixels.update(node.output)
    return False


def freed(path: Path, *axes: int) -> onnx.ModelProto:
    """The network, taking any length along these axes of its input.

    Exporters note the shape that they traced with, even where no layer depends on it. Where one
    does, the result fails when it is run at another shape.
    """
    model = onnx.load(path, format="protobuf")
    graph = model.graph
    given = _input_of(graph)
    for axis in axes:
        given.type.tensor_type.shape.dim[axis].dim_param = f"free{axis}"
    # Weights that are listed as inputs could be replaced, so the runtime would not fuse them.
    graph.ClearField("input")
    graph.input.append(given)
    model.ir_version = max(model.ir_version, 4)
    graph.ClearField("value_info")
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def replace_prelu(graph: onnx.GraphProto) -> None:
    """Write each PReLU as slope · x + (1 − slope) · ReLU(x), by convolutions of one pixel.

    On the CPU, ONNX Runtime's own PReLU takes longer than all of SFace's convolutions, and makes
    it leave their fast memory layout at every layer.
    """
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        stored = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if stored is None or stored.dims[-2:] != [1, 1]:
            nodes.append(node)
            continue
        slope = numpy_helper.to_array(stored).reshape(-1, 1, 1, 1)
        x, y = node.input[0], node.output[0]
        nodes.append(helper.make_node("Relu", [x], [f"{y}/relu"]))
        for part, source, gain in (("bent", f"{y}/relu", 1 - slope), ("straight", x, slope)):
            graph.initializer.append(numpy_helper.from_array(gain, f"{y}/{part}/gain"))
            inputs = [source, f"{y}/{part}/gain"]
            nodes.append(helper.make_node("Conv", inputs, [f"{y}/{part}"], group=len(slope)))
        nodes.append(helper.make_node("Add", [f"{y}/bent", f"{y}/straight"], [y]))
    graph.ClearField("node")
    graph.node.extend(nodes)


def _graph_alone(path: Path) -> onnx.GraphProto:
    return onnx.load(path, format="protobuf", load_external_data=False).graph


def _input_of(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    weights = {tensor.name for tensor in graph.initializer}
    (given,) = [value for value in graph.input if value.name not in weights]
    return given
