"""Loads what release 0.2 saved from a frozen network: 16-bit weights, or FP8 codes and scales.

MindSpore would refuse the first, and take the codes for values.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, nn

from ..._mindspore import internals
from ..._mindspore.placeholder import holder_of, placeholder_for
from ..._mindspore.tensors import TYPE_NAMES, to_bits
from .weights import Coded, Narrowed

_SCALE_SUFFIX = "_scale_inv"


def accept_stored_forms(cell: nn.Cell) -> None:
    """Let a cell with a frozen weight load such a checkpoint, through either loader."""
    _teach_load_param_into_net()
    if _before_load_state_dict not in internals.cell_load_hooks(cell).values():
        cell.register_load_state_dict_pre_hook(_before_load_state_dict)


def forget_stored_forms(cell: nn.Cell) -> None:
    hooks = internals.cell_load_hooks(cell)
    for key in [key for key, hook in hooks.items() if hook is _before_load_state_dict]:
        del hooks[key]


@cache
def _teach_load_param_into_net() -> None:
    internals.before_loading_parameters(_before_load_param_into_net)


def _before_load_param_into_net(network: nn.Cell, stored: dict[str, Any]) -> None:
    for parameter in network.get_parameters():
        _translate(parameter, stored, parameter.name)


def _before_load_state_dict(cell: nn.Cell, stored: dict[str, Any], prefix: str, *_: Any) -> None:
    for name, parameter in internals.cell_parameters(cell).items():
        _translate(parameter, stored, prefix + name)


def _translate(parameter: Parameter, stored: dict[str, Any], key: str) -> None:
    """Replace the entry by one with its values in float32."""
    entry, held = stored.get(key), holder_of(parameter)
    if held is None or not isinstance(entry, Tensor) or entry.shape != parameter.shape:
        return
    weight: Any = None
    if entry.dtype in (ms.bfloat16, ms.float16):
        weight = Narrowed.of(to_bits(entry), TYPE_NAMES[entry.dtype], held.compute)
    elif entry.dtype == ms.uint8:
        if isinstance(held, Coded) and key + _SCALE_SUFFIX in stored:
            scale = stored.pop(key + _SCALE_SUFFIX).asnumpy()
            weight = Coded.of(to_bits(entry), held.dtype, scale, held.block, held.compute)
        if weight is None:
            raise ValueError(
                f"{key!r} is stored as FP8 codes; first give the network its published FP8 weights "
                f"with amp.load_frozen, and keep {key + _SCALE_SUFFIX!r} beside the codes"
            )
    if weight is not None:
        stored[key] = placeholder_for(weight, parameter.shape, parameter.name)
