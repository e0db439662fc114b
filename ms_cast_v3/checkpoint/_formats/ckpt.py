"""MindSpore's .ckpt format: a protobuf message, then optionally a CRC trailer.

    Checkpoint  { repeated Value value = 1; }
    Value       { string tag = 1; TensorProto tensor = 2; MapTensorProto maptensor = 3; }
    TensorProto { repeated int64 dims = 1; string tensor_type = 2; bytes tensor_content = 3; }

A large tensor is a run of records with one tag, each with the full shape and a slice of the values.
The protobuf library would hold the whole file in memory, so the records are walked here.
"""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..._core.table import TYPES
from .._errors import CheckpointError, fault, truncated
from .ranges import Extent, Reader, reading
from .weights import (
    MAX_RANK,
    TOO_MANY_AXES,
    Layout,
    NewTensor,
    StoredTensor,
    Transfer,
    WeightFile,
    interned,
)

SLICE_BYTES = 512 << 20  # As MindSpore slices; protobuf cannot read a record of 2 GiB.
_MAX_TEXT_BYTES = 1 << 16
_MAX_VARINT_BYTES = 10
_MAP_TYPE = "map_parameter"  # Our name for a hash table of embeddings, which is copied as it is.
_CRC_MARK = b"crc_num"
_CRC_BYTES = 10
_TRAILER_BYTES = len(_CRC_MARK) + _CRC_BYTES

# A field's key is its number times 8, plus 0 for a varint or 2 for a length and that many bytes.
_VALUE = _TAG = _PACKED_DIMS = 1 << 3 | 2
_TENSOR = _TENSOR_TYPE = 2 << 3 | 2
_MAP_TENSOR = _CONTENT = 3 << 3 | 2
_DIM = 1 << 3


class _Record(NamedTuple):
    tag: str
    tensor_type: str
    dims: tuple[int, ...]
    content: Extent


