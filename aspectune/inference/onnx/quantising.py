"""Writing a graph with less precision, which makes it smaller and quicker."""

import copy
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from aspectune.inference.onnx.layout import WEIGHTS_FILE, Precision

_LARGEST_INT8 = 127
_LARGEST_FOR_INTEGER_PRODUCTS = 63  # with more, a CPU without VNNI overflows, and would answer otherwise than this one
_LEAST_WEIGHTS = 2**14  # a smaller matrix, such as a head's, stays as it is
_MOST_BYTES_IN_ONE_FILE = 2_000_000_000  # a little under what protobuf can write
_RUNTIMES_OPERATORS = "com.microsoft"


def save_graph(original: onnx.ModelProto, precision: Precision, file: Path) -> None:
    model = original if precision == "fp32" else _quantised(original, in_integers=precision == "int8")
    is_large = sum(len(weight.raw_data) for weight in model.graph.initializer) > _MOST_BYTES_IN_ONE_FILE
    weights_file = file.with_name(WEIGHTS_FILE)
    weights_file.unlink(missing_ok=True)  # that of another precision
    onnx.save(model, file, save_as_external_data=is_large, location=weights_file.name)


def _quantised(original: onnx.ModelProto, *, in_integers: bool) -> onnx.ModelProto:
    """Each row of an embedding table, and each output of a matrix, has its own scale."""
    model = copy.deepcopy(original)
    graph = model.graph
    matrices = {
        weight.name: weight
        for weight in original.graph.initializer
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) == 2
        if np.prod(weight.dims) >= _LEAST_WEIGHTS
    }
    nodes, weights = [], {weight.name: weight for weight in original.graph.initializer}

    def in_int8(name: str, *, along: int, largest: int = _LARGEST_INT8) -> tuple[str, str]:
        names = f"{name}.int8.{along}", f"{name}.scale.{along}"
        whole_numbers, scales = _rounded(numpy_helper.to_array(matrices[name]), along, largest)
        weights[names[0]] = numpy_helper.from_array(whole_numbers, names[0])
        weights[names[1]] = numpy_helper.from_array(scales, names[1])
        return names

    for node in original.graph.node:
        if node.op_type == "Gather" and node.input[0] in matrices:
            nodes += _scaled_rows(node, *in_int8(node.input[0], along=1))
        elif node.op_type == "MatMul" and node.input[1] in matrices and in_integers:
            inputs = [node.input[0], *in_int8(node.input[1], along=0, largest=_LARGEST_FOR_INTEGER_PRODUCTS)]
            nodes.append(helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain=_RUNTIMES_OPERATORS))
        elif node.op_type == "MatMul" and node.input[1] in matrices:
            nodes += _product_in_fp32(node, *in_int8(node.input[1], along=0))
        else:
            nodes.append(node)

    used = {name for node in nodes for name in node.input}
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(weight for name, weight in weights.items() if name in used)
    model.opset_import.append(helper.make_opsetid(_RUNTIMES_OPERATORS, 1))
    return model


def _rounded(matrix: NDArray[np.float32], along: int, largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix in whole numbers, and the scales that bring it back: a column of them for rows, else a vector."""
    scales = np.maximum(np.abs(matrix).max(along, keepdims=True), np.finfo(np.float32).eps) / largest
    return np.rint(matrix / scales).astype(np.int8), scales if along else scales[0]


def _scaled_rows(lookup: onnx.NodeProto, table: str, scales: str) -> list[onnx.NodeProto]:
    ids, out = lookup.input[1], lookup.output[0]
    return [
        helper.make_node("Gather", [table, ids], [f"{out}.int8"]),
        helper.make_node("Cast", [f"{out}.int8"], [f"{out}.whole"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Gather", [scales, ids], [f"{out}.scale"]),
        helper.make_node("Mul", [f"{out}.whole", f"{out}.scale"], [out]),
    ]


def _product_in_fp32(product: onnx.NodeProto, matrix: str, scales: str) -> list[onnx.NodeProto]:
    """ONNX Runtime works the matrix out once, as it loads the graph."""
    out = product.output[0]
    return [
        helper.make_node("Cast", [matrix], [f"{out}.whole"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{out}.whole", scales], [f"{out}.matrix"]),
        helper.make_node("MatMul", [product.input[0], f"{out}.matrix"], [out]),
    ]
