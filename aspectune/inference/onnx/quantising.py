"""Writing a graph with less precision, which makes it smaller and quicker."""

import copy
import logging
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from aspectune.inference.onnx.graph import silenced
from aspectune.inference.onnx.layout import WEIGHTS_FILE, Precision

_LARGEST_INT8 = 127
_MOST_BYTES_IN_ONE_FILE = 2_000_000_000  # a little under what protobuf can write


def save_graph(original: onnx.ModelProto, precision: Precision, file: Path) -> None:
    weights_file = file.with_name(WEIGHTS_FILE)
    weights_file.unlink(missing_ok=True)  # that of another precision
    if precision == "fp32":
        is_large = sum(len(weight.raw_data) for weight in original.graph.initializer) > _MOST_BYTES_IN_ONE_FILE
        onnx.save(original, file, save_as_external_data=is_large, location=weights_file.name)
        return
    model, operators = copy.deepcopy(original), ["Gather", "MatMul"]
    if precision == "int8 weights":
        _store_matrices_in_int8(model.graph)
        operators = ["Gather"]
    with silenced(), patch.object(logging, "basicConfig"):  # which its warnings would call in the user's process
        # With the full range, a CPU without VNNI overflows, and would answer otherwise than this one.
        quantize_dynamic(model, file, operators, per_channel=True, reduce_range=precision == "int8")


def _store_matrices_in_int8(graph: onnx.GraphProto) -> None:
    """ONNX Runtime works each out once, as it loads the graph. Its own `MatMulNBits` is four times slower."""
    multiplied = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for weight in [weight for weight in graph.initializer if weight.name in multiplied]:
        name, matrix = weight.name, numpy_helper.to_array(weight)
        scales = np.maximum(np.abs(matrix).max(0), np.finfo(np.float32).eps) / _LARGEST_INT8
        weight.CopyFrom(numpy_helper.from_array(np.rint(matrix / scales).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.whole", f"{name}.scales"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.int8"], [f"{name}.whole"], to=onnx.TensorProto.FLOAT))
