"""What `torch.save` writes: a pickle that describes tensors as views of storages, and their bytes.

Since PyTorch 1.6 both are members of a zip archive. Before, the file was five pickles (a magic
number, a version, the system, the object, the storages' keys) and then each storage behind its
count of elements.
"""

from __future__ import annotations

import json
import math
import struct
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .._errors import blaming, fault, truncated
from .pickle import Global, RefusedError, Unpickler, new_dict
from .ranges import Extent, Reader
from .safetensors import METADATA, SafetensorsFile
from .weights import BITS, MAX_RANK, StoredTensor, shared

MAX_PICKLE_BYTES = 64 << 20
MAX_DEPTH = 32
#: Views may repeat their storage, until they take this many times the file's size.
MAX_GROWTH = 100
_FREE_GROWTH_BYTES = 256 << 20

ZIP_START = b"PK\x03\x04"
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # The mark, then the lengths of the name and the extras.
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_LEGACY_COUNT_BYTES = 8
_WRAPPERS = ("state_dict", "model_state_dict", "model", "module")
_VALUES_KEY = "torch_values"
_ITEM_BYTES = 32  # What any item is charged against the limit, beside its text.

_STORAGE_KINDS = {
    "Bool": "bool",
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16",
    "Int": "int32",
    "Long": "int64",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "Float": "float32",
    "Double": "float64",
    "ComplexFloat": "complex64",
}
_STORAGES = {
    "torch.storage.UntypedStorage": "uint8",
    **{
        f"{module}.{kind}Storage": dtype
        for kind, dtype in _STORAGE_KINDS.items()
        for module in ("torch", "torch.cuda")
    },
}
_DTYPES = {f"torch.{dtype}": dtype for dtype, bits in BITS.items() if bits % 8 == 0}
_NAMES = {*_STORAGES, *_DTYPES, "torch.Tensor", "torch.nn.parameter.Parameter"}


@dataclass
class _Storage:
    __slots__ = ("dtype", "nbytes", "offset")
    dtype: str
    nbytes: int
    offset: int


@dataclass
class _View:
    __slots__ = ("dtype", "shape", "start", "storage", "strides")
    storage: _Storage
    dtype: str
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def read_torch(reader: Reader) -> SafetensorsFile:
    """The file's tensors, as a file that is written as safetensors."""
    try:
        is_zip = reader.head(len(ZIP_START)) == ZIP_START
        contents = _Contents(reader)
        rest = contents.take(_unwrapped(_load_zip(reader) if is_zip else _load_legacy(reader)))
    except RefusedError as refusal:
        raise fault(
            reader.path,
            f"the pickle {refusal}. Only tensors and plain values are read, so that no code runs. "
            "If you trust the file, load it in PyTorch and save its state_dict alone.",
        ) from None
    # A bad escape in a name warns, which raises where warnings are errors.
    except (ValueError, TypeError, LookupError, OverflowError, DeprecationWarning) as error:
        raise fault(
            reader.path,
            f"the pickle checkpoint is damaged or truncated ({str(error)[:200]}). "
            "Download or copy it again.",
        ) from None
    if not contents.tensors:
        raise fault(reader.path, "the pickle holds no tensor.")
    metadata = {"format": "pt", **({_VALUES_KEY: json.dumps(rest)} if rest else {})}
    return SafetensorsFile(reader.path, list(contents.tensors.values()), None, metadata, True)