@dataclasses.dataclass
class CkptFile(WeightFile):
    #: How the file spells each tensor's type and shape, by the tensor's offset.
    spellings: dict[int, tuple[str, tuple[int, ...]]] = dataclasses.field(default_factory=dict)

    def layout(self, tensors: Sequence[NewTensor]) -> Layout:
        layout, size = Layout([], []), 0
        for index, new_tensor in enumerate(tensors):
            tensor, dtype = new_tensor.stored, new_tensor.new_dtype
            tensor_type, dims = self.spellings[tensor.offset]
            if dtype == tensor.dtype:
                slices = [(extent.length, extent.length) for extent in tensor.extents]
            else:
                tensor_type = dtype.title().replace("Bf", "BF")
                old, new = TYPES[tensor.dtype].bytes, TYPES[dtype].bytes
                slices = [
                    (part.length, part.length // old * new)
                    for extent in tensor.extents
                    for part in list(extent.split(SLICE_BYTES // new * old)) or [extent]
                ]
            start = 0
            for length, new_length in slices:
                opening = _record_opening(
                    _Record(tensor.name, tensor_type, dims, Extent(0, new_length))
                )
                layout.framing.append((size, opening))
                layout.transfers.append(Transfer(index, start, length, size + len(opening)))
                start, size = start + length, size + len(opening) + new_length
        if self.checksum is not None:
            layout.framing.append((size, _CRC_MARK + bytes(_CRC_BYTES)))
        return layout

    def compute_checksum(self) -> int:
        with reading(self.path) as reader:
            return reader.crc32(Extent(0, reader.size - _TRAILER_BYTES))

    def checksum_patch(self) -> tuple[int, bytes]:
        offset = self.path.stat().st_size - _CRC_BYTES
        return offset, self.compute_checksum().to_bytes(_CRC_BYTES, "big")


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value >= 0x80:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*groups, value])


def _field(key: int, start: bytes, more: int = 0) -> bytes:
    """The beginning of a field that holds `start` and then `more` bytes."""
    return bytes([key]) + _varint(len(start) + more) + start


def _record_opening(record: _Record) -> bytes:
    """All of a record that precedes its content."""
    content_bytes = record.content.length
    if record.tensor_type == _MAP_TYPE:
        payload = _field(_MAP_TENSOR, b"", content_bytes)
    else:
        tensor = b"".join(bytes([_DIM]) + _varint(dim) for dim in record.dims)
        tensor += _field(_TENSOR_TYPE, record.tensor_type.encode())
        payload = _field(_TENSOR, tensor + _field(_CONTENT, b"", content_bytes), content_bytes)
    return _field(_VALUE, _field(_TAG, record.tag.encode()) + payload, content_bytes)


def looks_like_ckpt(head: bytes) -> bool:
    """Whether a file starts with a record's key, its length, and the key of its tag."""
    after_length = head[1:].lstrip(bytes(range(0x80, 0x100)))[1:2]
    return head[:1] + after_length == bytes([_VALUE, _TAG])


def read_ckpt(reader: Reader) -> CkptFile:
    body, checksum = Extent(0, reader.size), None
    if reader.size >= _TRAILER_BYTES:
        trailer = reader.read(Extent(reader.size - _TRAILER_BYTES, _TRAILER_BYTES))
        if trailer.startswith(_CRC_MARK):
            body = Extent(0, reader.size - _TRAILER_BYTES)
            checksum = int.from_bytes(trailer[len(_CRC_MARK) :], "big")
    tensors, spellings = [], {}
    for _, run in groupby(_Parser(reader).records(body), key=lambda record: record.tag):
        slices = list(run)
        tensors.append(_join(reader, slices))
        spellings[tensors[-1].offset] = slices[0].tensor_type, slices[0].dims
    return CkptFile(reader.path, tensors, checksum, spellings=spellings)


def _join(reader: Reader, slices: list[_Record]) -> StoredTensor:
    name, tensor_type, shape, _ = slices[0]
    if any((part.tensor_type, part.dims) != (tensor_type, shape) for part in slices):
        raise fault(reader.path, f"the slices of tensor '{name}' differ in type or shape.")
    dtype, extents = sys.intern(tensor_type.lower()), tuple(part.content for part in slices)
    nbytes = sum(extent.length for extent in extents)
    if shape == (0,) and nbytes:  # How strings, and older releases' scalars, are written.
        shape = ()
    if dtype in TYPES:
        width = TYPES[dtype].bytes
        needed = math.prod(shape) * width
        if nbytes != needed:
            raise fault(
                reader.path,
                f"tensor '{name}' holds {nbytes:,} bytes, but its shape {list(shape)} needs "
                f"{needed:,}. The file is truncated or damaged.",
            )
        if any(extent.length % width for extent in extents):
            raise fault(reader.path, f"a slice of tensor '{name}' ends inside an element.")
    runs = extents if len(extents) > 1 else ()
    return StoredTensor(name, dtype, shape, reader.path, extents[0].offset, nbytes, not shape, runs)


class _Parser:
    """Walks protobuf's wire format without reading any tensor's values."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def records(self, body: Extent) -> Iterator[_Record]:
        for _, value in self._fields(body, (_VALUE,)):
            fields = dict(self._fields(value, (_TAG, _TENSOR, _MAP_TENSOR), most=2))
            if _TAG not in fields or len(fields) != 2:
                raise self._damaged(value.offset, "a record lacks its name or its tensor")
            tag = self._text(fields[_TAG])
            if _MAP_TENSOR in fields:
                yield _Record(tag, _MAP_TYPE, (), fields[_MAP_TENSOR])
            else:
                yield self._tensor(tag, fields[_TENSOR])

    def _tensor(self, tag: str, message: Extent) -> _Record:
        keys = (_DIM, _PACKED_DIMS, _TENSOR_TYPE, _CONTENT)
        dims, tensor_type, content = [], "", None
        for key, field in self._fields(message, keys, most=MAX_RANK + 3):
            if key == _TENSOR_TYPE:
                tensor_type = self._text(field)
            elif key == _CONTENT:
                content = field
            else:
                offset = field.offset
                while offset < field.end:
                    dim, offset = self._varint(offset, field.end)
                    dims.append(dim)
                    if len(dims) > MAX_RANK:
                        raise fault(self._reader.path, f"tensor '{tag}' {TOO_MANY_AXES}.")
                    if dim >= 2**63:
                        raise self._damaged(field.offset, f"tensor '{tag}' has an invalid shape")
        if content is None or not tensor_type.isalnum():
            raise self._damaged(message.offset, f"tensor '{tag}' lacks its type or its values")
        return _Record(tag, sys.intern(tensor_type), interned(tuple(dims)), content)

    def _fields(
        self, message: Extent, keys: tuple[int, ...], most: float = math.inf
    ) -> Iterator[tuple[int, Extent]]:
        """Each field's key and payload. An unknown field is refused, since it would be lost."""
        offset, count = message.offset, 0
        while offset < message.end:
            key, start = self._varint(offset, message.end)
            count += 1
            if key not in keys or count > most:
                raise self._damaged(offset, "an unexpected field")
            number, after = self._varint(start, message.end)
            payload = Extent(start, after - start) if key == _DIM else Extent(after, number)
            if payload.end > message.end:
                raise self._overrun(offset, payload.end)
            yield key, payload
            offset = payload.end

    def _varint(self, offset: int, end: int) -> tuple[int, int]:
        """The number at `offset`, and the offset after it."""
        groups = self._reader.read(Extent(offset, min(_MAX_VARINT_BYTES, end - offset)))
        value = 0
        for index, group in enumerate(groups):
            value |= (group & 0x7F) << 7 * index
            if group < 0x80:
                return value, offset + index + 1
        raise self._overrun(offset, offset + len(groups) + 1)

    def _text(self, field: Extent) -> str:
        if field.length > _MAX_TEXT_BYTES:
            raise fault(
                self._reader.path,
                f"the name at byte {field.offset:,} is longer than the limit of "
                f"{_MAX_TEXT_BYTES:,} bytes.",
            )
        try:
            return self._reader.read(field).decode()
        except UnicodeDecodeError:
            raise self._damaged(field.offset, "a name is not UTF-8") from None

    def _overrun(self, offset: int, needed: int) -> CheckpointError:
        if needed > self._reader.size:
            return truncated(self._reader.path, needed, self._reader.size)
        return self._damaged(offset, "a field runs past its record")

    def _damaged(self, offset: int, cause: str) -> CheckpointError:
        return fault(
            self._reader.path,
            f"the file is damaged or is not a MindSpore checkpoint: {cause} at byte {offset:,}.",
        )
