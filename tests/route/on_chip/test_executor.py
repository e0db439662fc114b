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


def test_the_second_phase_checks_its_arguments():
    assert acl.api.aclnnCastV3(None, c_uint64(0), None, None) == acl.NULL_POINTER
    executor = _cast_with_workspace()
    size = executor.workspace_size
    assert executor.second_phase(None, c_uint64(size), executor, None) == acl.NULL_POINTER
    executor = _cast_with_workspace()
    workspace = c_void_p(on_device(np.zeros(size, np.uint8)).ctypes.data)
    assert executor.second_phase(workspace, c_uint64(size - 1), executor, None) == acl.INVALID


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
