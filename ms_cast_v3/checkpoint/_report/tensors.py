"""What a report says about each tensor."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TensorReport:
    """One tensor, and what the cast does to it. No value is counted as lost in two ways."""

    name: str
    file: str
    dtype: str
    shape: tuple[int, ...]
    nbytes: int
    #: The type after conversion.
    new_dtype: str
    #: Values beyond the new type's range, and infinities that `saturate` made finite.
    overflowed: int
    #: Non-zero values that became zero.
    flushed: int
    #: Other values that changed.
    rounded: int
    #: NaNs and infinities in the source.
    nan: int
    infinite: int
    #: The largest finite magnitude in the source; None for a tensor that is not cast.
    largest: float | None
    #: Why it is spared: "wide", "optimizer", "scalar", "quantized", "copy" or "tiny".
    kept: str | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def changed(self) -> int:
        return self.overflowed + self.flushed + self.rounded


def totals_by_dtype(tensors: Iterable[TensorReport]) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for tensor in tensors:
        groups[tensor.dtype, tensor.new_dtype].append(tensor)
    return [
        {
            "dtype": dtype,
            "new_dtype": new_dtype,
            "tensors": len(group),
            "values": sum(tensor.size for tensor in group),
            "nbytes": sum(tensor.nbytes for tensor in group),
        }
        for (dtype, new_dtype), group in sorted(groups.items())
    ]
