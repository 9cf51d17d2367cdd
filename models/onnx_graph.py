"""Writing a network out as ONNX, node by node, for weights that come in another form."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

INPUT = "pixels"


class Graph:
    """Methods that add nodes return the name of their result."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def finish(self, size: tuple[int, int], output: str, dim: int, opsets: dict[str, int]) -> bytes:
        """A network from `INPUT`, (batch, 3, height, width), to `output`, (batch, dim)."""
        takes = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", 3, *size])
        gives = helper.make_tensor_value_info(output, TensorProto.FLOAT, ["batch", dim])
        graph = helper.make_graph(self._nodes, "network", [takes], [gives], self._constants)
        imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=9).SerializeToString()
