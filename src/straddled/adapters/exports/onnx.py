"""NumPy code as an ONNX graph: it is run once on a `Tensor`, which writes down each step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

OPSET = 18
BLOCK_ROWS = 1024
OPERATORS = {
    "absolute": "Abs",
    "add": "Add",
    "divide": "Div",
    "equal": "Equal",
    "exp": "Exp",
    "floor": "Floor",
    "greater": "Greater",
    "isnan": "IsNaN",
    "log": "Log",
    "logical_or": "Or",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "sign": "Sign",
    "sqrt": "Sqrt",
    "subtract": "Sub",
    "tanh": "Tanh",
}


@dataclass
class Graph:
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node, whose inputs are tensors or constants. Returns the name of its output."""
        names = [each.name if isinstance(each, Tensor) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


class Tensor(NDArrayOperatorsMixin):
    """Stands for an array of any number of rows. What it cannot write down raises an error."""

    def __init__(self, graph: Graph, name: str, like: np.ndarray) -> None:
        self.graph = graph
        self.name = name
        self.like = like  # an array of no rows, on which NumPy works out each step's type and shape

    @property
    def shape(self) -> tuple[int | None, ...]:
        return (None, *self.like.shape[1:])

    def copy(self) -> "Tensor":
        return Tensor(self.graph, self.name, self.like)

    def astype(self, dtype: Any) -> "Tensor":
        if self.like.dtype == dtype:
            return self.copy()
        return self._step(self.like.astype(dtype), "Cast", self, to=_element_type(dtype))

    def sum(self, axis: int) -> "Tensor":
        return self._step(self.like.sum(axis), "ReduceSum", self, [axis], keepdims=0)

    def mean(self, axis: int) -> "Tensor":
        return self.sum(axis) / self.like.shape[axis]

    def max(self, axis: int) -> "Tensor":
        return self._step(self.like.max(axis), "ReduceMax", self, [axis], keepdims=0)

    def argmin(self, axis: int) -> "Tensor":
        return self._step(self.like.argmin(axis), "ArgMin", self, axis=axis, keepdims=0)

    def entries_of(self, table: np.ndarray) -> "Tensor":
        """table[self]"""
        like = table[self.like]
        if table.ndim > 1:
            return self._step(like, "Gather", table, self)
        # For single numbers, ONNX Runtime's GatherElements is ten times as fast as its Gather.
        places = self._step(self.like.ravel(), "Reshape", self, [-1])
        entries = self._step(like.ravel(), "GatherElements", table, places)
        return self._step(like, "Reshape", entries, self._step(np.array(like.shape), "Shape", self), allowzero=1)

    def __matmul__(self, other: Any) -> Any:
        if np.ndim(other) == 1:  # older runtimes cannot multiply no rows by a vector
            return (self * other).sum(axis=1)
        return super().__matmul__(other)

    def __getitem__(self, index: tuple) -> "Tensor":
        """Only [:, columns] and [:, None]."""
        _, columns = index
        if columns is None:
            return self._step(self.like[index], "Unsqueeze", self, [1])
        return self._step(self.like[index], "Gather", self, columns, axis=1)

    def __setitem__(self, index: tuple, values: "Tensor") -> None:
        width = self.like.shape[1]
        order = np.arange(width)
        order[index[1]] = width + np.arange(values.like.shape[1])
        self.name = _hstack([self, values.astype(self.like.dtype)])[:, order].name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: tuple = (), dtype: Any = None) -> Any:
        if method != "__call__":
            return NotImplemented
        if ufunc in FORMULAS:
            return self._into(FORMULAS[ufunc](*inputs), *out)
        dtype = dtype or np.result_type(*map(_like, inputs))
        like = ufunc(*map(_like, inputs))
        like = like if like.dtype == bool else like.astype(dtype)
        result = self._step(like, OPERATORS[ufunc.__name__], *(_as(dtype, each) for each in inputs))
        return self._into(result, *out)

    def __array_function__(self, function: Callable, types: Any, inputs: tuple, keywords: dict[str, Any]) -> Any:
        return FORMULAS[function](*inputs, **keywords)

    def _step(self, like: np.ndarray, operator: str, *inputs: Any, **attributes: Any) -> "Tensor":
        return Tensor(self.graph, self.graph.add(operator, *inputs, **attributes), like)

    @staticmethod
    def _into(result: "Tensor", out: "Tensor | None" = None) -> "Tensor":
        if out is None:
            return result
        out.name = result.astype(out.like.dtype).name
        return out