class _Loader:
    """Stands in for the functions that PyTorch's pickles call."""

    def __init__(self, content: bytes) -> None:
        self.storages: dict[str, _Storage] = {}
        calls: dict[str, Any] = {
            "collections.OrderedDict": new_dict,
            "torch.Size": tuple,
            "torch._utils._rebuild_tensor": _view,
            "torch._utils._rebuild_tensor_v2": _view,
            "torch._utils._rebuild_tensor_v3": _typed_view,
            "torch._utils._rebuild_parameter": lambda data, *_: data,
            "torch._utils._rebuild_parameter_with_state": lambda data, *_: data,
            "torch._tensor._rebuild_from_type_v2": self._with_attributes,
        }
        self.pickles = Unpickler(content, calls, _NAMES, self._storage)

    def _with_attributes(self, function: Any, _type: Any, arguments: Any, _state: Any) -> object:
        if function == Global("torch._tensor._rebuild_from_type_v2"):
            raise ValueError("a tensor is rebuilt from itself")
        return self.pickles.call(function, arguments)

    def _storage(self, identity: Any) -> _Storage:
        mark, kind, key, _device, count, *part = identity[:6]
        if mark != "storage" or any(part):
            raise RefusedError("stores a module's source or a part of a storage")
        if not (isinstance(kind, Global) and isinstance(key, str) and _are_counts([count])):
            raise ValueError("a storage is not described")
        dtype = _STORAGES[kind.name]
        storage = _Storage(dtype, count * BITS[dtype] // 8, -1)
        if self.storages.setdefault(key, storage) != storage:
            raise ValueError("a storage is described in two ways")
        return self.storages[key]


def _are_counts(values: Sequence[Any]) -> bool:
    return all(type(value) is int and 0 <= value < 2**63 for value in values)


def _view(
    storage: Any,
    start: Any,
    shape: Any,
    strides: Any,
    _requires_grad: Any = None,
    _hooks: Any = None,
    flags: Any = None,
) -> _View:
    if flags:
        raise RefusedError("holds a negated or conjugate view")
    if not (
        isinstance(storage, _Storage)
        and len(shape) == len(strides) <= MAX_RANK
        and _are_counts([start, *shape, *strides])
    ):
        raise ValueError("a tensor is not described")
    shape = shared(tuple(shape))
    return _View(storage, storage.dtype, start, shape, _gaps(shape, tuple(strides)))


def _typed_view(*arguments: Any) -> _View:
    view, dtype = _view(*arguments[:6], *arguments[7:]), arguments[6]
    if not isinstance(dtype, Global):
        raise ValueError("a tensor has no type")
    view.dtype = _DTYPES[dtype.name]
    return view


@lru_cache(maxsize=1024)
def _gaps(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, ...]:
    """The strides, or () if the elements simply follow one another."""
    dense = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    is_dense = all(n == 1 or stride == step for n, stride, step in zip(shape, strides, dense))
    return () if is_dense or 0 in shape else strides


def _members(reader: Reader) -> dict[str, int]:
    """Each member's header offset and size, as one number to save memory, by its inner name."""
    try:
        with blaming(reader.path, "read"), zipfile.ZipFile(reader.path) as archive:
            entries = archive.filelist
    except (zipfile.BadZipFile, NotImplementedError, struct.error) as error:
        raise ValueError(f"the zip archive cannot be read: {error}") from None
    del archive
    members = {}
    while entries:
        entry = entries.pop()
        if entry.compress_type != zipfile.ZIP_STORED or entry.flag_bits & 1:
            raise fault(
                reader.path,
                "the archive is compressed or encrypted, so torch.save did not write it. "
                "Unpack it, or load it in PyTorch and save its state_dict.",
            )
        members[entry.filename.partition("/")[2]] = entry.header_offset << 64 | entry.file_size
    return members


def _load_zip(reader: Reader) -> object:
    members = _members(reader)

    def locate(name: str) -> Extent:
        if name not in members:
            raise ValueError(f"the archive lacks {name}")
        offset, size = divmod(members[name], 1 << 64)
        if not 0 <= offset < reader.size:
            raise ValueError(f"{name} lies outside the archive")
        mark, *lengths = _LOCAL_HEADER.unpack(reader.read(Extent(offset, _LOCAL_HEADER.size)))
        extent = Extent(offset + _LOCAL_HEADER.size + sum(lengths), size)
        if mark != ZIP_START or extent.end > reader.size:
            raise ValueError(f"{name} is not where the archive says")
        return extent

    if "byteorder" in members and locate("byteorder").length != len("little"):
        raise fault(reader.path, "the file is big-endian. Load it in PyTorch and save it again.")
    pickle = locate("data.pkl")
    if pickle.length > MAX_PICKLE_BYTES:
        raise RefusedError(f"is larger than the limit of {MAX_PICKLE_BYTES:,} bytes")
    loader = _Loader(reader.read(pickle))
    root = loader.pickles.load()
    for key, storage in loader.storages.items():
        storage.offset, length = locate(f"data/{key}")
        if length < storage.nbytes:
            raise ValueError(f"storage {key} is too short")
    loader.storages.clear()
    del loader.pickles  # It refers back to the loader, so its bytes would stay for a while.
    return root


def _load_legacy(reader: Reader) -> object:
    loader = _Loader(reader.head(MAX_PICKLE_BYTES))
    if loader.pickles.load() != _LEGACY_MAGIC:
        raise fault(reader.path, "torch.save did not write this pickle, so it holds no tensor.")
    _version, _system, root, keys = (loader.pickles.load() for _ in range(4))
    offset = loader.pickles.position
    del loader.pickles
    if not all(isinstance(key, str) for key in keys):
        raise ValueError("the storages are not listed")
    for key in keys:
        storage = loader.storages.pop(key)
        count = int.from_bytes(reader.read(Extent(offset, _LEGACY_COUNT_BYTES)), "little")
        if count * BITS[storage.dtype] // 8 != storage.nbytes:
            raise ValueError(f"storage {key} has another size than described")
        storage.offset = offset + _LEGACY_COUNT_BYTES
        offset = storage.offset + storage.nbytes
        if offset > reader.size:
            raise truncated(reader.path, offset, reader.size)
    if loader.storages:
        raise ValueError("a storage is missing")
    return root


def _unwrapped(root: object) -> object:
    """A lone tensor gets a name, and {"state_dict": ..., "epoch": 3} the state dict's names."""
    if isinstance(root, _View):
        return {"tensor": root}
    for key in _WRAPPERS:
        if isinstance(root, dict) and isinstance(inner := root.get(key), dict):
            outer = {name: value for name, value in root.items() if name != key}
            if not _holds_tensors(outer) and not inner.keys() & outer.keys():
                return {**outer, **inner}
    return root


def _holds_tensors(root: object) -> bool:
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if isinstance(node, _View):
            return True
        if isinstance(node, (dict, list, tuple)) and id(node) not in seen:
            seen.add(id(node))
            pending.extend(node.values() if isinstance(node, dict) else node)
    return False


class _Contents:
    """Names each tensor by the keys that lead to it."""

    def __init__(self, reader: Reader) -> None:
        self.tensors: dict[str, StoredTensor] = {}
        self._path = reader.path
        self._text_left = MAX_PICKLE_BYTES
        self._bytes_left = MAX_GROWTH * reader.size + _FREE_GROWTH_BYTES

    def take(self, node: object, trail: tuple[str, ...] = ()) -> object:
        """Take the tensors out of `node`, and return the plain values that are left."""
        # One container may be reached by countless trails.
        text = node if isinstance(node, str) else ""
        self._text_left -= _ITEM_BYTES + sum(map(len, trail)) + len(text)
        if self._text_left < 0 or len(trail) > MAX_DEPTH:
            raise RefusedError(f"repeats itself, or is nested more than {MAX_DEPTH} levels deep")
        if isinstance(node, _View):
            self._add(".".join(trail), node)
            return None
        if isinstance(node, dict):
            return {
                key: rest
                for key, value in node.items()
                if (rest := self.take(value, (*trail, key))) not in (None, {})
            }
        if isinstance(node, (list, tuple)):
            return [self.take(value, (*trail, str(index))) for index, value in enumerate(node)]
        if isinstance(node, _Storage):
            raise RefusedError("holds a bare storage")
        return node.name if isinstance(node, Global) else node

    def _add(self, name: str, view: _View) -> None:
        name.encode()  # A lone surrogate cannot be written.
        if name in self.tensors or name == METADATA:
            raise RefusedError(f"has two things that would be named '{name}'")
        width, size = BITS[view.dtype] // 8, math.prod(view.shape)
        steps = zip(view.shape, view.strides)
        span = 1 + sum((n - 1) * stride for n, stride in steps) if view.strides else size
        if size and (view.start + span) * width > view.storage.nbytes:
            raise ValueError(f"tensor '{name}' runs past its storage")
        self._bytes_left -= size * width
        if self._bytes_left < 0:
            raise RefusedError(f"has views of over {MAX_GROWTH} times the file's size")
        offset = view.storage.offset + view.start * width
        self.tensors[name] = StoredTensor(
            name, view.dtype, view.shape, self._path, offset, size * width, strides=view.strides
        )
