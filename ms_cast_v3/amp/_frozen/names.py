"""Finds the place in a network of each tensor in a published checkpoint."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from mindspore import Parameter, Tensor, nn

from ..._mindspore.internals import cell_parameters
from ..._mindspore.tensors import Shape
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
        #: What the network works out for itself, such as positions and rotary frequencies.
        self._derived = {
            _joined(place, name)
            for place, cell in cell_paths(network)
            for name, value in (*vars(cell).items(), *cell.named_buffers(recurse=False))
            if isinstance(value, Tensor) and not isinstance(value, Parameter)
        }
        # As in transformers, a file may hold a model with its head or without.
        self._prefix = getattr(network, "base_model_prefix", "")

    def find(self, name: str, stored_name: str) -> Tensor | None:
        """None for a tensor that the network has no use for."""
        spellings = [name]
        if self._prefix:
            spellings += [name.removeprefix(f"{self._prefix}."), f"{self._prefix}.{name}"]
        for spelling in spellings:
            place, _, last = spelling.rpartition(".")
            for each in (last, *_OTHER_NAMES.get(last, ())):
                if _joined(place, each) in self._targets:
                    return self._targets[_joined(place, each)]
        if name.endswith(_STEP_COUNT) or not self._derived.isdisjoint(spellings):
            return None
        close = get_close_matches(name, self._targets, 1)
        nearest = "".join(f" (the nearest is {each!r})" for each in close)
        raise ValueError(
            f"the network has no parameter {name!r}{nearest}; pass rename, to give "
            f"{stored_name!r} a parameter's name, or None to skip it"
        )


def fits(stored: Shape, shape: Shape) -> bool:
    """`nn.Conv1d` holds [outputs, inputs, 1, width], where files leave the 1 out."""
    return stored == shape or (len(stored) == 3 and (*stored[:2], 1, stored[2]) == shape)


def _joined(place: str, name: str) -> str:
    return f"{place}.{name}" if place else name
