"""Loads a checkpoint as frozen weights, which stay as small as they are in the file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from mindspore import Parameter, Tensor, nn

from ..._core import cpu
from ..._core.allocator import return_freed_memory
from ..._core.bits import Bits
from ..._core.options import Block
from ..._core.table import CAST_TYPES, PAIRS, TYPES
from ..._mindspore.placeholder import can_hold_elsewhere, hold_elsewhere
from ..._mindspore.recompiling import compile_afresh
from ..._mindspore.tensors import TYPE_NAMES, to_tensor
from ...checkpoint._read import Weight, list_weights
from .._cells import preparation_of
from .._device import default_compute
from .._prepare import prepare
from .checkpoints import accept_stored_forms
from .names import Places, fits, slots
from .weights import Coded, FrozenWeight, Narrowed

_HALVES = ("bfloat16", "float16")


def load_frozen(
    network: nn.Cell,
    path: str | os.PathLike[str],
    rename: Callable[[str], str | None] | None = None,
) -> list[str]:
    """Load a checkpoint into a network and freeze what it holds, for training adapters beside it.

    It fills parameters and persistent buffers, as `load_state_dict` does. Every float tensor is
    float32 to the code that uses it. But a matrix or a layer's weight that the file holds in
    bfloat16, float16 or FP8 takes no more memory than there, until something changes it.

    Args:
        network: a Cell. It is given to `auto_mixed_precision` with the defaults, unless it has been
            prepared already.
        path: a weight file or a model folder, as `checkpoint.convert` takes it.
        rename: gives the network's name for each name in the checkpoint, or None to skip it. It
            is not needed for `embedding_table`, `gamma`, `beta` and the like.

    Returns:
        The names of the parameters that the checkpoint does not hold. They are left as they were.

    Raises:
        ValueError: a tensor has no place, has another shape, or has values that its place cannot
            hold. The network is then unchanged.
        checkpoint.CheckpointError: the file cannot be read.

    Example:
        >>> published = nn.Dense(4, 2, has_bias=False, dtype=mindspore.float16)
        >>> mindspore.save_checkpoint(published, "model.ckpt")
        >>> network = nn.Dense(4, 2)
        >>> amp.load_frozen(network, "model.ckpt"), network.weight.dtype
        (['bias'], mindspore.float32)
    """
    found = _read(list(_match(path, Places(network), rename or str)))
    if not found:
        raise ValueError(f"no tensor was taken from {os.fspath(path)!r}")
    if preparation_of(network) is None:
        prepare(network, None, (), about_to_be_loaded=found.keys())

    absent = [each.name for each in network.get_parameters() if id(each) not in found]
    owners: dict[int, list[nn.Cell]] = {}
    for _, cell, tensor in slots(network):
        owners.setdefault(id(tensor), []).append(cell)
    while found:  # Lets go of each stored tensor in turn.
        key, values = found.popitem()
        _fill(values, owners[key])
    return_freed_memory()
    compile_afresh()
    return absent


class _Values(NamedTuple):
    target: Tensor
    dtype: str
    bits: Bits
    #: For FP8, the scales and the block that each serves.
    scale: Bits | None = None
    block: Block | None = None


def _match(
    path: str | os.PathLike[str], places: Places, rename: Callable[[str], str | None]
) -> Iterator[tuple[Weight, Tensor]]:
    """Each weight and its place, checked before any weight's values are read."""
    for weight in list_weights(path):
        name = rename(weight.name)
        if name is None:
            continue
        if weight.is_packed:
            raise ValueError(
                f"{weight.name!r} belongs to a quantized layer that cannot be decoded here; load "
                "the model's unquantized or FP8 release, or skip the layer with rename"
            )
        target = places.find(name, weight)
        if target is None:
            continue
        dtype = "float32" if weight.is_scaled else weight.dtype
        is_known = dtype in CAST_TYPES and TYPE_NAMES.get(target.dtype) in CAST_TYPES
        if not (is_known and fits(tuple(weight.shape), target.shape)):
            raise ValueError(_misfit(weight, name, target))
        yield weight, target


