"""An ONNX graph with int8 weights and arithmetic.

ONNX Runtime's own dynamic quantisation has one activation scale for a whole batch, which let an
answer's neighbours move its probability by 0.1. Here each token has its own scale.

A product is written as that of two dequantised matrices. ONNX Runtime fuses these into one int8
operator on a CPU, and can run them as they stand on a GPU, which has no such operator.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

# Processors without VNNI add pairs of products in 16 bits, which weights beyond this overflow.
_WEIGHT_LEVELS = 63
_SMALLEST_MATRIX = 4096
_SMALLEST_TABLE = 2**18
# No GELU falls further below zero than this.
_GELU_BELOW_ZERO = 0.171
_FLOAT = onnx.TensorProto.FLOAT


def quantise(model: Any, embedding_bits: int = 8) -> None:
    """Rewrite the model's matrix products and its large look-up tables, in place."""
    graph = _Graph(model.graph)
    for node in model.graph.node:
        if node.op_type == "MatMul" and graph.size(node.input[1]) >= _SMALLEST_MATRIX:
            graph.product(node.input[0], node.input[1], node.output[0])
        elif (
            node.op_type == "Gather"
            and graph.size(node.input[0]) >= _SMALLEST_TABLE
            and not any(attribute.i for attribute in node.attribute)
        ):
            graph.look_up(node.input[0], node.input[1], node.output[0], embedding_bits)
        elif node.op_type == "Gelu":
            graph.gelu(node.input[0], node.output[0])
        else:
            graph.nodes.append(node)
    nodes, used = [], {output.name for output in model.graph.output}
    for node in reversed(graph.nodes):
        if used.intersection(node.output):
            nodes.append(node)
            used.update(node.input)
    weights = [tensor for name, tensor in graph.weights.items() if name in used]
    model.graph.CopyFrom(
        helper.make_graph(nodes[::-1], "judge", model.graph.input, model.graph.output, weights)
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def restore(model: Any) -> dict[str, NDArray[Any]]:
    """An exported model's weights by their names in torch, as near as int8 kept them.

    Look-up tables in int8 are left out. The exporter names a matrix only through its bias.
    """
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}
    weights = dict(stored)
    for node in model.graph.node:
        if node.op_type == "Add" and node.input[0].endswith(".bias"):
            product = makers[node.input[1]]
            product = makers[product.input[0]] if product.op_type == "Mul" else product
            if (matrix := _matrix(product, stored, makers)) is not None:
                weights[node.input[0].removesuffix("bias") + "weight"] = matrix.T
    return weights


def _matrix(
    product: Any, stored: dict[str, NDArray[Any]], makers: dict[str, Any]
) -> NDArray[Any] | None:
    if product.op_type == "MatMulIntegerToFloat":  # as in earlier exports
        return stored[product.input[1]] * stored[product.input[3]]
    maker = makers.get(product.input[1])
    if maker is not None and maker.op_type == "DequantizeLinear":
        return stored[maker.input[0]] * stored[maker.input[1]]
    return stored.get(product.input[1])


