"""Whole tensors as arrays of bit patterns."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._source import open_source
from ._weights import StoredTensor, reading


def read_tensors(
    path: str | os.PathLike[str],
) -> Iterator[tuple[str, str, tuple[int, ...], NDArray[Any]]]:
    """Yield the name, type name, shape and bits of each tensor in a weight file or model folder.

    The bits are a new array of that shape, of unsigned integers as wide as the type, so bfloat16
    needs no NumPy type. Packed types and a .ckpt's strings come as flat bytes.
    """
    for weights in open_source(Path(path)).weights.values():
        weights.verify_checksum()
        with reading(weights.path) as reader:
            for tensor in weights.tensors:
                content, filled = np.empty(tensor.nbytes, np.uint8), 0
                for offset, length in tensor.extents:
                    reader.read_into(content[filled : filled + length].data, offset)
                    filled += length
                yield tensor.name, tensor.dtype, tensor.shape, _elements(content, tensor)


def _elements(content: NDArray[np.uint8], tensor: StoredTensor) -> NDArray[Any]:
    digits = re.search(r"\d+", tensor.dtype)
    bits = 8 if tensor.dtype == "bool" else int(digits.group()) if digits else 0
    if bits in (8, 16, 32, 64):
        with suppress(ValueError):  # A shape that NumPy cannot hold, or that the bytes do not fill.
            return content.view(f"<u{bits // 8}").reshape(tensor.shape)
    return content
