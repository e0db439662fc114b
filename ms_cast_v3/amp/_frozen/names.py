"""Finds the place in a network of each tensor in a published checkpoint."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from math import prod

import numpy as np
from mindspore import Parameter, Tensor, nn
from numpy.typing import NDArray

from ..._core import cpu
from ..._core.bits import Bits
from ..._core.table import CAST_TYPES
from ..._mindspore.internals import cell_parameters
from ..._mindspore.tensors import TYPE_NAMES, Shape, to_bits
from ...checkpoint._read import Weight
from .._cells import cell_paths

#: The last part of a published name, and what MindSpore's layers call the same thing.
_OTHER_NAMES = {
    "weight": ("embedding_table", "gamma", "w"),
    "bias": ("beta",),
    "gamma": ("weight",),
    "beta": ("bias",),
    "running_mean": ("moving_mean",),
    "running_var": ("moving_variance",),
}
#: PyTorch's batch normalisation counts its steps, and MindSpore's `nn` layers do not.
_STEP_COUNT = "num_batches_tracked"


def slots(network: nn.Cell) -> Iterator[tuple[str, nn.Cell, Tensor]]:
    """Each parameter and persistent buffer under each of its paths, with the cell that has it."""
    kept = network.state_dict() if isinstance(network, nn.Cell) else {}
    for place, cell in cell_paths(network):
        buffers = dict(cell.named_buffers(recurse=False, remove_duplicate=False))
        for name, tensor in {**buffers, **cell_parameters(cell)}.items():
            path = _joined(place, name)
            if tensor is not None and (name not in buffers or path in kept):
                yield path, cell, tensor


class Places:
    def __init__(self, network: nn.Cell) -> None:
        by_path = {path: tensor for path, _, tensor in slots(network)}
        by_name = {each.name: each for each in by_path.values() if isinstance(each, Parameter)}
        self._targets = by_name | by_path
        cells = list(cell_paths(network))
        #: The network declares that it works these out for itself, unless they are targets.
        self._buffers = {
            _joined(place, name)
            for place, cell in cells
            for name, _ in cell.named_buffers(recurse=False)
        }
        #: Ports keep positions and rotary frequencies in plain tensors, which cannot be loaded.
        self._constants = {
            _joined(place, name): value
            for place, cell in cells
            for name, value in vars(cell).items()
            if isinstance(value, Tensor) and not isinstance(value, Parameter)
        }
        # As in transformers, a file may hold a model with its head or without.
        self._prefix = getattr(network, "base_model_prefix", "")

    def find(self, name: str, weight: Weight) -> Tensor | None:
        """None for a tensor that the network has no use for."""
        spellings = [name]
        if self._prefix:
            spellings += [name.removeprefix(f"{self._prefix}."), f"{self._prefix}.{name}"]
        for spelling in spellings:
            place, _, last = spelling.rpartition(".")
            for each in (last, *_OTHER_NAMES.get(last, ())):
                if _joined(place, each) in self._targets:
                    return self._targets[_joined(place, each)]
        if name.endswith(_STEP_COUNT) or not self._buffers.isdisjoint(spellings):
            return None
        for spelling in filter(self._constants.__contains__, spellings):
            if _disagree(weight, self._constants[spelling]):
                raise ValueError(
                    f"{weight.name!r} differs from the network's {spelling!r}, a plain tensor that "
                    "cannot be loaded; make that a Parameter or a buffer, or have rename give None "
                    "to keep the network's values"
                )
            return None
        close = get_close_matches(name, self._targets, 1)
        nearest = "".join(f" (the nearest is {each!r})" for each in close)
        raise ValueError(
            f"the network has no parameter {name!r}{nearest}; pass rename, to give "
            f"{weight.name!r} a parameter's name, or None to skip it"
        )


def fits(stored: Shape, shape: Shape) -> bool:
    """`nn.Conv1d` holds [outputs, inputs, 1, width], where files leave the 1 out."""
    return stored == shape or (len(stored) == 3 and (*stored[:2], 1, stored[2]) == shape)


def _disagree(weight: Weight, constant: Tensor) -> bool:
    """Whether they differ by more than a rounding to bfloat16.

    One of another size is a table for another length, such as cached cosines.
    """
    if prod(weight.shape) != constant.size:
        return False
    if weight.is_scaled or not {weight.dtype, TYPE_NAMES.get(constant.dtype)} <= set(CAST_TYPES):
        return True
    stored = _as_floats(weight.bits(), weight.dtype)
    own = _as_floats(to_bits(constant), TYPE_NAMES[constant.dtype])
    largest = np.abs(own[np.isfinite(own)]).max(initial=0)
    return not np.allclose(stored, own, rtol=0, atol=largest * 2**-7, equal_nan=True)


def _as_floats(bits: Bits, dtype: str) -> NDArray[np.float32]:
    return (bits if dtype == "float32" else cpu.cast(bits, dtype, "float32")).view("f4").ravel()


def _joined(place: str, name: str) -> str:
    return f"{place}.{name}" if place else name
