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

from safetensors import SafetensorError, safe_open

from ._errors import CheckpointError, blaming, fault, truncated
from ._weights import Extent, Layout, Reader, StoredTensor, Transfer, WeightFile, reading

MAX_HEADER_BYTES = 16 << 20
_LENGTH_BYTES = 8
_ALIGNMENT = 8
_METADATA = "__metadata__"
_CHECKSUM_KEY = "crc_num"
_CHECKSUM_DIGITS = 10
_MAX_ZERO_RUN = 1 << 32

# The format's codes, with our name for each and its width in bits.
_CODES = {
    "BOOL": ("bool", 8),
    **{f"I{bits}": (f"int{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (f"uint{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (f"float{bits}", bits) for bits in (16, 32, 64)},
    "BF16": ("bfloat16", 16),
    "C64": ("complex64", 64),
    "F4": ("float4_e2m1fn", 4),
    "F6_E2M3": ("float6_e2m3fn", 6),
    "F6_E3M2": ("float6_e3m2fn", 6),
    "F8_E4M3": ("float8_e4m3fn", 8),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 8),
    "F8_E5M2": ("float8_e5m2", 8),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 8),
    "F8_E8M0": ("float8_e8m0fnu", 8),
}
_CODE_OF = {name: code for code, (name, _) in _CODES.items()}
_BITS_OF = dict(_CODES.values())


@dataclass
class SafetensorsFile(WeightFile):
    metadata: dict[str, str] | None

    def layout(self, dtypes: Sequence[str]) -> Layout:
        entries = []
        if self.metadata is not None:
            metadata = dict(sorted(self.metadata.items()))
            if self.checksum is not None:
                metadata[_CHECKSUM_KEY] = "0" * _CHECKSUM_DIGITS
            entries.append(_entry(_METADATA, metadata))
        # Widest types first, as the library writes them: then every tensor is aligned.
        order = sorted(range(len(dtypes)), key=lambda index: -_BITS_OF[dtypes[index]])
        starts, end = [], 0
        for index in order:
            tensor, dtype = self.tensors[index], dtypes[index]
            start, end = end, end + math.prod(tensor.shape) * _BITS_OF[dtype] // 8
            starts.append(start)
            fields = {"dtype": _CODE_OF[dtype], "shape": tensor.shape, "data_offsets": (start, end)}
            entries.append(_entry(tensor.name, fields))
        header = b"{" + b",".join(entries) + b"}"
        header += b" " * (-len(header) % _ALIGNMENT)
        header = len(header).to_bytes(_LENGTH_BYTES, "little") + header
        transfers = [
            Transfer(index, self.tensors[index].extents[0], len(header) + start)
            for index, start in zip(order, starts)
        ]
        return Layout(len(header) + end, [(0, header)], transfers)

    def compute_checksum(self) -> int:
        crc = 0
        with reading(self.path) as reader:
            for tensor in sorted(self.tensors):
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
    return json.dumps({key: value}, separators=(",", ":"), ensure_ascii=False)[1:-1].encode()


def looks_like_safetensors(head: bytes) -> bool:
    """Whether a file starts with a length under 4 GiB and then a JSON object."""
    return head[4:_LENGTH_BYTES] == bytes(4) and head[_LENGTH_BYTES:].lstrip().startswith(b"{")


def read_safetensors(reader: Reader) -> SafetensorsFile:
    header = Extent(_LENGTH_BYTES, _header_length(reader))
    tensors, offset = [], header.end
    try:
        with blaming(reader.path, "read"), safe_open(reader.path, framework="numpy") as file:
            metadata = file.metadata()
            by_mindspore = metadata is not None and metadata.get("format") == "ms"
            # The library has checked that the tensors follow one another without a gap.
            for name in file.offset_keys():
                view = file.get_slice(name)
                code, shape = view.get_dtype(), tuple(view.get_shape())
                if code not in _CODES:
                    raise fault(reader.path, f"tensor '{name}' has the unknown type {code}.")
                dtype, bits = _CODES[code]
                extent = Extent(offset, math.prod(shape) * bits // 8)
                is_appended = by_mindspore and not shape
                tensors.append(StoredTensor(name, dtype, shape, (extent,), is_appended))
                offset = extent.end
    except SafetensorError as error:
        invalid = fault(reader.path, f"the safetensors header is invalid ({error}).")
        raise _explain_offsets(reader, header) or invalid from error
    # Empty tensors share an offset, and the library lists those in a different order each time.
    tensors.sort(key=lambda tensor: (tensor.extents, tensor.name))
    stored = metadata.get(_CHECKSUM_KEY, "") if by_mindspore else ""
    checksum = int(stored) if stored.isdecimal() and len(stored) <= _CHECKSUM_DIGITS else None
    return SafetensorsFile(reader.path, tensors, checksum, metadata)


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
        entries.pop(_METADATA, None)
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
