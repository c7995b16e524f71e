"""Writing a graph with less precision, which makes it smaller and quicker."""

import copy
import logging
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from aspectune.inference.onnx.graph import silenced
from aspectune.inference.onnx.layout import WEIGHTS_FILE, Precision

_LARGEST_INT8 = 127
_LARGEST_INT7 = 63  # with larger weights, a CPU without VNNI overflows, and would answer otherwise than this one
_MOST_BYTES_IN_ONE_FILE = 2_000_000_000  # a little under what protobuf can write
_RUNTIMES_OPERATORS = "com.microsoft"
_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.least_peak": np.float32(1e-12),
    "int8.step": np.float32(1 / _LARGEST_INT8),
    "int8.zero": np.uint8(_LARGEST_INT8 + 1),
}


def save_graph(original: onnx.ModelProto, precision: Precision, file: Path) -> None:
    weights_file = file.with_name(WEIGHTS_FILE)
    weights_file.unlink(missing_ok=True)  # that of another precision
    if precision == "fp32":
        is_large = sum(len(weight.raw_data) for weight in original.graph.initializer) > _MOST_BYTES_IN_ONE_FILE
        onnx.save(original, file, save_as_external_data=is_large, location=weights_file.name)
        return
    model = copy.deepcopy(original)
    if precision == "int8":
        _multiply_in_int8(model)
    else:
        _store_matrices_in_int8(model.graph)
    with silenced(), patch.object(logging, "basicConfig"):  # which its warnings would call in the user's process
        quantize_dynamic(model, file, ["Gather"], per_channel=True)  # the embeddings


def _matrices(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    """Those that are only multiplied with."""
    uses = [(name, node.op_type, index) for node in graph.node for index, name in enumerate(node.input)]
    other_uses = {name for name, operator, index in uses if (operator, index) != ("MatMul", 1)}
    return [weight for weight in graph.initializer if len(weight.dims) == 2 and weight.name not in other_uses]


def _round_to_int8(graph: onnx.GraphProto, weight: onnx.TensorProto, largest: float) -> None:
    """Replace a matrix NAME with NAME.int8, and NAME.scales, which has a scale for each column."""
    name, matrix = weight.name, numpy_helper.to_array(weight)
    scales = np.maximum(np.abs(matrix).max(0), np.finfo(np.float32).eps) / largest
    weight.CopyFrom(numpy_helper.from_array(np.rint(matrix / scales).astype(np.int8), f"{name}.int8"))
    graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))


def _store_matrices_in_int8(graph: onnx.GraphProto) -> None:
    """ONNX Runtime works each out once, as it loads the graph. Its own `MatMulNBits` is slower."""
    for weight in _matrices(graph):
        name = weight.name
        _round_to_int8(graph, weight, _LARGEST_INT8)
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.whole", f"{name}.scales"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.int8"], [f"{name}.whole"], to=onnx.TensorProto.FLOAT))


def _multiply_in_int8(model: onnx.ModelProto) -> None:
    """Each token's state is scaled by its own peak.

    ONNX Runtime's quantiser takes one scale for a whole batch. That errs twice as much, and makes a text's answer
    depend on the texts beside it.
    """
    graph, matrices = model.graph, _matrices(model.graph)
    names, rounded, nodes = {weight.name for weight in matrices}, set(), []
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in names:
            nodes.append(copy.deepcopy(node))
            continue
        (states, matrix), (product,) = node.input, node.output
        if states not in rounded:
            rounded.add(states)
            nodes += _rounding(states)
        factors = [f"{states}.int8", f"{matrix}.int8", "int8.step", f"{matrix}.scales", "int8.zero"]
        nodes.append(_node("MatMulIntegerToFloat", factors, f"{product}.unscaled", domain=_RUNTIMES_OPERATORS))
        nodes.append(_node("Mul", [f"{product}.unscaled", f"{states}.peak"], product))
    graph.ClearField("node")
    graph.node.extend(nodes)
    for weight in matrices:
        _round_to_int8(graph, weight, _LARGEST_INT7)
    graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in _CONSTANTS.items())
    model.opset_import.append(helper.make_opsetid(_RUNTIMES_OPERATORS, 1))


def _rounding(states: str) -> list[onnx.NodeProto]:
    """From STATES to STATES.int8, and each token's STATES.peak."""
    return [
        _node("Abs", [states], f"{states}.size"),
        _node("ReduceMax", [f"{states}.size", "int8.last_axis"], f"{states}.largest"),
        _node("Add", [f"{states}.largest", "int8.least_peak"], f"{states}.peak"),
        _node("Div", [states, f"{states}.peak"], f"{states}.within_one"),
        _node("QuantizeLinear", [f"{states}.within_one", "int8.step", "int8.zero"], f"{states}.int8"),
    ]


def _node(operator: str, inputs: list[str], output: str, **options: Any) -> onnx.NodeProto:
    return helper.make_node(operator, inputs, [output], **options)
