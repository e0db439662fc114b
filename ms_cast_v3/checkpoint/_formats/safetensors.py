"""The safetensors format.

The library parses and checks headers. It can only read and write tensors that are whole in memory,
so the values are streamed by offset instead, and new headers are written here.
"""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from safetensors import SafetensorError, safe_open

from ..._core.allocator import return_freed_memory
from .._errors import CheckpointError, blaming, fault, truncated
from .ranges import Extent, Reader, reading
from .weights import (
    BITS,
    MAX_RANK,
    TOO_MANY_AXES,
    Layout,
    NewTensor,
    StoredTensor,
    Transfer,
    WeightFile,
    interned,
)

MAX_HEADER_BYTES = 100_000_000  # The library's own limit.
_LARGE_HEADER_BYTES = 1 << 20
_LENGTH_BYTES = 8
_ALIGNMENT = 8
METADATA = "__metadata__"
_CHECKSUM_KEY = "crc_num"
_CHECKSUM_DIGITS = 10
_MAX_ZERO_RUN = 1 << 32
# transformers 4 refuses metadata whose format is missing or is not one of the first four. The last
# marks MindSpore's own files, whose scalars and CRC have rules of their own.
_KEPT_LABELS = ("pt", "tf", "flax", "mlx", "ms")

_CODE_OF = {
    **{
        f"{kind}{bits}": f"{kind[0].upper()}{bits}"
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    "bool": "BOOL",
    "bfloat16": "BF16",
    "complex64": "C64",
    "float4_e2m1fn": "F4",
    "float6_e2m3fn": "F6_E2M3",
    "float6_e3m2fn": "F6_E3M2",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2": "F8_E5M2",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "float8_e8m0fnu": "F8_E8M0",
}
_DTYPE_OF = {code: dtype for dtype, code in _CODE_OF.items()}
_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)


@dataclass
class SafetensorsFile(WeightFile):
    can_change = True

    def layout(self, tensors: Sequence[NewTensor]) -> Layout:
        header = bytearray(_LENGTH_BYTES) + b"{"
        if self.metadata is not None:
            label = self.metadata.get("format")
            metadata = {**self.metadata, "format": label if label in _KEPT_LABELS else "pt"}
            metadata = dict(sorted(metadata.items()))
            if self.checksum is not None:
                metadata[_CHECKSUM_KEY] = "0" * _CHECKSUM_DIGITS
            header += _entry(METADATA, metadata) + b","
        # Widest types first, as the library writes them: then every tensor is aligned.
        order = sorted(range(len(tensors)), key=lambda index: -BITS[tensors[index].new_dtype])
        ends = list(accumulate((tensors[index].new_nbytes for index in order), initial=0))
        for index, start, end in zip(order, ends, ends[1:]):
            tensor = tensors[index]
            shape = ",".join(map(str, tensor.shape))
            header += (
                f'{_ENCODER.encode(tensor.name)}:{{"dtype":"{_CODE_OF[tensor.new_dtype]}",'
                f'"shape":[{shape}],"data_offsets":[{start},{end}]}},'
            ).encode()
        if header.endswith(b","):
            header.pop()
        header += b"}" + b" " * (-(len(header) + 1) % _ALIGNMENT)
        if len(header) - _LENGTH_BYTES > MAX_HEADER_BYTES:
            raise fault(
                self.path,
                f"the new header would pass the format's limit of {MAX_HEADER_BYTES:,} bytes. "
                "Save the model in shards.",
            )
        header[:_LENGTH_BYTES] = (len(header) - _LENGTH_BYTES).to_bytes(_LENGTH_BYTES, "little")
        transfers = [
            Transfer(index, 0, tensors[index].stored.nbytes, len(header) + start)
            for index, start in zip(order, ends)
        ]
        return Layout([(0, header)], transfers)

    def compute_checksum(self) -> int:
        crc = 0
        with reading(self.path) as reader:
            for tensor in sorted(self.tensors, key=lambda tensor: tensor.name):
                crc = zlib.crc32(tensor.name.encode(), crc)
                (extent,) = tensor.extents
                if tensor.shape or "int" not in tensor.dtype:
                    crc = reader.crc32(extent, crc)
                    continue
                # MindSpore sums `bytes(array)`, which for an integer scalar n is n zero bytes.
                zeros = min(int.from_bytes(reader.read(extent), "little"), _MAX_ZERO_RUN)
                for run in Extent(0, zeros).split(1 << 20):
                    crc = zlib.crc32(bytes(run.length), crc)
        return crc

    def checksum_patch(self) -> tuple[int, bytes]:
        blank = _entry(_CHECKSUM_KEY, "0" * _CHECKSUM_DIGITS)
        with reading(self.path) as reader:
            header = reader.head(_LENGTH_BYTES + _header_length(reader))
        # A number with fewer digits leaves spaces behind it, which JSON ignores.
        filled = _entry(_CHECKSUM_KEY, str(self.compute_checksum())).ljust(len(blank))
        return max(header.find(lead + blank) for lead in (b"{", b",")) + 1, filled


