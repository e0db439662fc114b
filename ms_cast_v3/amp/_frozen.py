"""Loads a checkpoint as frozen weights, which stay narrow wherever a layer can widen them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
from mindspore import Parameter, Tensor, nn

from .._core import cpu
from .._core.bits import Bits
from .._core.options import Block
from .._core.table import CAST_TYPES, PAIRS, TYPES
from .._mindspore.internals import cell_parameters
from .._mindspore.tensors import TYPE_NAMES, to_tensor
from ..checkpoint._read import Weight, list_weights
from ._cells import cell_paths
from ._codes import holds_codes, set_holds_codes
from ._magnitudes import leaves
from ._narrow_weights import SCALE_SUFFIX, BlockCoding, Coding, can_stay_narrow, widen_on_use
from ._prepare import auto_mixed_precision, is_prepared, refuse_compiled

_HALVES = ("bfloat16", "float16")


def load_frozen(
    network: nn.Cell,
    path: str | os.PathLike[str],
    rename: Callable[[str], str | None] | None = None,
) -> list[str]:
    """Load a checkpoint into a network and freeze what it holds, for training adapters beside it.

    It fills parameters and persistent buffers, as `load_state_dict` does. A layer's weight stays
    as it is stored, in bfloat16, float16 or FP8 with its scales, and is widened on each use. Every
    other float tensor, such as a bias or a norm's scale, becomes float32. Build the network under
    `mindspore.nn.utils.no_init_parameters()`, and no float32 weight is ever allocated.

    Args:
        network: a Cell, not yet compiled. It is given to `auto_mixed_precision` with the defaults,
            unless it has been prepared already.
        path: a weight file or a model folder, as `checkpoint.convert` takes it.
        rename: gives the network's name for each name in the checkpoint, or None to skip it.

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
        (['bias'], mindspore.float16)
    """
    slots = list(_slots(network))
    refuse_compiled("", network)
    targets = {
        slot.tensor.name: slot.tensor for slot in slots if isinstance(slot.tensor, Parameter)
    }
    targets |= {slot.path: slot.tensor for slot in slots}
    found = _read(list(_match(path, targets, rename or str)))
    if not found:
        raise ValueError(f"no tensor was taken from {os.fspath(path)!r}")
    reloaded = {getattr(each.target, "name", "") for each in found.values()}
    _prepare(network, [each.target for each in found.values()])

    absent = [each.name for each in network.get_parameters() if id(each) not in found]
    absent = [name for name in absent if name.removesuffix(SCALE_SUFFIX) not in reloaded]
    places: dict[int, list[_Slot]] = {}
    for slot in slots:
        places.setdefault(id(slot.tensor), []).append(slot)
    out_of_reach = _in_containers(network)
    while found:  # Lets go of each tensor that is widened.
        key, values = found.popitem()
        narrow = all(can_stay_narrow(slot.cell, slot.name) for slot in places[key])
        _fill(values, places[key], narrow and key not in out_of_reach)
    return absent


class _Slot(NamedTuple):
    """A parameter or a buffer, under one of its names."""

    path: str
    cell: nn.Cell
    name: str
    tensor: Tensor


class _Values(NamedTuple):
    target: Tensor
    dtype: str
    bits: Bits
    #: For FP8, the scales and the block that each serves.
    scale: Bits | None = None
    block: Block | None = None


def _slots(network: nn.Cell) -> Iterator[_Slot]:
    kept = network.state_dict() if isinstance(network, nn.Cell) else {}
    for place, cell in cell_paths(network):
        buffers = dict(cell.named_buffers(recurse=False, remove_duplicate=False))
        for name, tensor in {**buffers, **cell_parameters(cell)}.items():
            path = f"{place}.{name}" if place else name
            if tensor is not None and (name not in buffers or path in kept):
                yield _Slot(path, cell, name, tensor)


def _in_containers(network: nn.Cell) -> set[int]:
    """Parameters that some cell also holds in a list or a dict, where no property can stand in."""
    return {
        id(each)
        for _, cell in cell_paths(network)
        for value in vars(cell).values()
        if value is not cell_parameters(cell)
        for each in leaves(value)
        if isinstance(each, Parameter)
    }


def _match(
    path: str | os.PathLike[str], targets: dict[str, Tensor], rename: Callable[[str], str | None]
) -> Iterator[tuple[Weight, Tensor]]:
    """Each weight and its place, checked before any value is read."""
    for weight in list_weights(path):
        name = rename(weight.name)
        if name is None:
            continue
        if weight.is_packed:
            raise ValueError(
                f"{weight.name!r} belongs to a quantized layer that cannot be decoded here; load "
                "the model's unquantized or FP8 release, or skip the layer with rename"
            )
        target = targets.get(name)
        if target is None:
            raise ValueError(_no_such_parameter(weight.name, name, targets))
        dtype = "float32" if weight.is_scaled else weight.dtype
        is_known = dtype in CAST_TYPES and TYPE_NAMES.get(target.dtype) in CAST_TYPES
        if tuple(weight.shape) != target.shape or not is_known:
            raise ValueError(_misfit(weight, name, target))
        yield weight, target


def _no_such_parameter(stored_name: str, name: str, names: Iterable[str]) -> str:
    nearest = "".join(f" (the nearest is {each!r})" for each in get_close_matches(name, names, 1))
    return (
        f"the network has no parameter {name!r}{nearest}; pass rename, to give {stored_name!r} "
        "a parameter's name, or None to skip it"
    )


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
            return _Values(target, "float32", weight.dequantized("float32"))
        return _Values(target, weight.dtype, weight.bits(), weight.scale(), weight.block)
    values = _Values(target, weight.dtype, weight.bits())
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
    return "float32" if dtype in _HALVES or holds_codes(target) else dtype


def _widened(values: _Values) -> Bits:
    dtype, bits, wide = values.dtype, values.bits, _wide_type(values.target)
    if values.scale is not None:
        dtype, bits = (
            "float32",
            cpu.scaled_cast(bits, dtype, values.scale, "float32", block=values.block),
        )
    return bits if dtype == wide else cpu.cast(bits, dtype, wide)


def _prepare(network: nn.Cell, filled: list[Tensor]) -> None:
    """Frozen first, since only then may a layer that was built in 16 bits be prepared."""
    trainable = [each for each in filled if isinstance(each, Parameter) and each.requires_grad]
    for each in trainable:
        each.requires_grad = False
    try:
        if not is_prepared(network):
            auto_mixed_precision(network)
    except BaseException:
        for each in trainable:
            each.requires_grad = True
        raise


def _fill(values: _Values, slots: list[_Slot], may_stay_narrow: bool) -> None:
    target = values.target
    stays = may_stay_narrow and (values.dtype in _HALVES or values.scale is not None)
    if stays:
        tensor = to_tensor(values.bits, TYPES[values.dtype].carrier or values.dtype, copy=False)
    else:
        tensor = to_tensor(_widened(values), _wide_type(target), copy=False)
    target.data = tensor  # `set_data` would keep the old type.
    if isinstance(target, Parameter):
        target.init_mode = None
        set_holds_codes(target, stays and values.scale is not None)
    if stays:
        coding = _coding(values)
        for slot in slots:
            widen_on_use(slot.cell, slot.name, coding)


def _coding(values: _Values) -> Coding:
    if values.scale is None or values.block is None:
        return Coding()
    name = values.target.name + SCALE_SUFFIX
    scale = Parameter(Tensor(values.scale), name, requires_grad=False)
    return BlockCoding(values.dtype, values.block, scale)
