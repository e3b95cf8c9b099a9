"""Rewrites a quantised ONNX model in float, for TensorRT.

TensorRT takes only signed activations with a zero point of 0, and the CPU is fastest with unsigned
ones. Making them symmetric would double their rounding error. So the weights keep their rounded
values, and each activation keeps its range, as a Clip that also stands for any fused ReLU.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper


def dequantised(content: bytes) -> bytes:
    model = onnx.load_from_string(content)
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        source, result = node.input[:1], node.output[0]
        if node.op_type == "QuantizeLinear":
            scale, zero = (constants[name] for name in node.input[1:])
            levels, limits = np.iinfo(zero.dtype), [f"{result}_low", f"{result}_high"]
            for name, level in zip(limits, (levels.min, levels.max), strict=True):
                constants[name] = np.array((level - int(zero)) * scale, np.float32)
            nodes.append(helper.make_node("Clip", [*source, *limits], [result]))
        elif node.op_type != "DequantizeLinear":
            nodes.append(node)
        elif source[0] in constants:
            axis = next((given.i for given in node.attribute if given.name == "axis"), 1)
            constants[result] = _weights(axis, *(constants[name] for name in node.input))
        else:
            nodes.append(helper.make_node("Identity", source, [result]))
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(v, name) for name, v in constants.items() if name in used]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    # TensorRT needs to know the shape of every tensor that crosses into its part of the graph.
    result_bytes: bytes = onnx.shape_inference.infer_shapes(model).SerializeToString()
    return result_bytes


def _weights(axis: int, levels: NDArray[Any], scale: NDArray[Any], zero: Any = 0) -> NDArray[Any]:
    along = [-1 if index == axis % levels.ndim else 1 for index in range(levels.ndim)]
    centred = levels.astype(np.float32) - np.reshape(zero, along).astype(np.float32)
    return np.asarray(centred * scale.reshape(along))
