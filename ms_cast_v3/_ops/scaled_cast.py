"""A multiplication and a cast in one pass, and its gradient. See graph.py for the style."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from .._core import cpu
from .._core.entries import scaled_cast_entry
from .._core.options import Block, resolve_block, resolve_cast
from .._core.scalar import python_number
from .._core.table import MAX_RANK, SCALED_SOURCES, SCALED_TARGETS, TYPES
from .._mindspore.eager import Gradient
from .._mindspore.graph import Constant, Shared, has_gradient, is_eager, no_gradient
from .._mindspore.operator import Operator, not_a_tensor, type_name
from .._mindspore.tensors import MS_TYPES, Shape, describe
from .cast import in_type, source_of, unless_clamped
from .operands import UNKNOWN_RANK, UNKNOWN_SIZE, broadcasts, float_constant

_SCALE_TYPES = tuple(name for name, row in TYPES.items() if row.is_float and "target" in row.roles)


def scaled_cast(
    x: Tensor,
    scale: Tensor | float,
    dst_type: object,
    *,
    block: Block | None = None,
    src_type: object = None,
    saturate: bool = False,
) -> Tensor:
    """Multiply `x` by `scale` in float32 and cast the product, in one pass.

    Args:
        x: a Tensor or Parameter of float16, bfloat16, float32, int8 or FP8, of rank 0 to 8.
        scale: a real number, or a float tensor that broadcasts to `x`. It is taken as float32.
        dst_type: float16, bfloat16 or float32, in any form that `cast_v3` takes.
        block: (rows, columns). `scale` then holds one value for each block of the last two axes.
            Blocks start at 0, and the last may be short.
        src_type: "float8_e4m3fn" or "float8_e5m2", to read a uint8 `x` as that format.
        saturate: clamp to the target's finite range, instead of giving infinity.

    Returns:
        A new tensor with the shape of `x`. The gradient of a float `x` is the result's times
        `scale`, and zero where saturation clamped. The scale is a constant: it gets none.

    Raises:
        TypeError: an operand or an option has a type that is not accepted.
        ValueError: `scale` does not fit `x`, or an option has a value that is not accepted.

    Example:
        >>> x = Tensor([3e30, -1e30], mindspore.float32)
        >>> scaled_cast(x, 2.0**-100, "float16").tolist()
        [2.3671875, -0.7890625]
    """
    sides = _sides(block)
    operator = _primitive(dst_type, src_type, saturate, sides)
    return operator(x, _as_float32(scale), _block_input(sides))


def _as_float32(scale: Tensor | float) -> Tensor:
    if isinstance(scale, Tensor):
        _check_scale_type(scale.dtype)
        return in_type(scale if is_eager() else ops.stop_gradient(scale), ms.float32)
    if ops.isconstant(scale):
        return _constant_scale(scale)
    if isinstance(scale, (int, float)):  # A graph learns it only as it runs.
        return in_type(ops.scalar_to_tensor(scale, ms.float64), ms.float32)
    return _refuse_scale(type(scale))


@ops.constexpr
def _check_scale_type(dtype: ms.Type) -> str:
    return type_name(dtype, _SCALE_TYPES, "scale")


@ops.constexpr
def _constant_scale(scale: object) -> Tensor:
    number = python_number(scale)
    return _refuse_scale(type(scale)) if number is None else float_constant(number, "float32")


@ops.constexpr
def _refuse_scale(given: object) -> NoReturn:
    raise not_a_tensor("scale", describe(given), or_number=True)


def _shaped_as_block(sides: Block) -> Tensor:
    """PyNative passes only tensors to an aclnn entry, so the block travels as a shape."""
    return ms.from_numpy(np.empty((0, *sides), np.uint8))


class _ScaledCast(Operator):
    """(x, a float32 scale, the block as a shape) -> the scaled cast."""

    _option_inputs = ("block",)

    def __init__(self, dst_type: object, src_type: object, saturate: bool, block: Block) -> None:
        self._options = resolve_cast(dst_type, None, saturate, src_type, targets=SCALED_TARGETS)
        self._block = block
        dst, _, saturate, src = self._options
        super().__init__(
            "ScaledCast",
            scaled_cast_entry(src, saturate),
            f"{dst} {block[0]}x{block[1]}",
            _gradient(dst, saturate, block),
        )
        self.init_attrs = {"dst_type": dst, "src_type": src, "saturate": saturate, "block": block}

    def infer_dtype(self, x: ms.Type, scale: ms.Type, block: ms.Type) -> ms.Type:
        source_of(x, self._options, SCALED_SOURCES)
        return MS_TYPES[self._options.dst]

    def infer_shape(self, x: Shape, scale: Shape, block: Shape) -> Shape:
        if len(x) > MAX_RANK:
            raise ValueError(f"scaled_cast takes ranks up to {MAX_RANK}; reshape x, now {x}")
        if self._block != (1, 1):
            _check_blocks(x, scale, self._block)
        elif not broadcasts(scale, x):
            raise ValueError(
                f"scale, of shape {scale}, does not broadcast to the shape of x, {x}; "
                "for one value a block, pass block=(rows, columns)"
            )
        return x

    def _cpu_kernel(self, x: str, dst: str) -> Callable[..., None]:
        _, _, saturate, src = self._options
        return cpu.prepared_scaled_cast(src or x, dst, self._block, saturate)


def _check_blocks(x: Shape, scale: Shape, block: Block) -> None:
    if UNKNOWN_RANK in (*x, *scale):
        return
    if len(x) < 2:
        raise ValueError(f"block={block} needs an x of rank 2 or more, got shape {x}")
    grid = tuple(
        UNKNOWN_SIZE if size == UNKNOWN_SIZE else -(-size // side)
        for size, side in zip(x[-2:], block)
    )
    if not (
        len(scale) >= 2
        and all(
            size == count or UNKNOWN_SIZE in (size, count) for size, count in zip(scale[-2:], grid)
        )
        and broadcasts(scale[:-2], x[:-2])
    ):
        raise ValueError(
            f"scale has shape {scale}, but x, of shape {x}, has {grid} blocks of {block}; the last "
            f"two axes of scale must be {grid}, and any others must broadcast to {x[:-2]}"
        )


_sides = Constant(resolve_block, "block")
_block_input = Shared(_shaped_as_block)
_primitive = Shared(_ScaledCast, "dst_type", "src_type", "saturate")


def _gradient(dst: str, saturate: bool, sides: Block) -> Gradient:
    def scaled_back(x: Tensor, scale: Tensor, block: Tensor, out: Tensor, dout: Tensor) -> Any:
        if not has_gradient(x.dtype):
            return no_gradient(x), None, None
        return scaled_cast(dout, scale, x.dtype, block=sides), None, None

    def scaled_back_unless_clamped(
        x: Tensor, scale: Tensor, block: Tensor, out: Tensor, dout: Tensor
    ) -> Any:
        if not has_gradient(x.dtype):
            return no_gradient(x), None, None
        product = scaled_cast(x, scale, ms.float32, block=sides)
        gradient = scaled_cast(dout, scale, ms.float32, block=sides)
        gradient = unless_clamped(gradient, product, dst, None)
        return in_type(gradient, x.dtype), None, None

    return Gradient(scaled_back_unless_clamped, (0, 1)) if saturate else Gradient(scaled_back, (1,))
