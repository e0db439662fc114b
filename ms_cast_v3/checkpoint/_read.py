"""A model's whole tensors, as arrays of bit patterns."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from .._core.bits import Bits, bits_type
from ._cast import Cast
from ._errors import cause_of, fault
from ._formats.ranges import Buffers, Readers
from ._formats.weights import StoredTensor
from ._model.listing import Listing
from ._model.source import Source
from ._quantized.encodings import FLOAT8, Block
from ._quantized.pairing import UnknownLayoutError, find_quantized
from ._quantized.scaled import Band, Scaled


def read_tensors(path: str | os.PathLike[str]) -> Iterator[tuple[str, str, tuple[int, ...], Bits]]:
    """Yield the name, type name, shape and bits of each tensor of a weight file or a model.

    The bits are a new array of that shape, of unsigned integers as wide as the type, so bfloat16
    needs no NumPy type. Packed types and a .ckpt's strings come as flat bytes. Nothing is
    dequantized: scales are tensors like the others.
    """
    source = Source(path, with_other_files=False)
    for weights in source.model:
        for file in weights.files:
            file.verify_checksum()
            for tensor in weights.tensors(file):
                yield tensor.name, tensor.dtype, tensor.shape, Weight(tensor, source.listing).bits()


def list_weights(path: str | os.PathLike[str]) -> list[Weight]:
    """The weights of a model as `convert` would write them. Their values are read on demand."""
    source = Source(path, with_other_files=False)
    found = []
    for weights in source.model:
        for file in weights.files:
            file.verify_checksum()
        try:
            quantized = find_quantized(weights, dequantize=True)
        except UnknownLayoutError as error:  # Its advice is for `convert`.
            raise fault(Path(source.name), cause_of(error)) from None
        found += [
            Weight(quantized.scaled.get(t.name, t), source.listing, t.name in quantized.packed)
            for t in weights.tensors()
            if t.name not in quantized.dropped
        ]
    source.listing.require_unchanged(source.files_read)
    return found


class Weight:
    """A tensor under the name and with the shape that it has in the plain model."""

    def __init__(
        self, tensor: StoredTensor | Scaled, listing: Listing, is_packed: bool = False
    ) -> None:
        self.name, self.dtype, self.shape = tensor.name, tensor.dtype, tensor.shape
        #: FP8 or FP4 codes with their scales.
        self.is_scaled = isinstance(tensor, Scaled)
        #: Part of a quantized layer that cannot be decoded here.
        self.is_packed = is_packed
        #: For a scaled FP8 matrix, the rows and columns that share a scale.
        self.block: Block | None = None
        if isinstance(tensor, Scaled) and tensor.dtype in FLOAT8 and len(tensor.shape) == 2:
            self.block = tensor.block
        self._tensor, self._listing = tensor, listing

    def bits(self) -> Bits:
        """The stored patterns; of a scaled weight, the codes."""
        stored = self._tensor.codes if isinstance(self._tensor, Scaled) else self._tensor
        with self._reading() as readers:
            return _elements(stored.read(readers), stored)

    def scale(self) -> Bits:
        """The float32 scale of each `block`."""
        assert isinstance(self._tensor, Scaled)
        with self._reading() as readers:
            return self._tensor.scales(readers, Band(0, 0, self.shape[0]))

    def dequantized(self, dtype: str) -> Bits:
        """A scaled weight's values, as patterns of a float type."""
        assert isinstance(self._tensor, Scaled)
        result, buffers = np.empty(self.shape, bits_type(dtype)), Buffers()

        def sink(part: Bits, starts: Sequence[int]) -> None:
            for start, run in zip(starts, part.reshape(len(starts), -1)):
                result.reshape(-1)[start : start + run.size] = run

        with self._reading() as readers:
            for band in self._tensor.bands():
                self._tensor.dequantize(
                    readers, buffers, band, Cast(self.dtype, dtype, None, False), sink
                )
        return result

    @contextmanager
    def _reading(self) -> Iterator[Readers]:
        with Readers() as readers:
            yield readers
            self._listing.require_unchanged(readers.paths)


def _elements(content: Bits, tensor: StoredTensor) -> Bits:
    digits = re.search(r"\d+", tensor.dtype)
    bits = 8 if tensor.dtype == "bool" else int(digits.group()) if digits else 0
    if bits in (8, 16, 32, 64):
        with suppress(ValueError):  # A shape that NumPy cannot hold, or that the bytes do not fill.
            return content.view(f"<u{bits // 8}").reshape(tensor.shape)
    return content