def _misfit(weight: Weight, name: str, target: Tensor) -> str:
    return (
        f"{weight.name!r} is {weight.dtype} {tuple(weight.shape)} in the checkpoint, but "
        f"{name!r} is {TYPE_NAMES.get(target.dtype, target.dtype)} {target.shape} in the network"
    )


def _read(matches: list[tuple[Weight, Tensor]]) -> dict[int, _Values]:
    """The values for each place, under that tensor's identity."""
    found: dict[int, _Values] = {}
    for weight, target in matches:
        values = _values(weight, target)
        earlier = found.setdefault(id(target), values)
        if earlier is not values and not _are_equal(earlier, values):
            raise ValueError(
                f"{weight.name!r} differs from another tensor for the same parameter; "
                "untie them in the network, or skip one with rename"
            )
    return found


def _are_equal(first: _Values, second: _Values) -> bool:
    if first.dtype == second.dtype and first.scale is None and second.scale is None:
        return np.array_equal(first.bits, second.bits)
    return np.array_equal(_widened(first), _widened(second))


def _values(weight: Weight, target: Tensor) -> _Values:
    wide = _wide_type(target)
    if weight.is_scaled and TYPES[wide].is_float:
        if weight.block is None:
            return _Values(target, "float32", weight.dequantized("float32").reshape(target.shape))
        return _Values(target, weight.dtype, weight.bits(), weight.scale(), weight.block)
    values = _Values(target, weight.dtype, weight.bits().reshape(target.shape))
    # Floats may be rounded, if they are float64. Positions, masks and the like have to survive.
    if weight.dtype == wide or (TYPES[wide].is_float and TYPES[weight.dtype].is_float):
        return values
    misfit = _misfit(weight, getattr(target, "name", None) or "its buffer", target)
    if isinstance(target, Parameter) and TYPES[wide].is_float and TYPES[weight.dtype].bytes == 1:
        raise ValueError(
            f"{misfit}; bytes are no weights without their scales, so convert it first"
        )
    if {(weight.dtype, wide), (wide, weight.dtype)} <= PAIRS.keys():
        back = cpu.cast(_widened(values), wide, weight.dtype)
        if np.array_equal(back, values.bits):
            return values
    raise ValueError(f"{misfit}, which cannot hold its values")


def _wide_type(target: Tensor) -> str:
    dtype = TYPE_NAMES[target.dtype]
    return "float32" if dtype in _HALVES else dtype


def _widened(values: _Values) -> Bits:
    dtype, bits, wide = values.dtype, values.bits, _wide_type(values.target)
    if values.scale is not None:
        dtype, bits = (
            "float32",
            cpu.scaled_cast(bits, dtype, values.scale, "float32", block=values.block),
        )
    return bits if dtype == wide else cpu.cast(bits, dtype, wide)


def _fill(values: _Values, owners: list[nn.Cell]) -> None:
    target, weight = values.target, _held(values, owners)
    if weight is not None:
        hold_elsewhere(target, weight)
        for cell in owners:
            accept_stored_forms(cell)
        return
    # `set_data` would keep the old type.
    target.data = to_tensor(_widened(values), _wide_type(target), copy=False)
    if isinstance(target, Parameter):
        target.init = target.init_mode = None
        target.requires_grad = False


def _held(values: _Values, owners: list[nn.Cell]) -> FrozenWeight | None:
    """None for a tensor that is to be an ordinary one."""
    target, compute = values.target, _compute_type(owners)
    is_weight = target.ndim > 2 and getattr(owners[0], "weight", None) is target
    if not (target.size and (target.ndim == 2 or is_weight) and can_hold_elsewhere(target)):
        return None
    if compute is None or _wide_type(target) != "float32":
        return None
    if values.scale is not None and values.block is not None:
        return Coded.of(values.bits, values.dtype, values.scale, values.block, compute)
    return Narrowed.of(values.bits, values.dtype, compute) if values.dtype in _HALVES else None


def _compute_type(owners: list[nn.Cell]) -> str | None:
    """None if one of the cells is excluded. One that was added after preparing has the default."""
    preparations = map(preparation_of, owners)
    types = [default_compute() if each is None else each.compute for each in preparations]
    return types[0] if all(types) else None
