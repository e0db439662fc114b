"""Finds the ways in which a tensor of codes and the scales beside it make a weight."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from .._formats.weights import BITS, StoredTensor, interned
from .encodings import ENCODINGS, FLOAT4, FLOATS, NIBBLES, UNSCALED, Block, Encoding
from .methods import USUAL_BLOCK, Method
from .scaled import Scaled

_Shape = tuple[int, ...]
#: The weight as matrices, rows and columns, and the rows and columns that share a scale.
_Geometry = tuple[tuple[int, int, int], Block]


def readings(
    codes: StoredTensor, tensors: Mapping[str, StoredTensor], method: Method | None
) -> list[Scaled]:
    """Each different weight that the tensors can stand for. The method only chooses among them."""
    found = [
        scaled
        for encoding in ENCODINGS
        if codes.dtype in encoding.code_types
        and codes.name.endswith(encoding.codes)
        and (method or not encoding.needs_config)
        for scaled in _fits(codes, tensors, encoding, method)
    ]
    chosen = [scaled for scaled in found if method and method.name in scaled.encoding.methods]
    return list({(s.scale, s.shape, s.block): s for s in chosen or found}.values())


def unscaled(codes: StoredTensor) -> Scaled:
    columns = max((*codes.shape[-1:], 1))
    rows = codes.size // columns
    geometry = (1, rows, columns), (max(rows, 1), columns)
    return Scaled(codes.name, codes.dtype, codes.shape, UNSCALED, codes, None, None, *geometry)


def _fits(
    codes: StoredTensor,
    tensors: Mapping[str, StoredTensor],
    encoding: Encoding,
    method: Method | None,
) -> Iterator[Scaled]:
    stem = codes.name.removesuffix(encoding.codes)
    # Fused experts have a name such as `down_proj`, and their scales `down_proj_weight_scale`.
    lead = stem if stem + encoding.scale in tensors else f"{stem}_weight"
    scale = tensors.get(lead + encoding.scale)
    if scale is None or scale.dtype not in encoding.scale_types:
        return
    if encoding.is_stored_transposed:
        if not len(codes.shape) == len(scale.shape) == 3:
            return
        codes, scale = _transposed(codes), _transposed(scale)
    dtype = FLOAT4 if codes.dtype in NIBBLES else codes.dtype
    shape = _value_shape(codes, dtype, encoding)
    overall = tensors.get(lead + encoding.global_scale) if encoding.global_scale else None
    if not shape or (encoding.global_scale and not _is_global_scale(overall, shape)):
        return
    name = codes.name if encoding.plain == encoding.codes else stem + encoding.plain
    plain_shape = interned(_swapped(shape) if encoding.is_transposed else shape)
    for stack, block in _geometries(shape, scale.shape, encoding, method):
        geometry = interned(stack), interned(block)
        yield Scaled(name, dtype, plain_shape, encoding, codes, scale, overall, *geometry)


def _swapped(axes: _Shape) -> _Shape:
    return (*axes[:-2], axes[-1], axes[-2])


def _transposed(stack: StoredTensor) -> StoredTensor:
    _, rows, columns = stack.shape
    strides = stack.strides or (rows * columns, columns, 1)
    return stack._replace(shape=_swapped(stack.shape), strides=_swapped(strides))


def _is_global_scale(tensor: StoredTensor | None, shape: _Shape) -> bool:
    """Whether it is one number, or one for each matrix."""
    return bool(tensor and tensor.dtype in FLOATS and tensor.size in (1, math.prod(shape[:-2])))


def _value_shape(codes: StoredTensor, dtype: str, encoding: Encoding) -> _Shape:
    """The shape in values, or () if it cannot be a weight's."""
    if len(codes.shape) < 2 + encoding.is_split or not codes.size:
        return ()
    *outer, columns = codes.shape
    columns = columns * BITS[codes.dtype] // BITS[dtype]
    if encoding.is_split:
        if (1, columns) != encoding.block:
            return ()
        columns *= outer.pop()
    return (*outer, columns) if columns * BITS[dtype] % 8 == 0 else ()


def _geometries(
    shape: _Shape, grid: _Shape, encoding: Encoding, method: Method | None
) -> list[_Geometry]:
    """The ways in which a grid of scales can cover the weight."""
    *outer, rows, columns = shape
    stack = math.prod(outer), rows, columns
    if encoding.scales_columns:
        return [(stack, (rows, 1))] if len(outer) == 1 and grid == (*outer, columns, 1) else []
    if len(grid) == 4 and not outer and grid[1] == grid[3] == 1:  # ModelOpt's blocks.
        grid = grid[::2]
    grids = {grid}
    if encoding.block:
        blocks = {encoding.block}
    else:
        blocks = {(1, columns), *((method and method.blocks) or _evident_block(shape, grid))}
        if not (method and method.has_only_blocks and len(grid) == len(shape)):
            count, all_rows = math.prod(grid), math.prod(shape[:-1])
            if count == 1 or count == grid[0] == shape[0]:
                return [((1, all_rows, columns), (all_rows // count, columns))]
            blocks |= {(rows, 1), (rows, columns)}
            grids = {grid + (1,) * (len(shape) - len(grid))}
            if outer and len(grid) == len(shape) - 1:  # Nothing says which axis is left out.
                grids.add((*grid[:-1], 1, grid[-1]))
    return [
        (stack, (min(height, rows), min(width, columns)))
        for height, width in blocks
        if (*outer, -(-rows // height), -(-columns // width)) in grids
    ]


def _evident_block(shape: _Shape, grid: _Shape) -> list[Block]:
    """The usual block, unless an edge is ragged, where other sizes would give the same grid."""
    axes = zip(shape[-2:], grid[-2:], USUAL_BLOCK)
    is_even = all(count == 1 or count * side == length for length, count, side in axes)
    return [USUAL_BLOCK] if is_even and len(grid) == len(shape) else []
