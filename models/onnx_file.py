"""Reading an ONNX file, and rewriting it into a network that does the same work sooner."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper


def input_shape(path: Path) -> tuple[int, ...]:
    """As the file states it, with 0 where the network takes any length."""
    given = _input_of(_graph_alone(path))
    return tuple(max(axis.dim_value, 0) for axis in given.type.tensor_type.shape.dim)


def weight_files(path: Path) -> list[Path]:
    """The file, and those beside it in which some exporters put the weights themselves."""
    entries = (entry for tensor in _graph_alone(path).initializer for entry in tensor.external_data)
    names = {entry.value for entry in entries if entry.key == "location"}
    return [path, *(path.parent / name for name in sorted(names))]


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
