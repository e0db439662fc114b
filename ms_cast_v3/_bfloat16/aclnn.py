"""Makes a row's sample call through the vendor library's C entries, as a framework does."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_bool, c_double, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from .._core.table import TYPES
from .host import Array
from .row import Number, Output, Scalar, Tensor
from .samples import Sample, numpy_type, tensors_in

_TO_DEVICE, _TO_HOST = 1, 2
#: ND, or as MindSpore labels a tensor of that rank: NCL, NCHW and NCDHW.
_ND, _FORMATS = 2, {3: 47, 4: 0, 5: 30}
#: A kernel may touch this many bytes past a tensor's end.
_SLACK = 32
_C_TYPES: dict[Any, Any] = {
    **{bool: c_bool, int: c_int64, float: c_double, "bool": c_bool, "float": ctypes.c_float},
    **{"int": ctypes.c_int, "int8_t": ctypes.c_int8, "int64_t": c_int64, "uint64_t": c_uint64},
}

Layout = Callable[[Array], tuple[Array, Array]]


def _dense(values: Array) -> tuple[Array, Array]:
    storage = values.copy()
    return storage, storage


def _transposed(values: Array) -> tuple[Array, Array]:
    storage = values.T.copy()
    return storage, storage.T


def _sliced(values: Array) -> tuple[Array, Array]:
    storage = np.zeros([length + 3 for length in values.shape], values.dtype)
    view = storage[(..., *(slice(1, -2) for _ in values.shape))]
    view[...] = values
    return storage, view


#: Each gives a storage, and the view of it that has the values.
LAYOUTS: dict[str, Layout] = {"dense": _dense, "transposed": _transposed, "sliced": _sliced}


class Library:
    """The device must have been set on this thread. A failed call raises RuntimeError."""

    def __init__(self, path: Path) -> None:
        self.entries = ctypes.CDLL(str(path))
        self.runtime, self.base = ctypes.CDLL("libascendcl.so"), ctypes.CDLL("libnnopbase.so")
        self.runtime.aclGetRecentErrMsg.restype = ctypes.c_char_p

    def check(self, status: int) -> None:
        if status:
            message = (self.runtime.aclGetRecentErrMsg() or b"").decode(errors="replace")
            raise RuntimeError(f"status {status}: {' '.join(message.split())}")

    @contextmanager
    def stream(self) -> Iterator[c_void_p]:
        stream = c_void_p()
        self.check(self.runtime.aclrtCreateStream(byref(stream)))
        try:
            yield stream
        finally:
            self.runtime.aclrtDestroyStream(stream)


class _Buffer:
    """A tensor's storage on the device, and its copy on the host."""

    def __init__(self, storage: Array, view: Array, is_written: bool) -> None:
        self.storage, self.view, self.is_written = storage, view, is_written
        self.address = self.handle = c_void_p()


