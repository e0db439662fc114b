"""Stand-ins for MindSpore's matrix functions and primitives, and `amp.matmul`.

The graph compiler parses the stand-ins, so they keep to its subset of Python.
"""

from __future__ import annotations

import inspect
import sysconfig
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import mindspore as ms
from mindspore import Tensor, mint, nn, ops

from .._mindspore import internals
from .._mindspore.graph import Shared
from .._ops.cast import in_type
from ._activations import LeanSoftmax
from ._autograd import Multiply
from ._convolutions import ScaledPool, convolution, mint_convolution
from ._precision import Precision, default_compute, multiplies_only_float16
from ._products import Matrices, RowsTimesMatrix, linear
from ._rewriter import StandIns
from ._storage import Held, Internal

_FLOATS = (ms.float32, ms.bfloat16, ms.float16)

# MindSpore's other functions are left, since `pinv`, `cov` and the like need all of float32.
_FOLLOWED_MODULES = ("mindspore.nn.", "mindspore.mint.nn", "mindspore.ops.function.nn_func")
_FOLLOWED_NAMES = ("addmm", "addbmm", "baddbmm", "dot", "tensor_dot", "batch_dot", "inner", "mv")
_OTHER_LIBRARIES = ("mindspore", "numpy", "scipy", "torch", __name__.partition(".")[0])
_PATHS = sysconfig.get_paths()


def follows(function: FunctionType) -> bool:
    module, path = function.__module__ or "", function.__code__.co_filename
    if module.startswith(_FOLLOWED_MODULES):
        return module != "mindspore.nn.cell"
    if module.startswith("mindspore.ops."):
        return function.__name__ in _FOLLOWED_NAMES
    is_standard = path.startswith(_PATHS["stdlib"]) and "-packages" not in path
    return not is_standard and module.partition(".")[0] not in _OTHER_LIBRARIES


@ops.constexpr
def _are_mixed(first: ms.Type, second: ms.Type) -> bool:
    """Whoever multiplies two float16 tensors has chosen a precision already."""
    return first in _FLOATS and second in _FLOATS and not first == second == ms.float16