def _entry(key: str, value: object) -> bytes:
    return _ENCODER.encode({key: value})[1:-1].encode()


def looks_like_safetensors(head: bytes) -> bool:
    """Whether a file starts with a length under 4 GiB and then a JSON object."""
    return head[4:_LENGTH_BYTES] == bytes(4) and head[_LENGTH_BYTES:].lstrip().startswith(b"{")


def read_safetensors(reader: Reader) -> SafetensorsFile:
    header = Extent(_LENGTH_BYTES, _header_length(reader))
    try:
        with blaming(reader.path, "read"):
            metadata, tensors = _parse(reader.path, header.end)
    except SafetensorError as error:
        invalid = fault(reader.path, f"the safetensors header is invalid ({error}).")
        raise _explain_offsets(reader, header) or invalid from error
    if header.length > _LARGE_HEADER_BYTES:
        return_freed_memory()  # The library takes seven times a header's size.
    # Empty tensors share an offset, and the library lists those in a different order each time.
    tensors.sort(key=lambda tensor: (tensor.offset, tensor.nbytes, tensor.name))
    stored = metadata.get(_CHECKSUM_KEY, "") if metadata and _is_by_mindspore(metadata) else ""
    checksum = int(stored) if stored.isdecimal() and len(stored) <= _CHECKSUM_DIGITS else None
    return SafetensorsFile(reader.path, tensors, checksum, metadata)


def _is_by_mindspore(metadata: dict[str, str] | None) -> bool:
    return metadata is not None and metadata.get("format") == "ms"


def _parse(path: Path, offset: int) -> tuple[dict[str, str] | None, list[StoredTensor]]:
    tensors = []
    with safe_open(path, framework="numpy") as file:
        metadata = file.metadata()
        # The library has checked that the tensors follow one another without a gap.
        for name in file.offset_keys():
            view = file.get_slice(name)
            code, shape = view.get_dtype(), interned(tuple(view.get_shape()))
            if code not in _DTYPE_OF:
                raise fault(path, f"tensor '{name}' has the unknown type {code}.")
            if len(shape) > MAX_RANK:
                raise fault(path, f"tensor '{name}' {TOO_MANY_AXES}.")
            dtype, is_appended = _DTYPE_OF[code], not shape and _is_by_mindspore(metadata)
            nbytes = math.prod(shape) * BITS[dtype] // 8
            tensors.append(StoredTensor(name, dtype, shape, path, offset, nbytes, is_appended))
            offset += nbytes
    return metadata, tensors


def _header_length(reader: Reader) -> int:
    length = int.from_bytes(reader.read(Extent(0, _LENGTH_BYTES)), "little")
    if length > MAX_HEADER_BYTES:
        raise fault(
            reader.path,
            f"the header is too large: it claims {length:,} bytes, and the limit is "
            f"{MAX_HEADER_BYTES:,}. The file is damaged, is not safetensors, or needs sharding.",
        )
    if _LENGTH_BYTES + length > reader.size:
        raise truncated(reader.path, _LENGTH_BYTES + length, reader.size)
    return length


def _explain_offsets(reader: Reader, header: Extent) -> CheckpointError | None:
    """Say what is wrong with a refused file's offsets, which the library's messages do not."""
    try:
        entries = json.loads(reader.read(header))
        entries.pop(METADATA, None)
        spans = sorted((*entry["data_offsets"], name) for name, entry in entries.items())
        if not all(type(a) is type(b) is int and 0 <= a <= b < 2**64 for a, b, _ in spans):
            return None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    covered, previous = 0, None
    for start, end, name in spans:
        if start < covered:
            return fault(reader.path, f"the offsets of tensors '{previous}' and '{name}' overlap.")
        if start > covered:
            return fault(reader.path, f"the offsets leave a gap before tensor '{name}'.")
        covered, previous = end, name
    needed = header.end + covered
    if needed > reader.size:
        return truncated(reader.path, needed, reader.size)
    if needed < reader.size:
        return fault(reader.path, f"{reader.size - needed:,} stray bytes follow the last tensor.")
    return None
