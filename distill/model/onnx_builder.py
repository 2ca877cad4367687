"""Writing an ONNX graph node by node, with its matrices in fp32, fp16 or int8."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from distill.base.folders import Precision

# The lowest and highest value to expect at the input of each matrix product.
Ranges = Mapping[str, tuple[float, float]]

_RUNTIME = "com.microsoft"
_RUNTIME_OPERATORS = {"MatMulIntegerToFloat", "MultiHeadAttention"}
# Without VNNI, x86 adds pairs of products in 16 bits, which full 8-bit weights can overflow.
_LARGEST_WEIGHT = 63


class GraphBuilder:
    """Values are known by their names, which do not depend on the precision."""

    def __init__(self, precision: Precision, ranges: Ranges | None = None) -> None:
        self.product_inputs: dict[str, str] = {}  # each product's input, to be calibrated
        self._ranges = ranges if precision == "int8" else None
        self._float = np.float16 if precision == "fp16" else np.float32
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[tuple[Any, ...], onnx.TensorProto] = {}

    def input(self, name: str, axes: list[str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, axes))
        return name

    def output(self, name: str, value: str, *, rank: int) -> None:
        self._nodes.append(helper.make_node("Cast", [value], [name], to=TensorProto.FLOAT))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank))

    def constant(self, value: Any) -> str:
        """Equal constants are stored once, and so are the matrices that layers share."""
        array = _array(value)
        if array.dtype.kind == "f":
            array = array.astype(self._float)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants[key].name

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a value's name becomes a constant."""
        return self._node(operator, inputs, 1, attributes)[0]

    def split(self, value: str, widths: list[int], *, axis: int = -1) -> list[str]:
        return self._node("Split", (value, widths), len(widths), {"axis": axis})

    def norm(self, value: str, norm: nn.LayerNorm) -> str:
        return self.op("LayerNormalization", value, norm.weight, norm.bias, epsilon=norm.eps)

    def lookup(self, table: Tensor, indices: str) -> str:
        if self._ranges is None:
            return self.op("Gather", table, indices)
        rows, scales = _quantize_rows(_array(table), largest=127)
        picked = self.op("Cast", self.op("Gather", rows, indices), to=TensorProto.FLOAT)
        return self.op("Mul", picked, self.op("Gather", scales, indices))

    def linear(self, value: str, layer: nn.Linear, gain: Tensor | float | None = None) -> str:
        """`gain * layer(value)`. The gain stays out of the matrix, which may be shared."""
        name = f"product{len(self.product_inputs)}"
        self.product_inputs[name] = value
        weight, bias = _array(layer.weight), _array(layer.bias)
        if self._ranges is None:
            result = self.op("Add", self.op("MatMul", value, weight.T), bias)
            return result if gain is None else self.op("Mul", result, gain)
        low, high = self._ranges[name]
        scale = max(high - low, 1e-6) / 255
        zero = np.uint8(round(-low / scale))
        rows, row_scales = _quantize_rows(weight, largest=_LARGEST_WEIGHT)
        gains = _array(1.0 if gain is None else gain)
        quantized = self.op("QuantizeLinear", value, scale, zero)
        scales = row_scales[:, 0] * gains
        return self.op(
            "MatMulIntegerToFloat", quantized, rows.T, scale, scales, zero, "", bias * gains
        )

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "parser", self._inputs, self._outputs, list(self._constants.values())
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="distill")

    def _node(
        self, operator: str, inputs: tuple[Any, ...], n_outputs: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{operator}{len(self._nodes)}_{index}" for index in range(n_outputs)]
        domain = _RUNTIME if operator in _RUNTIME_OPERATORS else None
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs


def _array(value: Any) -> np.ndarray:
    return value.detach().cpu().numpy() if isinstance(value, Tensor) else np.asarray(value)


def _quantize_rows(matrix: np.ndarray, *, largest: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / largest
    return np.round(matrix / scales).astype(np.int8), scales