def _takes(a: Any, b: Any) -> bool:
    """Whether to multiply these. If not, the original gives its own result, or its own error."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return False
    if ops.is_sequence_shape_unknown(a.shape) or ops.is_sequence_shape_unknown(b.shape):
        return False
    takes: bool = _are_mixed(a.dtype, b.dtype) and a.ndim > 0 and b.ndim > 0
    return takes


def _is(length: int, expected: int) -> bool:
    """Not if a graph learns the length only as it runs."""
    return bool(ops.isconstant(length) and length == expected)


def _broadcast_batch(x: Tensor, other: Tensor) -> Tensor:
    rank = max(x.ndim, other.ndim)
    shape = (1,) * (rank - x.ndim) + x.shape
    others = (1,) * (rank - other.ndim) + other.shape
    batch: tuple[int, ...] = ()
    for axis in range(rank - 2):
        batch += (shape[axis] + (others[axis] - 1) * int(shape[axis] == 1),)
    target = batch + shape[-2:]
    if ops.isconstant(target) and ops.isconstant(x.shape) and target == x.shape:
        return x
    return ops.broadcast_to(ops.reshape(x, shape), target)


class _MatMul(Internal):
    """As `ops.BatchMatMul`, with the broadcasting and the vectors of `mint.matmul`."""

    def __init__(self, precision: Precision, ta: bool = False, tb: bool = False) -> None:
        super().__init__()
        self.ta, self.tb = ta, tb
        self.batches = Multiply(Matrices(precision, ops.BatchMatMul, ta, tb))
        self.matrices = Multiply(
            Matrices(precision, ops.MatMul, ta, tb) if ta else RowsTimesMatrix(precision, tb)
        )

    def construct(self, a: Tensor, b: Tensor) -> Tensor:
        if b.ndim == 1:
            return self._multiply(a, b.expand_dims(-1)).squeeze(-1)
        if a.ndim == 1 and b.ndim > 2:
            return self._multiply(a.expand_dims(0), b).squeeze(-2)
        return self._multiply(a, b)

    __call__ = construct

    def _multiply(self, a: Tensor, b: Tensor) -> Tensor:
        if a.ndim > 1 and not (self.ta or self.tb) and _is(a.shape[-1], 1) and _is(b.shape[-2], 1):
            # An outer product has no sum. Rotary embeddings multiply positions this way, and
            # bfloat16 would not tell position 257 from 256.
            return mint.mul(in_type(a, ms.float32), in_type(b, ms.float32))
        if not (self.ta or self.tb) and _is(a.shape[-1], 0):
            return mint.matmul(in_type(a, ms.float32), in_type(b, ms.float32))
        if b.ndim == 2 and (a.ndim == 2 or not self.ta):
            return self.matrices(a, b)
        return self.batches(_broadcast_batch(a, b), _broadcast_batch(b, a))


class _ForPrimitive(Internal):
    """Takes the place of a primitive of two operands, and leaves to it what is not mixed."""

    def __init__(self, original: ops.Primitive, mixed: nn.Cell) -> None:
        super().__init__()
        self.original, self.mixed = original, mixed

    def construct(self, a: Any, b: Any, *rest: Any) -> Tensor:
        return self.mixed(a, b, *rest) if _takes(a, b) else self.original(a, b, *rest)

    __call__ = construct


class _Dense(Internal):
    """As `ops.Dense`."""

    def __init__(self, precision: Precision) -> None:
        super().__init__()
        self.linear, self.original = Multiply(linear(precision)), ops.Dense()

    def construct(self, input: Any, weight: Any, bias: Any = None) -> Tensor:
        if not _takes(input, weight) or weight.ndim != 2:
            return self.original(input, weight, bias)
        if bias is None or (ops.isconstant(bias.shape) and bias.shape == weight.shape[:1]):
            return self.linear(input, weight, bias)
        return self.linear(input, weight) + bias

    __call__ = construct


class _MintConv2d(Internal):
    """As `mint.nn.functional.conv2d`, or as the primitive that its layer holds."""

    def __init__(self, original: Callable[..., Tensor], precision: Precision) -> None:
        super().__init__()
        self.original, self.find = original, mint_convolution(precision)

    def construct(
        self,
        input: Any,
        weight: Any,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> Tensor:
        fits = _takes(input, weight) and input.ndim == 4 and ops.isconstant(weight.shape)
        if not fits or isinstance(padding, str):
            return self.original(input, weight, bias, stride, padding, dilation, groups)
        return self.find(weight.shape, stride, padding, dilation, groups).cell(input, weight, bias)

    __call__ = construct


def for_primitive(primitive: ops.Primitive, precision: Precision) -> nn.Cell | None:
    """The stand-in for a primitive, or None if it has none."""
    mixed = None
    if "in_strategy" in primitive.attrs or "in_layout" in primitive.attrs:
        return None  # A stand-in would not be split among devices as this is.
    if type(primitive) is ops.Dense:
        return _Dense(precision)
    if primitive.name == "Conv2DExt":
        return _MintConv2d(primitive, precision)
    if type(primitive) in (ops.MaxPool, ops.AvgPool):
        return ScaledPool(primitive) if multiplies_only_float16() else None
    if type(primitive) in (ops.MatMul, ops.BatchMatMul):
        mixed = _MatMul(precision, primitive.transpose_a, primitive.transpose_b)
    elif type(primitive) in (ops.Conv2D, ops.Conv2DTranspose, ops.Conv2DBackpropInput):
        mixed = convolution(primitive, precision)
    return None if mixed is None else _ForPrimitive(primitive, mixed)


@cache
def _shared_matmul(target: str, precision: Precision) -> _MatMul:
    return _MatMul(precision)


def _default_matmul() -> Held:
    return Held(_shared_matmul(internals.device_target(), Precision(default_compute())))


_matmul_for_the_device = Shared(_default_matmul)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """As `mint.matmul`, under the rules of a prepared layer.

    The operands and the result are rounded to bfloat16, the backward pass keeps the operands in
    that type, and a float16 product has bfloat16's range. In a method of a prepared network the
    compute type is that network's, and elsewhere it is the device's default.

    Args:
        a, b: float32, bfloat16 or float16 tensors of rank 1 or more. Their batch axes broadcast.

    Returns:
        A float32 tensor.

    Raises:
        TypeError: an operand is not a tensor of such a type and rank.

    Example:
        >>> amp.matmul(Tensor([[300.0, 400.0]]), Tensor([[300.0], [400.0]])).item()
        249856.0
    """
    _check_operands(a, b)
    return _matmul_for_the_device().cell(a, b)


def _check_operands(a: Any, b: Any) -> None:
    for x in (a, b):
        if not isinstance(x, Tensor) or not _are_mixed(x.dtype, ms.float32) or x.ndim == 0:
            raise TypeError(
                "amp.matmul takes float32, bfloat16 or float16 tensors of rank 1 or more"
            )


def _binary_stand_ins(product: _MatMul) -> dict[str, Callable[..., Any]]:
    def at(a: Any, b: Any) -> Any:
        return product(a, b) if _takes(a, b) else a @ b

    def matmul_method(a: Any, b: Any) -> Any:
        return product(a, b) if _takes(a, b) else a.matmul(b)

    def bmm_method(a: Any, b: Any) -> Any:
        return product(a, b) if _takes(a, b) and a.ndim > 2 and b.ndim > 2 else a.bmm(b)

    def mm_method(a: Any, b: Any) -> Any:
        return product(a, b) if _takes(a, b) and a.ndim == 2 and b.ndim == 2 else a.mm(b)

    return {"@": at, "matmul": matmul_method, "bmm": bmm_method, "mm": mm_method}


def _function_stand_ins(product: _MatMul, dense: _Dense) -> dict[Any, Callable[..., Any]]:
    """Each names its arguments as the original does."""

    def any_matmul(input: Any, other: Any) -> Any:
        return product(input, other) if _takes(input, other) else ops.matmul(input, other)

    def amp_matmul(a: Any, b: Any) -> Any:
        _check_operands(a, b)
        return product(a, b)

    def ops_bmm(input_x: Any, mat2: Any) -> Any:
        fits = _takes(input_x, mat2) and input_x.ndim > 1 and mat2.ndim > 1
        return product(input_x, mat2) if fits else ops.bmm(input_x, mat2)

    def mint_bmm(input: Any, mat2: Any) -> Any:
        fits = _takes(input, mat2) and input.ndim == 3 and mat2.ndim == 3
        return product(input, mat2) if fits else mint.bmm(input, mat2)

    def any_mm(input: Any, mat2: Any) -> Any:
        fits = _takes(input, mat2) and input.ndim == 2 and mat2.ndim == 2
        return product(input, mat2) if fits else ops.mm(input, mat2)

    def any_dense(input: Any, weight: Any, bias: Any = None) -> Any:
        return dense(input, weight, bias)

    def attention_linear(x: Any, w: Any, b: Any) -> Any:
        return dense(x, w, b)

    return {
        ops.matmul: any_matmul,
        mint.matmul: any_matmul,
        matmul: amp_matmul,
        ops.bmm: ops_bmm,
        mint.bmm: mint_bmm,
        ops.mm: any_mm,
        mint.mm: any_mm,
        ops.dense: any_dense,
        mint.nn.functional.linear: any_dense,
        internals.attention_linear: attention_linear,
    }


def _softmax_stand_in() -> Callable[..., Any]:
    lean = LeanSoftmax()

    def softmax(input: Any, axis: Any = -1, *, dtype: Any = None) -> Any:
        is_plain = isinstance(input, Tensor) and isinstance(axis, int) and dtype is None
        if is_plain and ops.isconstant(input.shape) and input.dtype == ms.float32:
            return lean(input, axis)
        return ops.softmax(input, axis, dtype=dtype)

    return softmax


def _class_stand_ins(precision: Precision) -> dict[Any, Callable[..., Any]]:
    """For primitives that a function makes as it runs."""

    def make_matmul(batched: bool, ta: bool, tb: bool) -> Any:
        return Held(for_primitive((ops.BatchMatMul if batched else ops.MatMul)(ta, tb), precision))

    def make_conv2d(*arguments: Any) -> Any:
        primitive = ops.Conv2D(*arguments)
        return Held(for_primitive(primitive, precision) or primitive)

    shared_matmul = Shared(make_matmul, "batched", "transpose_a", "transpose_b")

    def matmul_class(transpose_a: bool = False, transpose_b: bool = False) -> Any:
        return shared_matmul(False, transpose_a, transpose_b).cell

    def batch_matmul_class(transpose_a: bool = False, transpose_b: bool = False) -> Any:
        return shared_matmul(True, transpose_a, transpose_b).cell

    def conv2d_class(
        out_channel: int,
        kernel_size: Any,
        mode: int = 1,
        pad_mode: str = "valid",
        pad: Any = 0,
        stride: Any = 1,
        dilation: Any = 1,
        group: int = 1,
        data_format: str = "NCHW",
    ) -> Any:
        return shared_conv2d(
            out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format
        ).cell

    shared_conv2d = Shared(make_conv2d, *inspect.signature(conv2d_class).parameters)
    return {ops.MatMul: matmul_class, ops.BatchMatMul: batch_matmul_class, ops.Conv2D: conv2d_class}


@cache
def _stand_ins(target: str, precision: Precision) -> StandIns:
    product = _shared_matmul(target, precision)
    functions = _function_stand_ins(product, _Dense(precision))
    conv2d = mint.nn.functional.conv2d
    functions[conv2d] = _MintConv2d(conv2d, precision).construct
    if target == "CPU":
        functions[ops.softmax] = _softmax_stand_in()
    functions |= _class_stand_ins(precision)

    def for_value(value: Any) -> Any:
        if isinstance(value, ops.Primitive):
            return for_primitive(value, precision) or value
        return functions.get(value, value) if isinstance(value, (FunctionType, type)) else value

    return StandIns(for_value, _binary_stand_ins(product), follows)


def stand_ins(precision: Precision) -> StandIns:
    return _stand_ins(internals.device_target(), precision)
