"""Pairs a model's FP8 and FP4 weights with their scales: all of them, or none."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from .._errors import CheckpointError, Option, fault
from .._formats.ranges import Readers
from .._formats.weights import BITS, StoredTensor, WeightFile, shared
from .encodings import ENCODINGS, FLOAT4, FLOATS, NIBBLES, Block, Encoding
from .methods import Method
from .packed import holds_codes, packed_names, split
from .scaled import Scaled

MAX_COLUMNS = 1 << 21

# What only a quantized layer needs, at run time.
_RUN_TIME = re.compile(
    r"(.*_)?(input|activation|output)_(global_)?(scale(_ub)?|zero_point)"
    r"|qscale_act|weight_shape|[kv]_bias"
)
_CACHE_SCALE = re.compile(r"([qkv]|kv|prob)_(scale|zero_point)")


class UnknownLayoutError(CheckpointError):
    """Weights cannot be dequantized."""


class Weights(Protocol):
    """Files that are loaded together."""

    path: Path
    files: list[WeightFile]
    method: Method | None

    def tensors(self) -> Iterator[StoredTensor]: ...


@dataclass
class Quantized:
    """What becomes of a set's quantized layers. Tensors go by their stored names."""

    scaled: dict[str, Scaled] = field(default_factory=dict)
    #: The scales of those, and whatever else a plain model has no place for.
    dropped: set[str] = field(default_factory=set)
    #: The tensors that keep their bytes instead.
    packed: set[str] = field(default_factory=set)


def find_quantized(weights: Weights, dequantize: bool) -> Quantized:
    method, tensors = weights.method, {tensor.name: tensor for tensor in weights.tensors()}
    packed = packed_names(tensors, method)
    if not (dequantize and method):
        return Quantized(packed=packed)
    if not method.is_known:
        raise _unknown(weights.path, f"the quantization method '{method.name}' is not known")
    is_dense = not any(holds_codes(tensors[name]) for name in packed)
    if is_dense or not method.is_float or not all(file.can_change for file in weights.files):
        return Quantized(packed=packed)
    if method.obstacle:
        raise _unknown(weights.path, f"the weights cannot be dequantized: {method.obstacle}")

    found = Quantized()
    for name, tensor in tensors.items():
        if name in packed and (scaled := _pair(tensor, tensors, method)):
            if scaled.name != name and scaled.name in tensors:
                raise _unknown(tensor.path, f"'{name}' and '{scaled.name}' are the same weight")
            found.scaled[name] = scaled
            found.dropped.update(each.name for each in (scaled.scale, scaled.global_scale) if each)
    left = [tensors[name] for name in packed if name not in found.scaled]
    left = [tensor for tensor in left if tensor.name not in found.dropped]
    for tensor in sorted(left, key=lambda tensor: (not holds_codes(tensor), tensor.name)):
        if not _is_needless(tensor, method):
            raise _unknown(tensor.path, _unpaired(tensor, method))
        found.dropped.add(tensor.name)
    return found


def _unknown(path: Path, cause: str) -> CheckpointError:
    return fault(
        path,
        f"{cause}. To leave quantized layers as they are and cast the rest, add ",
        Option("keep_quantized"),
        ".",
        kind=UnknownLayoutError,
    )


def _unpaired(tensor: StoredTensor, method: Method) -> str:
    what = f"tensor '{tensor.name}' ({tensor.dtype} {list(tensor.shape)})"
    if holds_codes(tensor) and "scale" not in split(tensor.name)[1]:
        return f"{what} has no scale that fits it in any layout of '{method.name}'"
    return f"{what} has no place in any layout of '{method.name}'"


def _is_needless(tensor: StoredTensor, method: Method) -> bool:
    leaf = split(tensor.name)[1]
    if leaf == "weight_zero_point":
        with Readers() as readers:
            return not tensor.read(readers).any()
    if _CACHE_SCALE.fullmatch(leaf):
        return method.has_cache_scales or tensor.size == 1
    return _RUN_TIME.fullmatch(leaf) is not None


def _pair(
    codes: StoredTensor, tensors: Mapping[str, StoredTensor], method: Method
) -> Scaled | None:
    for encoding in ENCODINGS:
        if not (
            codes.dtype in encoding.code_types
            and method.name in encoding.methods
            and codes.name.endswith(encoding.codes)
        ):
            continue
        stem = codes.name.removesuffix(encoding.codes)
        scale = tensors.get(stem + encoding.scale)
        if scale is None or scale.dtype not in encoding.scale_types:
            continue
        dtype = FLOAT4 if encoding.code_types == NIBBLES else codes.dtype
        shape = _value_shape(codes, dtype, encoding)
        geometry = shape and _geometry(shape, scale.shape, encoding, method)
        if not geometry:
            continue
        overall = tensors.get(stem + encoding.global_scale) if encoding.global_scale else None
        if encoding.global_scale and not _is_global_scale(overall, shape):
            continue
        if encoding.is_transposed:
            shape = (*shape[:-2], shape[-1], shape[-2])
        name = codes.name if encoding.plain == encoding.codes else stem + encoding.plain
        return Scaled(name, dtype, shared(shape), encoding, codes, scale, overall, *geometry)
    return None


def _is_global_scale(tensor: StoredTensor | None, shape: tuple[int, ...]) -> bool:
    """One number, or one a matrix."""
    return bool(tensor and tensor.dtype in FLOATS and tensor.size in (1, math.prod(shape[:-2])))


def _value_shape(codes: StoredTensor, dtype: str, encoding: Encoding) -> tuple[int, ...]:
    """The shape in values, or () if it cannot be a weight's."""
    if len(codes.shape) < 2 + encoding.is_transposed or not codes.size:
        return ()
    *outer, columns = codes.shape
    columns = columns * BITS[codes.dtype] // BITS[dtype]
    if encoding.is_transposed:
        if (1, columns) != encoding.block:
            return ()
        columns *= outer.pop()
    return (*outer, columns) if columns <= MAX_COLUMNS and columns * BITS[dtype] % 8 == 0 else ()


def _geometry(
    shape: tuple[int, ...], grid: tuple[int, ...], encoding: Encoding, method: Method
) -> tuple[tuple[int, int, int], Block] | None:
    """The stack and the block that give this grid of scales, if there is just one such block."""
    *outer, rows, columns = shape
    if len(grid) == 4 and not outer and grid[1] == grid[3] == 1:  # ModelOpt's blocks.
        grid = grid[::2]
    blocks = {encoding.block} if encoding.block else set(method.blocks)
    if not encoding.block and not (method.has_only_blocks and len(grid) == len(shape)):
        grid += (1,) * (len(shape) - len(grid))
        count, all_rows = math.prod(grid), math.prod(outer) * rows
        if count == 1 or count == grid[0] == shape[0]:
            return shared((1, all_rows, columns)), shared((all_rows // count, columns))
        blocks |= {(1, columns), (rows, 1), (rows, columns)}
    fitting = {
        (min(height, rows), min(width, columns))
        for height, width in blocks
        if grid == (*outer, -(-rows // height), -(-columns // width))
    }
    if len(fitting) != 1:
        return None
    return shared((math.prod(outer), rows, columns)), shared(fitting.pop())