class Call(ExitStack):
    """A planned call. Leaving it frees all that it made."""

    def __init__(self, library: Library, sample: Sample, layout: Layout = _dense) -> None:
        super().__init__()
        self._library, self._sample, self._layout = library, sample, layout
        self._entry, self._buffers = f"aclnn{sample.row.name}", list[_Buffer]()
        self._arguments: list[Any] = []
        self._size, self._executor, self._workspace = c_uint64(), c_void_p(), c_void_p()

    def run(self, stream: c_void_p) -> list[Array]:
        """Plan and launch, and return the tensors that were written."""
        self._describe()
        self.launch(stream)
        return self._results(stream)

    def launch(self, stream: c_void_p) -> None:
        """Both phases again, on the same tensors."""
        self._plan()
        self._second_phase(stream)

    def repeat(self, streams: Sequence[c_void_p]) -> Iterator[list[Array]]:
        """As a graph does: plan once with no addresses, then run at new ones on each stream."""
        base = self._library.base
        self._describe(with_addresses=False)
        self._plan()
        self._library.check(base.aclSetAclOpExecutorRepeatable(self._executor))
        self.callback(base.aclDestroyAclOpExecutor, self._executor)
        for stream in streams:
            for index, each in enumerate(self._buffers):
                each.address = self._upload(each.storage)
                where = self._executor, c_size_t(index), each.handle, each.address
                self._library.check(base.aclSetTensorAddr(*where))
            self._second_phase(stream)
            yield self._results(stream)

    def _describe(self, with_addresses: bool = True) -> None:
        self._with_addresses = with_addresses
        written = [each for each in tensors_in(self._sample.row.arguments) if each.is_written]
        expected = [*self._sample.expected, *[None] * len(written)]
        self._shapes = iter(
            each.shape if each.shape or result is None else result.shape
            for each, result in zip(written, expected)
        )
        self._arguments = list(map(self._argument, self._sample.row.arguments))

    def _plan(self) -> None:
        first_phase = self._library.entries[f"{self._entry}GetWorkspaceSize"]
        self._library.check(first_phase(*self._arguments, byref(self._size), byref(self._executor)))
        if self._size.value and not self._workspace:
            self._workspace = self._allocate(self._size.value)

    def _second_phase(self, stream: c_void_p) -> None:
        second_phase = self._library.entries[self._entry]
        self._library.check(second_phase(self._workspace, self._size, self._executor, stream))

    def _results(self, stream: c_void_p) -> list[Array]:
        self._library.check(self._library.runtime.aclrtSynchronizeStream(stream))
        results = []
        for each in (each for each in self._buffers if each.is_written):
            before = each.storage.copy()
            self._copy(c_void_p(each.storage.ctypes.data), each.address, before.nbytes, _TO_HOST)
            results.append(each.view.copy())
            each.storage[...] = before
        return results

    def _argument(self, argument: Any) -> Any:
        if isinstance(argument, Tensor):
            return self._tensor(argument, owned=True)
        if isinstance(argument, list):  # The list destroys its members.
            return self._array("TensorList", c_void_p, [self._tensor(t, False) for t in argument])
        if isinstance(argument, tuple):
            if argument and isinstance(argument[0], bool):
                return self._array("BoolArray", c_bool, argument)
            return self._array("IntArray", c_int64, argument)
        if isinstance(argument, Scalar):
            value = ctypes.c_float(argument.value)
            return self._create("Scalar", byref(value), TYPES["float32"].cann)
        if isinstance(argument, Number):
            if argument.c_type == "aclDataType":
                return TYPES[self._sample.trial.dtype].cann
            return _C_TYPES[argument.c_type](argument.value)
        if isinstance(argument, str):
            return argument.encode()
        return None if argument is None else _C_TYPES[type(argument)](argument)

    def _tensor(self, tensor: Tensor, owned: bool) -> c_void_p:
        dtype = self._sample.type_of(tensor)
        shape = next(self._shapes) if tensor.is_written else ()
        if isinstance(tensor, Output):
            values = np.full(shape, 7, numpy_type(dtype))
        else:
            values = self._sample.stored(tensor)
        is_plain = tensor.role in ("Sized", "Index") or tensor.dtype or not values.shape
        buffer = _Buffer(*(_dense if is_plain else self._layout)(values), tensor.is_written)
        storage, view = buffer.storage, buffer.view
        if self._with_addresses:
            buffer.address = self._upload(storage)
        buffer.handle = self._create(
            "Tensor",
            *(*_sized(c_int64, view.shape), TYPES[dtype].cann),
            _sized(c_int64, [stride // view.itemsize for stride in view.strides])[0],
            c_int64((view.ctypes.data - storage.ctypes.data) // view.itemsize),
            _FORMATS.get(view.ndim, _ND),
            *_sized(c_int64, view.shape if view is storage else [storage.size]),
            buffer.address,
            owned=owned,
        )
        self._buffers.append(buffer)
        return buffer.handle

    def _array(self, kind: str, element: Any, values: Sequence[Any]) -> c_void_p:
        return self._create(kind, *_sized(element, values))

    def _create(self, kind: str, *arguments: Any, owned: bool = True) -> c_void_p:
        create = self._library.base[f"aclCreate{kind}"]
        create.restype = c_void_p
        handle = c_void_p(create(*arguments))
        if owned:
            self.callback(self._library.base[f"aclDestroy{kind}"], handle)
        return handle

    def _allocate(self, size: int) -> c_void_p:
        address, runtime = c_void_p(), self._library.runtime
        self._library.check(runtime.aclrtMalloc(byref(address), c_size_t(size), 0))
        self.callback(runtime.aclrtFree, address)
        return address

    def _upload(self, storage: Array) -> c_void_p:
        address = self._allocate(storage.nbytes + _SLACK)
        self._copy(address, c_void_p(storage.ctypes.data), storage.nbytes, _TO_DEVICE)
        return address

    def _copy(self, to: c_void_p, source: c_void_p, size: int, kind: int) -> None:
        count = c_size_t(size)
        self._library.check(self._library.runtime.aclrtMemcpy(to, count, source, count, kind))


def _sized(element: Any, values: Sequence[Any]) -> tuple[Any, c_uint64]:
    return (element * len(values))(*values), c_uint64(len(values))