def traced(function: Callable[[Any], dict[str, Any]], width: int) -> onnx.ModelProto:
    """The model of a function from `rows` of doubles to arrays by name.

    It takes a block of rows at a time, as a whole batch's distances to every centre could fill the memory.
    """
    body = Graph()
    block = Tensor(body, "block", np.zeros((0, width)))
    results = function(block)
    outputs = [_declared(result.name, result) for result in results.values()]
    each_block = helper.make_graph(body.nodes, "block", [_declared("block", block)], outputs, body.constants)

    pieces = {name: f"{name}_blocks" for name in results}
    nodes = [
        # The last block has the remainder, even if that is no rows, so that there is always a block to join.
        helper.make_node("Shape", ["rows"], ["row_count"], end=1),
        helper.make_node("Div", ["row_count", "block_rows"], ["full_blocks"]),
        helper.make_node("Mod", ["row_count", "block_rows"], ["remainder"]),
        helper.make_node("Expand", ["block_rows", "full_blocks"], ["full_lengths"]),
        helper.make_node("Concat", ["full_lengths", "remainder"], ["lengths"], axis=0),
        helper.make_node("SplitToSequence", ["rows", "lengths"], ["blocks"]),
        helper.make_node("SequenceMap", ["blocks"], list(pieces.values()), body=each_block),
        *(helper.make_node("ConcatFromSequence", [blocks], [name], axis=0) for name, blocks in pieces.items()),
    ]
    graph = helper.make_graph(
        nodes,
        "straddled",
        [_declared("rows", block, "count")],
        [_declared(name, result, "count") for name, result in results.items()],
        [numpy_helper.from_array(np.array([BLOCK_ROWS]), "block_rows")],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def _declared(name: str, tensor: Tensor, count: str | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(tensor.like.dtype), [count, *tensor.shape[1:]])


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _like(value: Any) -> Any:
    return value.like if isinstance(value, Tensor) else value


def _as(dtype: Any, value: Any) -> Any:
    """ONNX promotes no types."""
    return value.astype(dtype) if isinstance(value, Tensor) else np.asarray(value, dtype)


def _hstack(tensors: list[Tensor]) -> Tensor:
    return tensors[0]._step(np.hstack([each.like for each in tensors]), "Concat", *tensors, axis=1)


def _where(condition: Tensor, *choices: Any) -> Tensor:
    like = np.where(condition.like, *map(_like, choices))
    return condition._step(like, "Where", condition, *(_as(like.dtype, each) for each in choices))


def _clip(values: Tensor, *limits: float, out: Tensor | None = None) -> Tensor:
    clipped = values._step(values.like, "Clip", values, *(_as(values.like.dtype, each) for each in limits))
    return Tensor._into(clipped, out)


def _einsum(subscripts: str, *tensors: Tensor) -> Tensor:
    one, other = tensors
    return {"ij,ij->i": (one * other).sum(axis=1)}[subscripts]


def _arcsinh(values: Any) -> Any:
    size = np.abs(values)
    root = np.minimum(np.sqrt(size * size + 1), size + 1)  # the second, where the square overflows
    return np.sign(values) * np.log(size + root)


# What ONNX has no operator for, or ONNX Runtime none in double precision.
FORMULAS: dict[Callable, Callable] = {
    np.arcsinh: _arcsinh,
    np.clip: _clip,
    np.einsum: _einsum,
    np.expm1: lambda values: np.exp(values) - 1,
    np.hstack: _hstack,
    np.log1p: lambda values: np.log(values + 1),
    np.sinh: lambda values: (np.exp(values) - np.exp(-values)) / 2,
    np.square: lambda values: values * values,
    np.trunc: lambda values: np.sign(values) * np.floor(np.abs(values)),
    np.where: _where,
}
