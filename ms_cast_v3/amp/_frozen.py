"""Loads a checkpoint as frozen weights, which stay in bfloat16 wherever a layer can widen them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from difflib import get_close_matches

import mindspore as ms
import numpy as np
from mindspore import Parameter, nn

from .._core import cpu
from .._core.bits import Bits
from .._core.table import CAST_TYPES, TYPES
from .._mindspore.tensors import TYPE_NAMES, to_tensor
from ..checkpoint import read_tensors
from ._cells import cell_paths
from ._changes import changes_of
from ._layers import weight_name
from ._prepare import auto_mixed_precision, is_prepared, refuse_compiled


def load_frozen(
    network: nn.Cell,
    path: str | os.PathLike[str],
    rename: Callable[[str], str | None] | None = None,
) -> list[str]:
    """Load a checkpoint into a network and freeze what it holds, for training adapters beside it.

    A bfloat16 weight of a mixed-precision layer stays in bfloat16, and is widened on each use.
    Every other float tensor, such as a bias or a norm's scale, becomes float32. Build the network
    under `mindspore.nn.utils.no_init_parameters()`, and no float32 weight is ever allocated.

    Args:
        network: a Cell, not yet compiled. It is given to `auto_mixed_precision` with the defaults,
            unless it has been prepared already.
        path: a safetensors or .ckpt file, or a model folder.
        rename: gives the parameter's name for each name in the checkpoint, or None to skip it.

    Returns:
        The names of the parameters that the checkpoint does not hold. They are left as they were.

    Raises:
        ValueError: a tensor has no parameter, or has another shape or kind of type. The network is
            then unchanged.
        checkpoint.CheckpointError: the file cannot be read.

    Example:
        >>> with no_init_parameters():
        ...     model = LlamaWithAdapters()
        >>> adapters = amp.load_frozen(model, "SmolLM2-135M-Instruct")
    """
    paths = cell_paths(network)
    refuse_compiled("", network)
    slots = [
        (f"{place}.{attribute}" if place else attribute, cell, attribute, parameter)
        for place, cell in paths
        for attribute, parameter in cell._params.items()
        if parameter is not None
    ]
    parameters = {parameter.name: parameter for *_, parameter in slots}
    parameters |= {name: parameter for name, *_, parameter in slots}
    found = _read(path, parameters, rename or str)

    if not is_prepared(network):
        auto_mixed_precision(network)
    used_wide = {
        id(parameter)
        for _, cell, attribute, parameter in slots
        if attribute != weight_name(cell)
        or changes_of(cell).excluded
        or getattr(cell, "max_norm", None) is not None  # Such an embedding rewrites its table.
    }
    absent = [each.name for each in network.get_parameters() if id(each) not in found]
    while found:  # Lets go of each tensor that is widened.
        key, (parameter, dtype, bits) = found.popitem()
        stays = dtype == "bfloat16" and key not in used_wide
        _freeze(parameter, bits, dtype, dtype if stays else _wide_type(parameter))
    return absent


def _read(
    path: str | os.PathLike[str],
    parameters: dict[str, Parameter],
    rename: Callable[[str], str | None],
) -> dict[int, tuple[Parameter, str, Bits]]:
    """Each tensor, checked against its parameter, under that parameter's identity."""
    found: dict[int, tuple[Parameter, str, Bits]] = {}
    for stored_name, dtype, shape, bits in read_tensors(path):
        name = rename(stored_name)
        if name is None:
            continue
        parameter = parameters.get(name)
        if parameter is None:
            raise ValueError(_no_such_parameter(stored_name, name, parameters))
        if tuple(shape) != parameter.shape or not _fits(dtype, parameter):
            raise ValueError(
                f"{stored_name!r} is {dtype} {tuple(shape)} in the checkpoint, but parameter "
                f"{name!r} is {TYPE_NAMES.get(parameter.dtype)} {parameter.shape}"
            )
        _, _, earlier = found.setdefault(id(parameter), (parameter, dtype, bits))
        if earlier is not bits and not np.array_equal(earlier, bits):
            raise ValueError(
                f"{stored_name!r} differs from another tensor for the same parameter; "
                "untie them in the network, or skip one with rename"
            )
    if not found:
        raise ValueError(f"no tensor was taken from {os.fspath(path)!r}")
    return found


def _no_such_parameter(stored_name: str, name: str, names: Iterable[str]) -> str:
    nearest = "".join(f" (the nearest is {each!r})" for each in get_close_matches(name, names, 1))
    return (
        f"the network has no parameter {name!r}{nearest}; pass rename, to give {stored_name!r} "
        "a parameter's name, or None to skip it"
    )


def _wide_type(parameter: Parameter) -> str:
    return "float32" if parameter.dtype == ms.bfloat16 else TYPE_NAMES[parameter.dtype]


def _fits(dtype: str, parameter: Parameter) -> bool:
    """Whether the parameter can take this type without loss."""
    if dtype not in CAST_TYPES or parameter.dtype not in TYPE_NAMES:
        return False
    target = _wide_type(parameter)
    return dtype == target or (TYPES[dtype].is_float and target == "float32")


def _freeze(parameter: Parameter, bits: Bits, dtype: str, target: str) -> None:
    if dtype != target:
        bits = cpu.cast(bits, dtype, target)
    parameter.requires_grad = False
    parameter.data = to_tensor(bits, target, copy=False)  # `set_data` would keep the old type.
    parameter.init_mode = None
