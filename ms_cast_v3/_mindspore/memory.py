"""The memory of tensors on the CPU, which the kernels read and write without an operator."""

from __future__ import annotations

import math
import mmap
import os
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from mindspore import Tensor

from .._core import cpu
from .._core.bits import Bits
from .internals import DATA_PTR_IS_EXACT

# malloc maps a large result afresh each time, and faulting it in takes longer than the cast. So
# the last few that were dropped are kept for reuse: 512 MiB at most.
RECYCLED_BYTES = range(8 << 20, (128 << 20) + 1)
_spare_blocks: deque[mmap.mmap] = deque(maxlen=4)


def new_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Bits:
    """As `numpy.empty`."""
    size = math.prod(shape) * dtype.itemsize
    if size not in RECYCLED_BYTES:
        return np.empty(shape, dtype)
    block = _block_of(size)
    array: Bits = np.ndarray(shape, dtype, block)
    weakref.finalize(array, _spare_blocks.append, block).atexit = False
    return array


def _block_of(size: int) -> mmap.mmap:
    for block in reversed(tuple(_spare_blocks)):
        if len(block) == size:
            with suppress(ValueError):  # Another thread took it first.
                _spare_blocks.remove(block)
                return block
    block = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(OSError):
        block.madvise(mmap.MADV_HUGEPAGE)
    return block


def source(x: Tensor) -> int | Bits:
    """What a kernel reads `x` from: its address if it is dense, or else an array with its strides.

    It waits for the operators that are queued, and is valid while `x` keeps its data.
    """
    if DATA_PTR_IS_EXACT and x.device == "CPU":
        address: int = x.data_ptr()
        if address:
            return address if x.is_contiguous() else _array_at(address, x)
    return _through_numpy(x)


def dense_array(x: Tensor) -> Bits:
    """The patterns of `x` in C order: its own memory if that is dense."""
    found = source(x)
    if isinstance(found, int):
        return cpu.array_at(found, x.shape, None, x.itemsize)
    return np.require(found, requirements="C")


def _through_numpy(x: Tensor) -> Bits:
    require_initialised(x)
    bits: Bits = x.asnumpy().view(f"u{x.itemsize}")
    return bits


def require_initialised(x: Tensor) -> None:
    if x.has_init:
        name = f"the Parameter {x.name!r}" if hasattr(x, "name") else "a tensor"
        raise RuntimeError(
            f"{name}, of shape {x.shape}, is uninitialized: it has an initializer but no values "
            "yet; load them, or call its init_data() or the network's init_parameters_data()"
        )


def _array_at(address: int, x: Tensor) -> Bits:
    size = x.itemsize
    return cpu.array_at(address, x.shape, [stride * size for stride in x.stride()], size)


def destination(x: Tensor) -> Bits:
    """An array over the very elements of `x`, which is not empty. Raises if they are read-only."""
    require_initialised(x)
    address = x.data_ptr() if DATA_PTR_IS_EXACT else _address_from_storage(x)
    if not address:  # No operator has run on it, so it is no view.
        address = x.asnumpy().ctypes.data
    if not _is_writable(address):
        raise ValueError(
            "x lies in read-only memory, such as a file mapped for reading, so it cannot be "
            "changed in place; use fmod instead of fmod_, or copy x first"
        )
    return _array_at(address, x)


def _address_from_storage(x: Tensor) -> int:
    try:
        start: int = x.untyped_storage().data_ptr()
    except RuntimeError:  # MindSpore 2.7 has none on the CPU, and its data_ptr gives the start.
        start = x.data_ptr()
    return start and start + int(x.storage_offset() * x.itemsize)


def _is_writable(address: int) -> bool:
    """`from_numpy` forgets NumPy's flag. A system call can try a byte without crashing."""
    byte = cpu.array_at(address, (1,), (1,), 1).data
    reader, writer = os.pipe()
    try:
        os.write(writer, byte)
        os.readv(reader, [byte])
    except OSError:
        return False
    finally:
        os.close(reader)
        os.close(writer)
    return True
