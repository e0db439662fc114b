"""Calls aclnn through ctypes, as a C program does. Needs scripts/on_simulator.sh."""

import ctypes
import os
from ctypes import byref, c_bool, c_int64, c_size_t, c_uint64, c_void_p

import numpy as np

from tests.support import inputs
from tests.support.spec import TYPES

SOC = os.environ["MS_CAST_V3_SIMULATED_SOC"]
ND, NCHW, FRACTAL_NZ = 2, 0, 29
NULL_POINTER, INVALID, INNER = 161001, 161002, 561000

#: CANN's numbers, with some for types that the package does not take.
NUMBERS = {name: row.cann for name, row in TYPES.items()} | {
    "uint16": 7,
    "uint64": 10,
    "complex64": 16,
}

runtime = ctypes.CDLL("libascendcl.so")
base = ctypes.CDLL("libnnopbase.so")
api = ctypes.CDLL("libcust_opapi.so")
runtime.aclGetRecentErrMsg.restype = ctypes.c_char_p
base.aclCreateTensor.restype = base.aclCreateScalar.restype = c_void_p
base.PTAGetExecCache.restype = base.PTAFindExecCache.restype = c_void_p

_blocks = []


class AclnnError(Exception):
    """Reads "<status>: <aclGetRecentErrMsg()>"."""


def check(status):
    if status != 0:
        raise AclnnError(f"{status}: {(runtime.aclGetRecentErrMsg() or b'').decode()}")


def on_device(array):
    """A copy of the array in device memory, which the simulator lets the host see."""
    array = np.asarray(array)
    address = c_void_p()
    check(runtime.aclrtMalloc(byref(address), c_size_t(max(array.nbytes, 1)), 0))
    _blocks.append(address)
    memory = (ctypes.c_char * array.nbytes).from_address(address.value)
    copy = np.frombuffer(memory, array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def free_device_memory():
    while _blocks:
        check(runtime.aclrtFree(_blocks.pop()))


def _int64s(values):
    return (c_int64 * len(values))(*values), c_uint64(len(values))


def describe(dtype, shape, strides, offset, storage_shape, address, layout=ND):
    """An aclTensor, right or wrong."""
    return c_void_p(
        base.aclCreateTensor(
            *(*_int64s(shape), NUMBERS[dtype], _int64s(strides)[0], c_int64(offset), layout),
            *(*_int64s(storage_shape), c_void_p(address)),
        )
    )


class Tensor:
    """An aclTensor over `storage`, an array on the device, or over a NumPy view of it."""

    def __init__(self, storage, dtype, view=None, layout=ND, unbound=False):
        self.storage, self.dtype = storage, dtype
        self.bits = storage if view is None else view(storage)
        size = storage.itemsize
        self._as_parameter_ = describe(
            dtype,
            self.bits.shape,
            [stride // size for stride in self.bits.strides],
            (self.bits.ctypes.data - storage.ctypes.data) // size,
            storage.shape,
            None if unbound else storage.ctypes.data,
            layout,
        )

    def tolist(self):
        return inputs.values_of(self.bits, self.dtype).tolist()


def tensor(numbers, dtype, **options):
    return Tensor(on_device(inputs.bits_of(numbers, dtype)), dtype, **options)


def blank(shape, dtype, **options):
    """A tensor whose every byte is 0x5A."""
    size = runtime.aclDataTypeSize(NUMBERS[dtype])
    return Tensor(on_device(np.full(shape, int("5A" * size, 16), f"u{size}")), dtype, **options)


def scalar(number, dtype):
    value = inputs.bits_of(number, dtype) if dtype in TYPES else np.array(number, dtype)
    return c_void_p(base.aclCreateScalar(c_void_p(value.ctypes.data), NUMBERS[dtype]))


class Executor:
    """The outcome of an entry's first phase."""

    def __init__(self, entry, *arguments):
        self.second_phase = api[entry]
        self._as_parameter_, self._size = c_void_p(), c_uint64(2**64 - 1)
        self.plan(entry, arguments)

    def plan(self, entry, arguments):
        typed = {bool: c_bool, int: c_int64}
        converted = [typed.get(type(each), lambda same: same)(each) for each in arguments]
        results = byref(self._size), byref(self._as_parameter_)
        check(api[f"{entry}GetWorkspaceSize"](*converted, *results))

    @property
    def workspace_size(self):
        return self._size.value

    def run(self):
        workspace = on_device(np.zeros(self.workspace_size, np.uint8))
        address = workspace.ctypes.data if self.workspace_size else None
        check(self.second_phase(c_void_p(address), self._size, self, None))

    def bind(self, index, tensor, storage):
        check(base.aclSetTensorAddr(self, c_size_t(index), tensor, c_void_p(storage.ctypes.data)))


class FrameworkExecutor(Executor):
    """As MindSpore and torch_npu get one: from CANN's cache, by a key of their own, if they can.

    The key is a hash, or bytes in torch_npu's newer calls. `cached` says that the first phase was
    left out.
    """

    def __init__(self, key, entry, *arguments):
        self.key = key
        super().__init__(entry, *arguments)

    def plan(self, entry, arguments):
        base.CanUsePTACache(entry.encode())
        base.InitPTACacheThreadLocal()
        for each in arguments:
            if isinstance(each, Tensor):
                base.AddTensorAddrToCachedList(c_void_p(each.storage.ctypes.data))
        if isinstance(self.key, bytes):
            base.SetPTACacheHashKey(self.key, c_size_t(len(self.key)))
            found = base.PTAFindExecCache(self.key, c_size_t(len(self.key)), byref(self._size))
        else:
            base.SetPTAHashKey(c_uint64(self.key))
            found = base.PTAGetExecCache(c_uint64(self.key), byref(self._size))
        self._as_parameter_, self.cached = c_void_p(found), found is not None
        try:
            if not self.cached:
                base.InitHugeMemThreadLocal(None, False)
                super().plan(entry, arguments)
        finally:
            base.UnInitHugeMemThreadLocal(None, False)
            base.UnInitPTACacheThreadLocal()

    def run(self):
        super().run()
        base.ReleaseHugeMem(None, False)


def call(entry, *arguments):
    Executor(entry, *arguments).run()


def _overlapping_windows(storage):
    return np.lib.stride_tricks.as_strided(storage, (5, 3), (storage.itemsize,) * 2)


#: Views of a 6 x 8 storage, by whether they can be written and whether they need a copy.
DENSE_VIEWS = {
    "whole": lambda storage: storage,
    "rows": lambda storage: storage[1:4],
    "odd offset": lambda storage: storage[2, 3:],
    "one element": lambda storage: storage[3, 5, ...],
}
STRIDED_VIEWS = {
    "transposed": lambda storage: storage.T,
    "column": lambda storage: storage[:, 3],
    "block": lambda storage: storage[1:5, 2:7],
    "stepped": lambda storage: storage[::2, 1::3],
    "one row, backwards": lambda storage: storage[2:1:-1, ::2],
}
READ_ONLY_VIEWS = {
    "broadcast": lambda storage: np.broadcast_to(storage[1], (3, 8)),
    "windows": _overlapping_windows,
}
WRITABLE_VIEWS = DENSE_VIEWS | STRIDED_VIEWS
VIEWS = WRITABLE_VIEWS | READ_ONLY_VIEWS


def random_storage(dtype, seed=0):
    return on_device(inputs.draws(dtype, seed, 48).reshape(6, 8))
