"""What `torch.save` writes: a pickle that describes tensors as views of storages, and their bytes.

Since PyTorch 1.6 both are members of a zip archive. Before, the file was five pickles (a magic
number, a version, the system, the object, the storages' keys) and then each storage behind its
count of elements.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .._errors import fault, truncated
from .._wording import some_of
from .archive import ZIP_START, Archive, Checksums, is_intact
from .pickle import Dictionary, Global, RefusedError, Unpickler
from .ranges import Extent, Reader
from .safetensors import SafetensorsFile
from .torch_contents import MAX_PICKLE_BYTES, Contents, Storage, TensorView
from .weights import BITS, MAX_RANK, TOO_MANY_AXES, interned

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_LEGACY_COUNT_BYTES = 8
_VALUES_KEY = "torch_values"
_TOO_LARGE = f"is larger than the limit of {MAX_PICKLE_BYTES:,} bytes"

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
_PLAIN_CLASSES = (Global("torch.Tensor"), Global("torch.nn.parameter.Parameter"))


@dataclass
class TorchFile(SafetensorsFile):
    """Its copy is a safetensors file."""

    #: None for the older format, which has none.
    checksums: Checksums | None = None

    changes_format = True

    def is_intact(self) -> bool:
        return self.checksums is None or is_intact(self.path, self.checksums)


def read_torch(reader: Reader) -> TorchFile:
    try:
        is_zip = reader.head(len(ZIP_START)) == ZIP_START
        root, checksums = _load_zip(reader) if is_zip else (_load_legacy(reader), None)
        contents = Contents(reader, root)
    except RefusedError as refusal:
        raise fault(
            reader.path,
            f"the pickle {refusal}. If you trust the file, load it in PyTorch, and save a dict "
            "of its plain, dense tensors.",
        ) from None
    # A bad escape in a name warns, which raises where warnings are errors.
    except (ValueError, TypeError, LookupError, OverflowError, DeprecationWarning) as error:
        raise fault(
            reader.path,
            f"the pickle checkpoint is damaged or truncated ({str(error)[:200]}). "
            "Download or copy it again.",
        ) from None
    left_out = some_of(contents.left_out)
    if not contents.tensors:
        raise fault(
            reader.path, f"the pickle holds no tensor{', only ' * bool(left_out)}{left_out}."
        )
    metadata = {"format": "pt"}
    if contents.values:
        metadata[_VALUES_KEY] = json.dumps(contents.values)
    tensors = list(contents.tensors.values())
    remark = left_out and f"holds objects that convert leaves out: {left_out}."
    return TorchFile(reader.path, tensors, None, metadata, remark, checksums)


class _Loader:
    """Stands in for the functions that PyTorch's pickles call."""

    def __init__(self, content: bytes) -> None:
        self.storages: dict[str, Storage] = {}
        calls: dict[str, Any] = {
            "collections.OrderedDict": Dictionary,
            "torch.Size": tuple,
            "torch._utils._rebuild_tensor": _view,
            "torch._utils._rebuild_tensor_v2": _view,
            "torch._utils._rebuild_tensor_v3": _typed_view,
            "torch._utils._rebuild_parameter": lambda data, *_: data,
            "torch._utils._rebuild_parameter_with_state": lambda data, *_: data,
            "torch._utils._rebuild_device_tensor_from_cpu_tensor": lambda data, *_: data,
            "torch._tensor._rebuild_from_type_v2": self._with_attributes,
            # torch_npu stores the values in the CPU's order, and names the card's order last.
            "torch_npu.utils.storage._rebuild_npu_tensor": lambda *given: _view(*given[:-1]),
        }
        self.pickles = Unpickler(content, calls, self._storage)

    def _with_attributes(self, function: Any, kind: Any, arguments: Any, _state: Any) -> object:
        if function == Global("torch._tensor._rebuild_from_type_v2"):
            raise ValueError("a tensor is rebuilt from itself")
        if isinstance(kind, Global) and kind not in _PLAIN_CLASSES:
            # A subclass may keep a part of its values, such as a scale, in its attributes.
            raise RefusedError(f"holds a tensor that only {kind.name} can rebuild")
        return self.pickles.call(function, arguments)

    def _storage(self, identity: Any) -> object:
        if identity[0] == "module":  # The older format stores a Module's class with its source.
            return identity[1]
        mark, kind, key, _device, count, *part = identity[:6]
        if mark != "storage" or any(part):
            raise RefusedError("stores a part of a storage")
        if not (isinstance(kind, Global) and isinstance(key, str) and _are_counts([count])):
            raise ValueError("a storage is not described")
        if kind.name not in _STORAGES:
            raise RefusedError(f"holds a {kind.name}, a type that is not read")
        dtype = _STORAGES[kind.name]
        storage = Storage(dtype, count * BITS[dtype] // 8, -1)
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
) -> TensorView:
    # torch_npu's other flags say how the card held the values, not how the file does.
    if isinstance(flags, Dictionary) and ("neg" in flags.keys or "conj" in flags.keys):
        raise RefusedError("holds a negated or conjugate view")
    if len(shape) > MAX_RANK:
        raise RefusedError(f"holds a tensor that {TOO_MANY_AXES}")
    if not (
        isinstance(storage, Storage)
        and len(shape) == len(strides)
        and _are_counts([start, *shape, *strides])
    ):
        raise ValueError("a tensor is not described")
    shape = interned(tuple(shape))
    return TensorView(storage, storage.dtype, start, shape, _gaps(shape, tuple(strides)))


def _typed_view(*arguments: Any) -> TensorView:
    view, dtype = _view(*arguments[:6], *arguments[7:]), arguments[6]
    if not isinstance(dtype, Global):
        raise ValueError("a tensor has no type")
    if dtype.name not in _DTYPES:
        raise RefusedError(f"holds a tensor of {dtype.name}, a type that is not read")
    view.dtype = _DTYPES[dtype.name]
    return view


@lru_cache(maxsize=1024)
def _gaps(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, ...]:
    """The strides, or () if the elements simply follow one another."""
    dense = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    is_dense = all(n == 1 or stride == step for n, stride, step in zip(shape, strides, dense))
    return () if is_dense or 0 in shape else strides


def _load_zip(reader: Reader) -> tuple[object, Checksums]:
    archive = Archive(reader)
    if "byteorder" in archive and archive.locate("byteorder").length != len("little"):
        raise fault(reader.path, "the file is big-endian. Load it in PyTorch and save it again.")
    pickle = archive.locate("data.pkl")
    if pickle.length > MAX_PICKLE_BYTES:
        raise RefusedError(_TOO_LARGE)
    loader = _Loader(reader.read(pickle))
    root = loader.pickles.load()
    for key, storage in loader.storages.items():
        storage.offset, length = archive.locate(f"data/{key}")
        if length < storage.nbytes:
            raise ValueError(f"storage {key} is too short")
    loader.storages.clear()
    del loader.pickles  # It refers back to the loader, so its bytes would stay for a while.
    return root, archive.checksums


def _load_legacy(reader: Reader) -> object:
    loader = _Loader(reader.head(MAX_PICKLE_BYTES))
    if loader.pickles.load() != _LEGACY_MAGIC:
        raise fault(reader.path, "torch.save did not write this pickle, so it holds no tensor.")
    try:
        _version, _system, root, keys = (loader.pickles.load() for _ in range(4))
    except ValueError:
        if loader.pickles.position == MAX_PICKLE_BYTES < reader.size:
            raise RefusedError(_TOO_LARGE) from None
        raise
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
