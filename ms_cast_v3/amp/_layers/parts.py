"""Replaces the parts of MindSpore's layers that the device cannot run as they should."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, mint, nn, ops

from ..._mindspore import internals
from .._cells import replace_part
from .._device import multiplies_only_float16


def fit_to_device(cell: nn.Cell) -> None:
    if multiplies_only_float16():
        _unroll(cell)
    elif internals.device_target() == "CPU" and _is_mint_s_convolution(cell):
        replace_part(cell, "conv2d", _conv2d_on_the_cpu)


def _is_mint_s_convolution(cell: nn.Cell) -> bool:
    return isinstance(cell, mint.nn.Conv2d) and getattr(cell.conv2d, "name", "") == "Conv2DExt"


def _unroll(cell: nn.Cell) -> None:
    """A fused LSTM or GRU has its products inside, where nothing protects them."""
    for cls in (nn.LSTM, nn.GRU):
        if isinstance(cell, cls) and type(cell.rnn).__module__ == cls.__module__:
            replace_part(cell, "rnn", internals.UnrolledRecurrence(cls.__name__))


def _conv2d_on_the_cpu(
    x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, dilation: Any, groups: int
) -> Tensor:
    """MindSpore has no CPU kernel for `mint`'s own convolution."""
    return ops.conv2d(x, weight, bias, stride, "pad", padding, dilation, groups)
