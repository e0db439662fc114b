"""Prepares an ordinary network for mixed precision, in place, and gives it back."""

from __future__ import annotations

import warnings
from collections.abc import Container, Iterable
from fnmatch import fnmatchcase
from types import MethodType
from typing import Any, TypeVar, Union

import mindspore as ms
from mindspore import mint, nn

from .._core.options import resolve_dtype
from .._mindspore import internals
from .._mindspore.placeholder import Placeholder
from .._mindspore.recompiling import compile_afresh
from .._mindspore.tensors import TYPE_NAMES
from . import _cells
from ._cells import cell_paths, distinct_cells, preparation_of
from ._device import default_compute, multiplies_only_float16, protect_products
from ._frozen.checkpoints import forget_stored_forms
from ._layers.parts import fit_to_device
from ._layers.table import take_over_layers, weight_of

Network = TypeVar("Network", bound=nn.Cell)
Selector = Union[nn.Cell, type, str]

_COMPUTE_TYPES = ("float16", "float32")
_MINT_LOSSES = tuple(getattr(mint.nn, name) for name in mint.nn.__all__ if name.endswith("Loss"))


def auto_mixed_precision(
    network: Network,
    compute_dtype: object = None,
    *,
    exclude: Selector | Iterable[Selector] = (),
) -> Network:
    """Prepare a float32 network to train with bfloat16's range, in less memory.

    On an Ascend 310P every product in the process is protected from then on, however it is written.
    MindSpore's own layers also keep less for the backward pass. Parameters, results and gradients
    stay in float32. `explain` lists the products.

    Args:
        network: a Cell with float32 parameters. It is changed in place, and its parameters
            keep their names and ties.
        compute_dtype: what linear layers multiply in: float16 or float32, in any spelling that
            `cast_v3` takes. The default is float32, but a 310P has only float16 products. Those are
            scaled row by row, so they need no loss scaling.
        exclude: cells to leave in float32, with everything inside them. Give cells, Cell classes,
            or paths such as "head" or "layers.*.router". Loss cells are always left.

    Returns:
        `network`. A second call with the same arguments changes nothing.

    Raises:
        TypeError: `network` is not a Cell, or a layer's weight is not float32.
        ValueError: the network is already prepared in another way, or `exclude` names no cell.

    Example:
        >>> network = nn.SequentialCell(nn.Dense(8, 8), nn.ReLU(), nn.Dense(8, 2))
        >>> network = amp.auto_mixed_precision(network, exclude="2")
    """
    prepare(network, compute_dtype, exclude)
    return network


def prepare(
    network: nn.Cell,
    compute_dtype: object,
    exclude: Selector | Iterable[Selector],
    about_to_be_loaded: Container[int] = (),
) -> None:
    """`about_to_be_loaded` has the ids of the parameters whose present types do not matter."""
    paths = cell_paths(network)
    dtype = _resolve_compute_dtype(compute_dtype)
    losses = [cell for _, cell in paths if isinstance(cell, (nn.LossBase, *_MINT_LOSSES))]
    excluded = (*_select(paths, exclude), *losses)
    untouched = {id(inner) for cell in excluded for _, inner in cell_paths(cell)}
    fresh = []
    for path, cell in distinct_cells(network):
        compute = None if id(cell) in untouched else dtype
        _check_earlier_preparation(path, cell, compute)
        if preparation_of(cell) is None:
            fresh.append((cell, compute))
            if compute is not None:
                _check_convertible(path, cell, about_to_be_loaded)

    protect_products()
    take_over_layers()
    for cell, compute in fresh:
        _cells.begin(cell, compute)
        fit_to_device(cell)
        if compute is not None and (cell is network or weight_of(cell) is not None):
            _cells.set_attribute(cell, "add_flags_recursive", MethodType(_refuse_to_float, cell))
    if fresh:
        compile_afresh()


