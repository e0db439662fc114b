"""An executor's life: its workspace, its single use, and reuse with new addresses."""

from ctypes import c_uint64, c_void_p

import numpy as np
import pytest

from tests.route.on_chip import acl
from tests.route.on_chip.acl import AclnnError, Tensor, blank, on_device, tensor
from tests.support import reference


def _cast_with_workspace():
    x = blank((6, 8), "bfloat16", view=np.transpose)
    return acl.Executor("aclnnCastV3", x, 0, blank((8, 6), "float32"))


def test_the_second_phase_checks_for_null():
    assert acl.api.aclnnCastV3(None, c_uint64(0), None, None) == acl.NULL_POINTER
    executor = _cast_with_workspace()
    size = c_uint64(executor.workspace_size)
    assert executor.second_phase(None, size, executor, None) == acl.NULL_POINTER


def test_even_a_dense_call_asks_for_workspace():
    executor = acl.Executor("aclnnCastV3", blank(2, "int8"), 0, blank(2, "float32"))
    assert executor.workspace_size == 512


def test_too_small_a_workspace_is_a_violation(violations):
    executor = _cast_with_workspace()
    size = executor.workspace_size - 1
    workspace = c_void_p(on_device(np.zeros(size, np.uint8)).ctypes.data)
    assert executor.second_phase(workspace, c_uint64(size), executor, None) != 0
    assert violations() == ["the workspace is too small"]


def test_a_second_run_is_a_violation(violations):
    executor = _cast_with_workspace()
    executor.run()
    with pytest.raises(AclnnError):
        executor.run()
    assert violations() == ["an executor ran after its release"]


@pytest.mark.parametrize(
    ("storage_shape", "on_host", "violation"),
    [((3,), False, "reaches outside its storage"), ((4,), True, "is not in device memory")],
)
def test_memory_that_a_kernel_may_not_touch_is_a_violation(
    storage_shape, on_host, violation, violations
):
    memory = np.zeros(4, np.uint32) if on_host else on_device(np.zeros(4, np.uint32))
    y = acl.describe("float32", (4,), (1,), 0, storage_shape, memory.ctypes.data)
    with pytest.raises(AclnnError):
        acl.call("aclnnCastV3", tensor([1, 2, 3, 4], "int8"), 0, y)
    assert violations() == [f"CastV3: a tensor {violation}"]
    assert not memory.any()


@pytest.mark.parametrize("view", ["whole", "odd offset", "block"])
def test_an_executor_planned_without_addresses_follows_each_rebinding(view):
    """As graph mode does, with every kind of step: gather, promote, divide, narrow, scatter."""
    pick = acl.VIEWS[view]
    types = ["bfloat16", "float16", "bfloat16"]
    tensors = [blank((6, 8), dtype, view=pick, unbound=True) for dtype in types]
    executor = acl.Executor("aclnnModV3Tensor", *tensors)
    acl.check(acl.base.aclSetAclOpExecutorRepeatable(executor))
    for seed in (0, 3):
        storages = [acl.random_storage(dtype, seed + i) for i, dtype in enumerate(types)]
        for index, storage in enumerate(storages):
            executor.bind(index, tensors[index], storage)
        executor.run()
        x, other = (reference.cast(pick(storages[i]), types[i], "float32") for i in (0, 1))
        expected = reference.cast(reference.fmod(x, other, "float32"), "float32", "bfloat16")
        reference.assert_same_bits(pick(storages[2]), expected, "bfloat16")
    acl.check(acl.base.aclDestroyAclOpExecutor(executor))


def test_a_repeated_executor_keeps_its_scalar():
    x, divisor = tensor([0, 0], "int16", unbound=True), acl.scalar(7, "int64")
    executor = acl.Executor("aclnnInplaceModV3Scalar", x, divisor)
    acl.check(acl.base.aclSetAclOpExecutorRepeatable(executor))
    acl.check(acl.base.aclDestroyScalar(divisor))
    for numbers, expected in [([8, -9], [1, -2]), ([20, 21], [6, 0])]:
        current = Tensor(on_device(np.array(numbers, np.int16).view(np.uint16)), "int16")
        executor.bind(0, x, current.storage)
        executor.run()
        assert current.tolist() == expected


def _counting(length, **options):
    return tensor(np.arange(length), "int8", **options)


#: For each entry, its arguments before the output.
ENTRIES = {
    "aclnnCastV3": lambda x: (x, acl.NUMBERS["float32"]),
    "aclnnCastV3_default": lambda x: (x,),
    "aclnnScaledCast": lambda x: (x, tensor(1, "float32"), -1, 1, 1, acl.NUMBERS["float32"], False),
    "aclnnModV3Tensor": lambda x: (x, tensor(99, "int8")),
    "aclnnModV3Scalar": lambda x: (x, acl.scalar(99, "int64")),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_caller_s_wrong_cache_key_does_not_replay_another_call(entry):
    """MindSpore's graphs pass an uninitialised one, which tends to be the same each time."""
    for length in (4, 6, 12, 4):
        y = blank(length, "float32")
        acl.FrameworkExecutor(0xBAD, entry, *ENTRIES[entry](_counting(length)), y).run()
        assert y.tolist() == list(range(length))


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_call_without_addresses_can_be_repeated_though_it_has_run_before(entry):
    acl.call(entry, *ENTRIES[entry](_counting(5)), blank(5, "float32"))
    x, y = _counting(5, unbound=True), blank(5, "float32", unbound=True)
    executor = acl.Executor(entry, *ENTRIES[entry](x), y)
    acl.check(acl.base.aclSetAclOpExecutorRepeatable(executor))
    executor.bind(0, x, x.storage)
    executor.bind(1, y, y.storage)
    executor.run()
    assert y.tolist() == [0, 1, 2, 3, 4]
    acl.check(acl.base.aclDestroyAclOpExecutor(executor))


def test_a_call_with_addresses_that_has_run_before_is_replayed_and_cannot_be_repeated():
    acl.call("aclnnCastV3_default", tensor([1, 2], "int8"), blank(2, "int16"))
    y = blank(2, "int16")
    executor = acl.Executor("aclnnCastV3_default", tensor([3, 4], "int8"), y)
    assert acl.base.aclSetAclOpExecutorRepeatable(executor) == acl.INNER
    executor.run()
    assert y.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("x_view", "y_view", "status"),
    [
        ("transposed", "transposed", 0),
        ("column", "column", 0),
        ("stepped", "stepped", acl.INNER),
        ("broadcast", "rows", acl.INNER),
    ],
)
def test_a_copy_on_the_ai_cpu_cannot_be_repeated(x_view, y_view, status):
    x = blank((6, 8), "bfloat16", view=acl.VIEWS[x_view], unbound=True)
    y = blank((6, 8), "float32", view=acl.VIEWS[y_view], unbound=True)
    executor = acl.Executor("aclnnCastV3_default", x, y)
    assert acl.base.aclSetAclOpExecutorRepeatable(executor) == status
    acl.check(acl.base.aclDestroyAclOpExecutor(executor))
