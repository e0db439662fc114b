"""Prepares an ordinary network for mixed precision, in place."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TypeVar, Union

import mindspore as ms
from mindspore import mint, nn

from .._core.options import resolve_dtype
from .._mindspore import internals
from .._mindspore.tensors import MS_TYPES, TYPE_NAMES
from . import _layers, _storage
from ._cells import cell_paths, prepare_between_layers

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

    `nn.Dense`, `mint.nn.Linear`, `nn.Conv2d`, `nn.Embedding` and `mint.nn.Embedding` round their
    operands and results to bfloat16, and activations wait for the backward pass in bfloat16.
    Parameters, gradients and all other arithmetic stay in float32.

    Args:
        network: a Cell with float32 parameters, not yet compiled. It is changed in place, and its
            parameters keep their names and ties.
        compute_dtype: float16 or float32, in any spelling that `cast_v3` takes. The default is
            float16 on an Ascend 310P, and float32 elsewhere. float16 needs loss scaling.
        exclude: cells to leave in float32, with everything inside them. Give cells, Cell classes,
            or paths such as "head" or "layers.*.router". Loss cells are always left.

    Returns:
        `network`. A second call with the same arguments changes nothing.

    Raises:
        TypeError: `network` is not a Cell, or a layer's weight is not float32.
        ValueError: the network is already prepared in another way, or `exclude` names no cell.

    Example:
        >>> network = amp.auto_mixed_precision(Classifier(), exclude="head")
    """
    paths = cell_paths(network)
    dtype = _resolve_compute_dtype(compute_dtype)
    losses = [cell for _, cell in paths if isinstance(cell, (nn.LossBase, *_MINT_LOSSES))]
    excluded = {id(cell): cell for cell in (*_select(paths, exclude), *losses)}
    untouched = {id(inner) for cell in excluded.values() for _, inner in cell_paths(cell)}
    cells = {id(cell): (path, cell) for path, cell in paths[::-1] if id(cell) not in untouched}

    for path, cell in paths:
        _check_earlier_preparation(path, cell, None if id(cell) in untouched else dtype)
    fresh = [(path, cell) for path, cell in cells.values() if _prepared_dtype(cell) is None]
    for path, cell in fresh:
        _check_convertible(path, cell)

    for _, cell in fresh:
        _prepare_cell(cell, dtype)
    for cell in excluded.values():
        _storage.save_activations(cell, narrow=False)
    _storage.save_activations(network, narrow=True)
    return network


def is_prepared(cell: nn.Cell) -> bool:
    """Whether `auto_mixed_precision` has seen this cell, if only to exclude it."""
    return _prepared_dtype(cell) is not None or isinstance(cell, _storage.SavesAsIs)


def _prepared_dtype(cell: nn.Cell) -> str | None:
    """The compute type that `auto_mixed_precision` gave this cell, if any."""
    dtype: str | None = vars(cell).get("_ms_cast_v3_compute_dtype")
    return dtype


def _prepare_cell(cell: nn.Cell, dtype: str) -> None:
    if _layers.covered_weight(cell) is not None:
        _layers.convert(cell, MS_TYPES[dtype])
    else:
        prepare_between_layers(cell)
    cell._ms_cast_v3_compute_dtype = dtype


def _resolve_compute_dtype(compute_dtype: object) -> str:
    if compute_dtype is not None:
        return resolve_dtype(compute_dtype, _COMPUTE_TYPES, "compute_dtype")
    if internals.device_target() != "Ascend":
        return "float32"
    chip = internals.ascend_soc()
    return "float16" if chip == "ascend310p" else "float32"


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
    earlier = _prepared_dtype(cell)
    if is_prepared(cell) and earlier != wanted:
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


def _check_convertible(path: str, cell: nn.Cell) -> None:
    flags = cell.get_flags()
    if flags.get("fp16") or flags.get("bf16") or internals.cell_amp_level(cell) not in ("", "O0"):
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
    frozen = weight.dtype == ms.bfloat16 and not weight.requires_grad
    if weight.dtype != ms.float32 and not frozen:
        raise TypeError(
            f"{_describe(path)} has a {TYPE_NAMES.get(weight.dtype, weight.dtype)} weight; build "
            "it in float32 (load_frozen loads bfloat16 weights), or exclude it"
        )
