"""aclnnCast and aclnnInplaceCopy on a 310P, from a package that has CANN's cast names.

tests/route/test_cann_cast_names.py runs these. The programs in them never name our operators.
"""

from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_uint64, c_void_p

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3._mindspore.tensors import to_tensor
from tests.route.on_chip import acl
from tests.route.on_chip.acl import NUMBERS, AclnnError, Tensor, blank, on_device, tensor
from tests.support import inputs, reference
from tests.support.modes import MODES, run
from tests.support.spec import ALL_PAIRS, FLOAT8S
from tests.support.tensors import assert_tensor, tensor_of, values

# MindSpore's spellings. `like` has the type to convert to.


def astype(x, like):
    return x.astype(like.dtype)


def to(x, like):
    return x.to(like.dtype)


def named_method(x, like):
    if like.dtype == ms.float32:
        return x.float()
    return x.half() if like.dtype == ms.float16 else x.bfloat16()


def ops_cast(x, like):
    return ms.ops.cast(x, like.dtype)


def type_as(x, like):
    return x.type_as(like)


def copy_(x, like):
    like.copy_(x)
    return like


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("spelling", [astype, to, named_method, ops_cast, type_as, copy_])
def test_each_spelling_of_a_cast(spelling, mode, launches):
    """Twice, so that the second call finds the first one's executor."""
    for src, dst in [("bfloat16", "float32"), ("bfloat16", "float16"), ("float32", "bfloat16")]:
        for seed in (0, 1):
            bits = inputs.draws(src, seed, 70)
            result = run(mode, spelling, to_tensor(bits, src), tensor_of(np.zeros(70), dst))
            assert_tensor(result, reference.cast(bits, src, dst), dst, bits)
    assert launches() == ["CastV3"] * 6


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("spelling", [astype, copy_])
def test_a_cast_without_bfloat16_is_still_cann_s(spelling, mode, launches):
    for number in (1.5, 1e9):
        result = run(mode, spelling, tensor_of([number], "float32"), tensor_of([0], "float16"))
        assert values(result) == [min(number, 65504)]  # CastV3 would give infinity.
    assert launches() == ["built-in Cast" if spelling is astype else "built-in InplaceCopy"] * 2


@pytest.mark.parametrize("mode", MODES)
def test_to_float(mode, launches):
    layer = ms.nn.ReLU().to_float(ms.float16)

    def apply(x):
        return layer(x)

    result = run(mode, apply, tensor_of([-2, 1.5], "bfloat16"))
    assert (result.dtype, values(result)) == (ms.float16, [0, 1.5])
    assert launches() == ["CastV3", "built-in Relu"]


@pytest.mark.parametrize("mode", MODES)
def test_arithmetic_for_which_mindspore_casts_first(mode):
    def sum_and_difference(x, y):
        return x + y, y - x

    x, y = tensor_of([1.5, 2**20], "bfloat16"), tensor_of([0.25, 1], "float32")
    results = [values(each) for each in run(mode, sum_and_difference, x, y)]
    assert results == [[1.75, 2**20 + 1], [-1.25, 1 - 2**20]]


def test_arithmetic_that_hands_bfloat16_to_cann_is_still_refused():
    x, y = tensor_of([1.5], "bfloat16"), tensor_of([2], "float32")
    for operation in (lambda: x + x, lambda: x * y, lambda: x / y, lambda: x < y):
        with pytest.raises(RuntimeError, match="bfloat16 is not supported"):
            values(operation())


def test_assigning_a_row_to_several():
    """In a graph this is CANN's TensorScatterUpdate, and no copy."""

    def assign(table, row):
        table[1:] = row
        return table

    result = run(
        "pynative", assign, tensor_of(np.zeros((3, 2)), "float32"), tensor_of([1, 2], "bfloat16")
    )
    assert values(result) == [[0, 0], [1, 2], [1, 2]]


# The C interface.

#: Each entry's arguments for converting x into y.
FORMS = {
    "aclnnCast": lambda x, y: (x, NUMBERS[y.dtype], y),
    "aclnnInplaceCopy": lambda x, y: (y, x),
}
#: A source type, and whether its cast to float32 comes to us.
BRANCHES = [("bfloat16", True), ("float16", False)]


@pytest.mark.parametrize("entry", FORMS)
def test_every_pair_with_bfloat16_is_ours(entry, launches):
    pairs = [pair for pair in ALL_PAIRS if "bfloat16" in pair]
    for src, dst in pairs:
        x, y = Tensor(acl.random_storage(src), src), blank((6, 8), dst)
        acl.call(entry, *FORMS[entry](x, y))
        reference.assert_same_bits(y.bits, reference.cast(x.bits, src, dst), dst, x.bits)
    assert launches() == ["ScaledCast" if src in FLOAT8S else "CastV3" for src, _ in pairs]


