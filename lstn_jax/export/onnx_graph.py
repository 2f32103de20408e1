"""A traced network as an ONNX graph.

It translates JAX's primitives, not our layers, so no network is written out a second time.
(jax2onnx would do this too, but needs an older Orbax than we do.)
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal
from onnx import helper, numpy_helper

from lstn_jax.errors import InputError
from lstn_jax.export.network import Network, frames_of
from lstn_jax.ops.preprocessing import Size

OPSET, IR_VERSION = 18, 8

Value = str | np.ndarray  # The name of a node's output, or a constant.


class _Graph:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix  # A branch sees the names around it, and must not repeat them.
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: Value | Sequence[int], **attributes: Any) -> str:
        output = f"{self.prefix}{operator}{len(self.nodes)}"
        names = [self._name(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _name(self, value: Value | Sequence[int]) -> str:
        if isinstance(value, str):
            return value
        array = value if isinstance(value, np.ndarray) else np.array(value, np.int64)
        name = f"{self.prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def trace(self, jaxpr: Jaxpr, constants: Sequence[Any], inputs: Sequence[Value]) -> list[Value]:
        values: dict[Any, Value] = dict(zip(jaxpr.invars, inputs, strict=True))
        values.update(zip(jaxpr.constvars, map(np.asarray, constants), strict=True))

        def read(atom: Any) -> Value:
            is_literal = isinstance(atom, Literal)
            return np.asarray(atom.val, atom.aval.dtype) if is_literal else values[atom]

        for equation in jaxpr.eqns:
            outputs = self._step(equation, [read(atom) for atom in equation.invars])
            values.update(zip(equation.outvars, outputs, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def _step(self, equation: JaxprEqn, inputs: list[Value]) -> list[Value]:
        name, params = equation.params.get("name", equation.primitive.name), equation.params
        if name == "cond" and isinstance(inputs[0], str):
            otherwise, then = (
                self._branch(n, b, inputs[1:]) for n, b in enumerate(params["branches"])
            )
            taken = self.node("Cast", inputs[0], to=onnx.TensorProto.BOOL)
            return [self.node("If", taken, then_branch=then, else_branch=otherwise)]
        if name == "cond":  # A choice of platform. The last is the default: a plain convolution.
            branch = params["branches"][-1]
            return self.trace(branch.jaxpr, branch.consts, inputs[1:])
        if name not in _RULES and (inner := params.get("jaxpr") or params.get("call_jaxpr")):
            return self.trace(inner.jaxpr, inner.consts, inputs)
        if not any(isinstance(value, str) for value in inputs):
            result = equation.primitive.bind(*inputs, **params)
            results = result if equation.primitive.multiple_results else [result]
            return [np.asarray(constant) for constant in results]
        if name not in _RULES:
            raise InputError(f"This model uses `{name}`, which ONNX export lacks. Use .stablehlo.")
        return [_RULES[name](self, equation, *inputs)]

    def _branch(self, number: int, branch: ClosedJaxpr, inputs: list[Value]) -> onnx.GraphProto:
        graph = _Graph(f"{self.prefix}branch{len(self.nodes)}_{number}_")
        (result,) = graph.trace(branch.jaxpr, branch.consts, inputs)
        output = helper.make_tensor_value_info(
            graph.node("Identity", result), onnx.TensorProto.FLOAT, None
        )
        return helper.make_graph(graph.nodes, graph.prefix, [], [output], graph.constants)


def _sizes(shape: Sequence[Any], batch: int) -> list[int]:
    """With `batch` for the one size that depends on the number of frames."""
    return [size if isinstance(size, int) else batch for size in shape]


def _plain(operator: str, graph: _Graph, _: JaxprEqn, *inputs: Value, **attributes: Any) -> str:
    return graph.node(operator, *inputs, **attributes)


def _reduce(operator: str, graph: _Graph, equation: JaxprEqn, x: Value) -> str:
    return graph.node(operator, x, equation.params["axes"], keepdims=0)


def _cast(graph: _Graph, equation: JaxprEqn, x: Value) -> str:
    dtype = np.dtype(equation.params["new_dtype"])
    return graph.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


def _reshape(graph: _Graph, equation: JaxprEqn, x: Value) -> str:
    return graph.node("Reshape", x, _sizes(equation.params["new_sizes"], -1))


def _transpose(graph: _Graph, equation: JaxprEqn, x: Value) -> str:
    return graph.node("Transpose", x, perm=equation.params["permutation"])


def _concatenate(graph: _Graph, equation: JaxprEqn, *parts: Value) -> str:
    return graph.node("Concat", *parts, axis=equation.params["dimension"])


def _broadcast(graph: _Graph, equation: JaxprEqn, x: Value) -> str:
    shape, kept = equation.params["shape"], equation.params["broadcast_dimensions"]
    added = [axis for axis in range(len(shape)) if axis not in kept]
    return graph.node("Expand", graph.node("Unsqueeze", x, added), _sizes(shape, 1))


def _pad(graph: _Graph, equation: JaxprEqn, x: Value, fill: Value) -> str:
    before, after, between = zip(*equation.params["padding_config"], strict=True)
    assert not any(between)
    return graph.node("Pad", x, before + after, fill) if any(before + after) else str(x)


def _slice(graph: _Graph, equation: JaxprEqn, x: Value) -> str:
    params = equation.params
    starts, stops = params["start_indices"], _sizes(params["limit_indices"], 2**62)
    strides = params["strides"] or [1] * len(starts)
    return graph.node("Slice", x, starts, stops, range(len(starts)), strides)


def _product(graph: _Graph, equation: JaxprEqn, x: Value, y: Value) -> str:
    summed, batched = equation.params["dimension_numbers"]
    (left, right), leading = summed, tuple(range(len(batched[0])))
    last = equation.invars[0].aval.ndim - 1  # type: ignore[attr-defined]
    assert (left, right, batched) == ((last,), (len(leading),), (leading, leading))
    return graph.node("MatMul", x, y)


def _erfc(graph: _Graph, _: JaxprEqn, x: Value) -> str:
    return graph.node("Sub", np.ones((), np.float32), graph.node("Erf", x))


def _convolution(graph: _Graph, equation: JaxprEqn, x: Value, kernel: np.ndarray) -> str:
    params = equation.params
    image_axes, kernel_axes, output_axes = params["dimension_numbers"]
    assert set(params["lhs_dilation"]) == {1}
    output = graph.node(
        "Conv",
        graph.node("Transpose", x, perm=image_axes),
        kernel.transpose(kernel_axes),
        strides=params["window_strides"],
        dilations=params["rhs_dilation"],
        pads=np.transpose(params["padding"]).ravel().tolist(),
        group=params["feature_group_count"],
    )
    return graph.node("Transpose", output, perm=np.argsort(output_axes).tolist())


# By the name of a primitive, or of a compiled function.
_RULES: dict[str, Callable[..., str]] = {
    **{
        name: functools.partial(_plain, name.capitalize())
        for name in (
            "add",
            "div",
            "exp",
            "floor",
            "max",
            "min",
            "mul",
            "neg",
            "relu",
            "round",
            "softplus",
            "sub",
        )
    },
    "erfc": _erfc,
    "rsqrt": lambda graph, _, x: graph.node("Reciprocal", graph.node("Sqrt", x)),
    "square": lambda graph, _, x: graph.node("Mul", x, x),
    **dict.fromkeys(("copy", "stop_gradient"), functools.partial(_plain, "Identity")),
    "gt": functools.partial(_plain, "Greater"),
    "take_rows": functools.partial(_plain, "Gather", axis=1),
    "reduce_max": functools.partial(_reduce, "ReduceMax"),
    "reduce_sum": functools.partial(_reduce, "ReduceSum"),
    "broadcast_in_dim": _broadcast,
    "concatenate": _concatenate,
    "conv_general_dilated": _convolution,
    "convert_element_type": _cast,
    "dot_general": _product,
    "pad": _pad,
    "reshape": _reshape,
    "slice": _slice,
    "transpose": _transpose,
}


def to_onnx(network: Network, size_hw: Size) -> bytes:
    frames, graph = frames_of(size_hw), _Graph()
    traced = jax.make_jaxpr(network)(frames)
    results = graph.trace(traced.jaxpr, traced.consts, ["frames"])

    def described(name: str, array: Any) -> onnx.ValueInfoProto:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, kind, ["batch", *array.shape[1:]])

    outputs = []
    for name, result, array in zip(("count", "density"), results, traced.out_avals, strict=True):
        graph.nodes.append(helper.make_node("Identity", [str(result)], [name]))
        outputs.append(described(name, array))
    inputs = [described("frames", frames)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "lstn", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="lstn-jax",
    )
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()
