"""What the file formats have in common: tensors as byte ranges, and the layout of a new file."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from ..._core.bits import Bits
from .._errors import fault
from .ranges import Buffers, Extent, Readers
from .views import View

#: The width of each type that safetensors has.
BITS = {
    "bool": 8,
    **{f"{kind}{bits}": bits for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": bits for bits in (16, 32, 64)},
    "bfloat16": 16,
    "complex64": 64,
    "float4_e2m1fn": 4,
    **{f"float6_{kind}": 6 for kind in ("e2m3fn", "e3m2fn")},
    **{f"float8_{kind}": 8 for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")},
}
MAX_RANK = 64
TOO_MANY_AXES = f"has more axes than the limit of {MAX_RANK}"

_Value = TypeVar("_Value", bound=tuple[int, ...])


def interned(value: _Value) -> _Value:
    """One object for equal values, since a model repeats a few shapes many thousand times."""
    return cast("_Value", _first_seen(value))


@lru_cache(maxsize=4096)
def _first_seen(value: tuple[int, ...]) -> tuple[int, ...]:
    return value


class StoredTensor(NamedTuple):
    """A tensor's description, and where its file holds the values."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    path: Path
    offset: int
    nbytes: int
    #: Possibly a number that `save_checkpoint(append_dict=...)` added, such as the loss scale.
    is_appended: bool = False
    #: The runs that hold the values, if there are several.
    slices: tuple[Extent, ...] = ()
    #: In elements, if the values do not simply follow one another.
    strides: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def extents(self) -> tuple[Extent, ...]:
        return self.slices or (Extent(self.offset, self.nbytes),)

    def view(self) -> View:
        """How its values lie in the file. Only a tensor with `strides` has a view."""
        return View.of(self.offset, BITS[self.dtype] // 8, self.shape, self.strides)

    def read_into(self, readers: Readers, out: Bits, start: int) -> None:
        """Fill the dense array `out` with the tensor's bytes from `start` on."""
        reader, rest = readers[self.path], out.reshape(-1).view(np.uint8)
        if self.strides:
            view = self.view()
            view.read_into(reader, Buffers(), rest.view(f"u{view.width}"), start // view.width)
        elif self.slices:
            for offset, length in self.slices:
                count = max(min(length - start, rest.size), 0)
                reader.read_into(rest[:count].data, offset + start)
                rest, start = rest[count:], max(start - length, 0)
        else:
            reader.read_into(rest.data, self.offset + start)

    def read(self, readers: Readers) -> Bits:
        """All its bytes."""
        content = np.empty(self.nbytes, np.uint8)
        self.read_into(readers, content, 0)
        return content


class NewTensor(Protocol):
    """All that a format needs to know of a tensor to give it a place."""

    @property
    def name(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def new_dtype(self) -> str: ...
    @property
    def new_nbytes(self) -> int: ...
    @property
    def stored(self) -> StoredTensor:
        """The tensor whose bytes it is made from."""


class Transfer(NamedTuple):
    """Some of the stored bytes of a new tensor, and the offset that takes their converted form."""

    tensor: int
    start: int
    length: int
    offset: int


class Layout(NamedTuple):
    """A new file: the bytes that frame its tensors, by offset, and the tensors' places."""

    framing: list[tuple[int, bytes | bytearray]]
    transfers: list[Transfer]


@dataclass
class WeightFile(ABC):
    """A file of tensors whose structure has been checked."""

    path: Path
    tensors: list[StoredTensor]
    #: The CRC-32 that `save_checkpoint(crc_check=True)` stored.
    checksum: int | None
    metadata: dict[str, str] | None = None
    #: What a report should say after the file's name.
    remark: str = ""

    #: Whether a copy can have tensors of other names and shapes.
    can_change: ClassVar[bool] = False
    #: Whether its copy is a safetensors file, though it is not one itself.
    changes_format: ClassVar[bool] = False

    @abstractmethod
    def layout(self, tensors: Sequence[NewTensor]) -> Layout:
        """Lay out a file of these tensors, leaving room for its checksum."""

    @abstractmethod
    def compute_checksum(self) -> int:
        """The CRC-32 of the content, by MindSpore's rule for this format."""

    @abstractmethod
    def checksum_patch(self) -> tuple[int, bytes]:
        """An offset, and the bytes to write there to make the stored checksum true."""

    def is_intact(self) -> bool:
        return self.checksum is None or self.checksum == self.compute_checksum()

    def verify_checksum(self) -> None:
        if not self.is_intact():
            raise fault(
                self.path,
                "the file is damaged: its content does not match its stored CRC. "
                "Download or copy it again.",
            )