@pytest.mark.parametrize("entry", FORMS)
@pytest.mark.parametrize(
    "x", [{"dtype": "uint16"}, {"dtype": "float32", "layout": acl.FRACTAL_NZ}], ids=str
)
def test_what_cast_v3_lacks_gets_cann_s_answer(entry, x):
    with pytest.raises(AclnnError, match=r"161002: .*built-in"):
        acl.Executor(entry, *FORMS[entry](blank(2, **x), blank(2, "bfloat16")))


def test_null_and_bad_shapes():
    x, results = blank(2, "bfloat16"), (byref(c_uint64()), byref(c_void_p()))
    for pair in [(x, None), (None, x)]:
        assert acl.api.aclnnInplaceCopyGetWorkspaceSize(*pair, *results) == acl.NULL_POINTER
        assert acl.api.aclnnCastGetWorkspaceSize(pair[0], 0, pair[1], *results) == acl.NULL_POINTER
    acl.runtime.aclGetRecentErrMsg()
    with pytest.raises(AclnnError, match=r"161002: .*\[2\] does not broadcast to \[3\]"):
        acl.Executor("aclnnInplaceCopy", blank(3, "float32"), x)


SOURCES = {
    "element": lambda storage: storage[3, 5, ...],
    "row": lambda storage: storage[2, 1:6],
    "column": lambda storage: storage[1:5, 3:4],
    "whole": lambda storage: storage[2:, 3:],
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("dense", [True, False])
@pytest.mark.parametrize(
    ("src", "dst"),
    [
        ("bfloat16", "float32"),
        ("bfloat16", "bfloat16"),
        ("bool", "bfloat16"),
        ("int64", "bfloat16"),
    ],
)
def test_a_copy_broadcasts_on_the_ai_core(src, dst, dense, source):
    x = Tensor(acl.random_storage(src), src, SOURCES[source], unbound=True)
    view = (lambda storage: storage) if dense else (lambda storage: storage[..., 1:6])
    y = blank((2, 4, 5 if dense else 8), dst, view=view, unbound=True)
    expected = y.storage.copy()
    view(expected)[...] = reference.cast(x.bits, src, dst)
    executor = acl.Executor("aclnnInplaceCopy", y, x)
    acl.check(acl.base.aclSetAclOpExecutorRepeatable(executor))
    executor.bind(0, y, y.storage)
    executor.bind(1, x, x.storage)
    executor.run()
    reference.assert_same_bits(y.storage, expected, dst)


def test_a_copy_within_one_tensor_keeps_every_bit():
    storage = on_device(np.arange(1 << 16, dtype=np.uint16))
    later, earlier = (
        Tensor(storage, "bfloat16", part) for part in (lambda a: a[9:], lambda a: a[:-9])
    )
    acl.call("aclnnInplaceCopy", later, earlier)
    assert np.array_equal(storage[9:], np.arange((1 << 16) - 9))


@pytest.mark.parametrize("entry", FORMS)
@pytest.mark.parametrize(("src", "ours"), BRANCHES)
def test_a_repeated_executor_follows_its_addresses(entry, src, ours, launches):
    x, y = blank(2, src, unbound=True), blank(2, "float32", unbound=True)
    executor = acl.Executor(entry, *FORMS[entry](x, y))
    acl.check(acl.base.aclSetAclOpExecutorRepeatable(executor))
    for numbers in ([1, 2], [3, 4]):
        out = blank(2, "float32")
        executor.bind(0, x, tensor(numbers, src).storage)
        executor.bind(1, y, out.storage)
        executor.run()
        assert out.tolist() == numbers
    acl.check(acl.base.aclDestroyAclOpExecutor(executor))
    assert [launch == "CastV3" for launch in launches()] == [ours] * 2


@pytest.mark.parametrize("entry", FORMS)
@pytest.mark.parametrize("keyed_by", [hash, str.encode], ids=["hash", "bytes"])
def test_torch_npu_s_calling_pattern(entry, keyed_by, launches):
    """It asks the cache first, and runs the second phase on its queue's thread, which frees the
    aclTensors. Their storage has one axis, and rank 4 is labelled NCHW."""
    cached = []
    with ThreadPoolExecutor(1) as queue:
        for start in (0, 10, 20):
            for src, _ in BRANCHES:
                numbers = np.arange(start, start + 6)
                options = {"view": lambda flat: flat.reshape(1, 2, 1, 3), "layout": acl.NCHW}
                x, y = tensor(numbers, src, **options), blank(6, "float32", **options)
                executor = acl.FrameworkExecutor(keyed_by(entry + src), entry, *FORMS[entry](x, y))
                queue.submit(executor.run).result()
                for each in (x, y):
                    acl.check(acl.base.aclDestroyTensor(each))
                assert np.ravel(y.tolist()).tolist() == numbers.tolist()
                cached.append(executor.cached)
    assert [launch == "CastV3" for launch in launches()] == [True, False] * 3
    # What passes through keeps the framework's key, so its first phase is called only once.
    assert cached == [False, False, False, True, False, True]
