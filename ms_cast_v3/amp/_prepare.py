"""Prepares an ordinary network for mixed precision, in place."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from fnmatch import fnmatchcase
from types import MethodType
from typing import Any, TypeVar, Union

import mindspore as ms
from mindspore import mint, nn

from .._core.options import resolve_dtype
from .._mindspore import internals
from .._mindspore.tensors import TYPE_NAMES
from . import _changes, _layers
from ._cells import cell_paths, prepare_between_layers
from ._logits import keep_logits
from ._precision import Precision, default_compute, multiplies_only_float16
from ._storage import with_hooks
from ._takeover import Takeover, point_recomputation_at_construct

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
    """Prepare a network to store bfloat16 and compute in another type.

    Matrix products and 2-D convolutions, in layers and in the network's own methods, round their
    operands and results to bfloat16, and the backward pass keeps those in that type. Parameters,
    gradients and all other arithmetic stay in float32. `explain` lists the products.

    Args:
        network: a Cell with float32 parameters, not yet compiled. It is changed in place, and its
            parameters keep their names and ties.
        compute_dtype: float16 or float32, in any spelling that `cast_v3` takes. The default is
            float32, but an Ascend 310P has only float16 products. Those are scaled row by row, so
            they keep bfloat16's range and need no loss scaling.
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
    paths = cell_paths(network)
    dtype = _resolve_compute_dtype(compute_dtype)
    losses = [cell for _, cell in paths if isinstance(cell, (nn.LossBase, *_MINT_LOSSES))]
    excluded = {id(cell): cell for cell in (*_select(paths, exclude), *losses)}
    untouched = {id(inner) for cell in excluded.values() for _, inner in cell_paths(cell)}
    cells = {id(cell): (path, cell) for path, cell in paths[::-1]}.values()

    for path, cell in paths:
        _check_earlier_preparation(path, cell, None if id(cell) in untouched else dtype)
    fresh = [(path, cell) for path, cell in cells if not is_prepared(cell)]
    for path, cell in fresh:
        if id(cell) not in untouched:
            _check_convertible(path, cell)

    # Left to itself, such a device would run an excluded cell's products in bare float16.
    for_excluded = Precision("float16", rounds=False) if multiplies_only_float16() else None
    takeover = Takeover()
    for _, cell in fresh:
        precision: Precision | None = Precision(dtype)
        if id(cell) in untouched:
            precision = None if _is_narrow_already(cell) else for_excluded
        _prepare_cell(cell, precision, takeover, is_root=cell is network)
    return network


def is_prepared(cell: nn.Cell) -> bool:
    """Whether `auto_mixed_precision` has seen this cell, if only to exclude it."""
    return _changes.changes_of(cell) is not None


def _prepare_cell(
    cell: nn.Cell, precision: Precision | None, takeover: Takeover, *, is_root: bool = False
) -> None:
    _changes.begin(cell, precision)
    if precision is not None:
        takeover.take(cell, precision)
        for child in internals.cell_children(cell).values():
            if isinstance(child, internals.UnrolledRecurrence) and not is_prepared(child):
                _prepare_cell(child, precision, takeover)
    if precision is not None and precision.rounds:
        prepare_between_layers(cell)
        if is_root or _layers.covered_weight(cell) is not None:
            _changes.set_method(cell, "add_flags_recursive", _refuse_to_float)
    wraps_construct = is_root and not cell.has_bprop and isinstance(cell.construct, MethodType)
    keep_logits(cell, is_root=wraps_construct)
    if wraps_construct:
        _changes.set_method(cell, "construct", with_hooks(cell.construct.__func__))
    point_recomputation_at_construct(cell)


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
            stacklevel=3,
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
    changes = _changes.changes_of(cell)
    if changes is None:
        return
    earlier = changes.precision.compute if changes.precision and not changes.excluded else None
    if earlier != wanted:
        state = "excluded" if earlier is None else f"prepared to compute in {earlier}"
        change = "be excluded" if wanted is None else f"change to {wanted}"
        raise ValueError(
            f"{_describe(path)} is already {state} and cannot {change}; "
            "build the network again and prepare it once"
        )


def refuse_compiled(path: str, cell: nn.Cell) -> None:
    if cell.compile_cache:
        raise ValueError(
            f"{_describe(path)} is already compiled, and its graph would not change; "
            "prepare the network before it first runs"
        )


def _has_built_in_casts(cell: nn.Cell) -> bool:
    flags = cell.get_flags()
    level = internals.cell_amp_level(cell)
    return bool(flags.get("fp16") or flags.get("bf16") or level not in ("", "O0"))


def _is_narrow_already(cell: nn.Cell) -> bool:
    weight = _layers.covered_weight(cell)
    return _has_built_in_casts(cell) or (weight is not None and weight.dtype != ms.float32)


def _check_convertible(path: str, cell: nn.Cell) -> None:
    if _has_built_in_casts(cell):
        raise ValueError(
            f"{_describe(path)} already uses to_float or mindspore.amp, whose casts would replace "
            "these; remove that call, or exclude the cell"
        )
    refuse_compiled(path, cell)
    weight = _layers.covered_weight(cell)
    if weight is None:
        return
    if internals.cell_recomputer(cell) is not None:
        raise ValueError(f"{_describe(path)}: call recompute() after auto_mixed_precision")
    frozen = weight.dtype in (ms.bfloat16, ms.float16) and not weight.requires_grad
    if weight.dtype != ms.float32 and not frozen:
        raise TypeError(
            f"{_describe(path)} has a {TYPE_NAMES.get(weight.dtype, weight.dtype)} weight; build "
            "it in float32 (load_frozen loads bfloat16 weights), or exclude it"
        )
