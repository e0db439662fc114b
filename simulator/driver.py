"""Runs an operator on the simulated chip: NumPy bit patterns in, bit patterns and cost out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ms_cast_v3._core.table import OPERATORS, TYPES

from . import _bridge, build
from .chips import require_soc
from .cost_model import CostModel
from .results import Cost, Tiling
from .scalar_work import compile_counted

Bits = NDArray[Any]
Shape = Sequence[int]
Layout = tuple[Shape, str]

_ALLOCATION_ALIGNMENT = 512


@dataclass(frozen=True)
class Result:
    outputs: Sequence[Bits]
    tiling: Tiling
    cost: Cost

    @property
    def bits(self) -> Bits:
        return self.outputs[0]

    @property
    def core_bytes_written(self) -> list[int]:
        return [core.bytes_written for core in self.cost.cores]


def _allocate(shape: Shape, dtype: str, offset: int) -> Bits:
    """An array that starts `offset` elements past a boundary of the device's allocator."""
    width = TYPES[dtype].bytes
    size = math.prod(shape) * width
    memory = np.empty(size + offset * width + 2 * _ALLOCATION_ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALLOCATION_ALIGNMENT + offset * width
    return memory[start : start + size].view(f"u{width}").reshape(shape)


def _listed(output: Layout | list[Layout]) -> list[Layout]:
    return output if isinstance(output, list) else [output]


def _attributes(op_type: str, given: Mapping[str, int], output_type: str) -> list[int]:
    declared = OPERATORS[op_type]["attributes"]
    if unknown := given.keys() - declared.keys():
        raise ValueError(f"{op_type} has no attribute {', '.join(sorted(unknown))}")
    values = {"dst_type": TYPES[output_type].cann, **given}
    return [
        (bool if row["type"] == "bool" else int)(values.get(name, row.get("default")))
        for name, row in declared.items()
    ]


class Chip:
    """A simulated chip. `seed` picks the garbage that unspecified behaviour gives.

    `cores` and `ub_bytes` change what the platform reports to tiling: a small UB makes many tiles
    of few elements. Only a `model` that is given times scalar work, which needs another build.
    An operator with several outputs takes a list of them.
    """

    def __init__(
        self,
        soc: str = "ascend310p",
        seed: int = 0,
        *,
        cores: int | None = None,
        ub_bytes: int | None = None,
        model: CostModel | None = None,
    ) -> None:
        require_soc(soc)
        self.soc = soc
        self.seed = seed
        self.model = model or CostModel(scalar_cycles=0)
        self._cores = cores or 0
        self._ub_bytes = ub_bytes or 0

    def tile(
        self,
        op_type: str,
        inputs: Sequence[Layout],
        output: Layout | list[Layout],
        attrs: Mapping[str, int] | None = None,
    ) -> Tiling:
        """Run the tiling function alone. Attributes left out take the table's defaults."""
        return _bridge.tile(
            build.tiling_library(op_type),
            [_bridge.Tensor(*tensor) for tensor in (*inputs, *_listed(output))],
            len(inputs),
            _attributes(op_type, attrs or {}, _listed(output)[0][1]),
            self.soc,
            self._cores,
            self._ub_bytes,
        )

    def run(
        self,
        op_type: str,
        inputs: Sequence[tuple[Bits, str]],
        output: Layout | list[Layout],
        attrs: Mapping[str, int] | None = None,
        offsets: Sequence[int] | None = None,
        aliases: Mapping[int, int] | None = None,
    ) -> Result:
        """Run tiling, then the kernel for these types. `launch` explains the last two arguments."""
        tiling = self.tile(op_type, [(bits.shape, dtype) for bits, dtype in inputs], output, attrs)
        types = tuple(dtype for _, dtype in (*inputs, *_listed(output)))
        if self.model.scalar_cycles:
            library = compile_counted(build.Kernels.of(op_type, [types]), self.soc, tiling.key)
        else:
            library = build.library_for(op_type, self.soc, types)
        return self.launch(library, tiling, inputs, output, offsets, aliases)

    def launch(
        self,
        library: Path,
        tiling: Tiling,
        inputs: Sequence[tuple[Bits, str]],
        output: Layout | list[Layout],
        offsets: Sequence[int] | None = None,
        aliases: Mapping[int, int] | None = None,
    ) -> Result:
        """Run a kernel library. Tensors are numbered from the inputs to the outputs.

        `offsets` places each tensor so many elements past a 512-byte boundary. `aliases` maps a
        tensor to the earlier one whose memory it shares.
        """
        layouts = [*((bits.shape, dtype) for bits, dtype in inputs), *_listed(output)]
        arrays: list[Bits] = []
        for index, (shape, dtype) in enumerate(layouts):
            if aliases and index in aliases:
                shared = arrays[aliases[index]].reshape(-1)
                arrays.append(shared.view(f"u{TYPES[dtype].bytes}").reshape(shape))
                continue
            array = _allocate(shape, dtype, offsets[index] if offsets else 0)
            if index < len(inputs):
                array[...] = inputs[index][0].view(array.dtype)
            else:  # So that an element the kernel skips is unlikely to be right.
                array.reshape(-1).view(np.uint8).fill(0xA5 ^ self.seed % 64)
            arrays.append(array)
        tensors = [
            _bridge.Tensor(shape, dtype, array.ctypes.data)
            for (shape, dtype), array in zip(layouts, arrays)
        ]
        cost = _bridge.run(library, tensors, len(inputs), tiling, self.seed, self.model)
        return Result(arrays[len(inputs) :], tiling, cost)