def restore(network: Network) -> Network:
    """Undo `auto_mixed_precision`, so that the network's layers are MindSpore's own again.

    It can then be exported, pickled, or prepared again. The parameters keep their values, and
    frozen ones become ordinary float32 ones. On a 310P, products stay protected.

    Args:
        network: a Cell. It is changed in place.

    Returns:
        `network`.

    Example:
        >>> network = amp.auto_mixed_precision(nn.Dense(4, 2))
        >>> mindspore.export(amp.restore(network), ops.ones((1, 4)),
        ...                  file_name="dense", file_format="MINDIR")
    """
    for _, cell in distinct_cells(network):
        if preparation_of(cell) is not None:
            _cells.undo(cell)
        forget_stored_forms(cell)
        for parameter in internals.cell_parameters(cell).values():
            if type(parameter) is Placeholder:
                parameter.fill()
    compile_afresh()
    return network


def _refuse_to_float(self: nn.Cell, **flags: Any) -> nn.Cell:
    """`to_float` would put MindSpore's own casts in front of every operator, ours included."""
    if flags.get("fp16") or flags.get("bf16"):
        raise ValueError(
            "to_float, or an amp_level other than 'O0', cannot go on top of ms_cast_v3.amp; "
            "for float16 arithmetic, pass compute_dtype='float16' to auto_mixed_precision"
        )
    return type(self).add_flags_recursive(self, **flags)


def _resolve_compute_dtype(compute_dtype: object) -> str:
    if compute_dtype is None:
        return default_compute()
    dtype = resolve_dtype(compute_dtype, _COMPUTE_TYPES, "compute_dtype")
    if dtype == "float32" and multiplies_only_float16():
        warnings.warn(
            "this chip has no float32 matrix product, and CANN would run one in float16 with no "
            "guard; using compute_dtype='float16', which keeps bfloat16's range",
            stacklevel=4,
        )
        return "float16"
    return dtype


def _select(
    paths: list[tuple[str, nn.Cell]], exclude: Selector | Iterable[Selector]
) -> list[nn.Cell]:
    if isinstance(exclude, (nn.Cell, type, str)) or not isinstance(exclude, Iterable):
        exclude = [exclude]
    selected = []
    for selector in exclude:
        if isinstance(selector, str):
            found = [cell for path, cell in paths if fnmatchcase(path, selector)]
        elif isinstance(selector, type):
            found = [cell for _, cell in paths if isinstance(cell, selector)]
        elif isinstance(selector, nn.Cell):
            found = [cell for _, cell in paths if cell is selector]
        else:
            raise TypeError(f"exclude takes cells, Cell classes and paths, got {selector!r}")
        if not found:
            some = ", ".join(repr(path) for path, _ in paths[1:9]) or "none"
            raise ValueError(f"exclude: {selector!r} matches no cell; the first paths are {some}")
        selected += found
    return selected


def _describe(path: str) -> str:
    return f"cell {path!r}" if path else "the network"


def _check_earlier_preparation(path: str, cell: nn.Cell, wanted: str | None) -> None:
    preparation = preparation_of(cell)
    if preparation is not None and (earlier := preparation.compute) != wanted:
        state = "excluded" if earlier is None else f"prepared to compute in {earlier}"
        change = "be excluded" if wanted is None else f"change to {wanted}"
        raise ValueError(
            f"{_describe(path)} is already {state} and cannot {change}; call amp.restore first"
        )


def _has_built_in_casts(cell: nn.Cell) -> bool:
    flags = cell.get_flags()
    level = internals.cell_amp_level(cell)
    return bool(flags.get("fp16") or flags.get("bf16") or level not in ("", "O0"))


def _check_convertible(path: str, cell: nn.Cell, about_to_be_loaded: Container[int]) -> None:
    if _has_built_in_casts(cell):
        raise ValueError(
            f"{_describe(path)} already uses to_float or mindspore.amp, whose casts would replace "
            "these; remove that call, or exclude the cell"
        )
    weight = weight_of(cell)
    if weight is None or id(weight) in about_to_be_loaded:
        return
    if weight.dtype in (ms.float16, ms.bfloat16):
        raise TypeError(
            f"{_describe(path)} has a {TYPE_NAMES[weight.dtype]} weight; build it in float32 "
            "(load_frozen keeps weights in 16 bits), or exclude it"
        )