def _rounded(
    matrix: NDArray[Any], levels: float, clips: tuple[float, ...]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each row in steps of its own scale, up to ``levels`` of them either side of zero.

    Of the ``clips``, shares of the row's largest value, each row takes the one that errs least.
    """
    offset = levels % 1

    def steps(scales: NDArray[Any]) -> NDArray[Any]:
        return np.clip(np.round(matrix / scales - offset) + offset, -levels, levels)

    largest = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / levels
    errors = [np.square(steps(largest * c) * largest * c - matrix).sum(axis=1) for c in clips]
    scales = largest * np.array(clips, dtype=np.float32)[np.argmin(errors, axis=0), None]
    return steps(scales), scales.astype(np.float32)


class _Graph:
    def __init__(self, graph: Any) -> None:
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes: list[Any] = []
        self._activations: dict[str, tuple[str, str]] = {}
        self._gelus: set[str] = set()
        self._matrices: dict[bytes, tuple[str, str]] = {}
        # The exporter writes a weight that is used twice as an Identity of the first use.
        self._same = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "Identity"}
        self._fixed = set(self.weights)
        for node in graph.node:
            if self._fixed.issuperset(filter(None, node.input)):
                self._fixed.update(node.output)

    def _weight(self, name: str) -> Any:
        return self.weights.get(self._same.get(name, name))

    def size(self, name: str) -> int:
        """The number of values in a constant matrix, and 0 for anything else."""
        tensor = self._weight(name)
        is_matrix = tensor is not None and tensor.data_type == _FLOAT and len(tensor.dims) == 2
        return int(np.prod(tensor.dims)) if is_matrix else 0

    def constant(self, value: Any, dtype: Any) -> str:
        name = f"w{len(self.weights)}"
        self.weights[name] = numpy_helper.from_array(np.asarray(value, dtype=dtype), name)
        return name

    def add(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"q{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def gelu(self, activations: str, output: str) -> None:
        """Its tanh form is quicker, and differs by far less than a step of int8."""
        self._gelus.add(self.add("FastGelu", activations, output=output, domain="com.microsoft"))

    def _largest(self, activations: str) -> str:
        """A bound on the size of each token's values."""
        if activations in self._gelus:
            sizes, least = activations, _GELU_BELOW_ZERO
        else:
            sizes, least = self.add("Abs", activations), 1e-12
        largest = self.add("ReduceMax", sizes, self.constant([-1], np.int64))
        return self.add("Max", largest, self.constant(least, np.float32))

    def product(self, activations: str, weights: str, output: str) -> None:
        matrix = numpy_helper.to_array(self._weight(weights))
        if (key := matrix.tobytes()) not in self._matrices:
            steps, scales = _rounded(matrix.T, _WEIGHT_LEVELS, (1.0, 0.9, 0.8))
            stored = self.constant(steps.T, np.int8), self.constant(scales[:, 0], np.float32)
            self._matrices[key] = stored
        table, scale = self._matrices[key]
        if activations in self._fixed:
            # ONNX Runtime works this out once, on loading, so it may as well be in floats.
            restored = self.add("Mul", self.add("Cast", table, to=_FLOAT), scale)
            self.add("MatMul", activations, restored, output=output)
            return
        step, zero = self.constant(1 / 127, np.float32), self.constant(128, np.uint8)
        if activations not in self._activations:
            largest = self._largest(activations)
            levels = self.add("QuantizeLinear", self.add("Div", activations, largest), step, zero)
            self._activations[activations] = levels, largest
        levels, largest = self._activations[activations]
        product = self.add(
            "MatMul",
            self.add("DequantizeLinear", levels, step, zero),
            self.add("DequantizeLinear", table, scale, axis=1),
        )
        self.add("Mul", product, largest, output=output)

    def look_up(self, weights: str, ids: str, output: str, bits: int) -> None:
        matrix = numpy_helper.to_array(self._weight(weights))
        # What all rows share would only use up levels.
        mean = matrix.mean(axis=0)
        if bits == 8 or matrix.shape[1] % 2:
            steps, scales = _rounded(matrix - mean, 127, (1.0,))
            rows = self.add("Gather", self.constant(steps, np.int8), ids)
            rows = self.add("Cast", rows, to=_FLOAT)
        else:
            steps, scales = _rounded(matrix - mean, 7.5, (1.0, 0.9, 0.8, 0.7, 0.6))
            first, second = np.split(steps + 7.5, 2, axis=1)
            packed = self.add("Gather", self.constant(first * 16 + second, np.uint8), ids)
            packed, sixteen = self.add("Cast", packed, to=_FLOAT), self.constant(16, np.float32)
            high = self.add("Floor", self.add("Div", packed, sixteen))
            low = self.add("Sub", packed, self.add("Mul", high, sixteen))
            rows = self.add("Concat", high, low, axis=-1)
            rows = self.add("Sub", rows, self.constant(7.5, np.float32))
        rows = self.add("Mul", rows, self.add("Gather", self.constant(scales, np.float32), ids))
        self.add("Add", rows, self.constant(mean, np.float32), output=output)
