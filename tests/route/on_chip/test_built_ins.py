"""The stand-ins for CANN's own operators refuse and round as the chip's do."""

import ctypes

import numpy as np
import pytest

from tests.route.on_chip import acl

KEEP_TYPE, ALLOW_LOWER_PRECISION, USE_FLOAT16, USE_HF32 = range(4)
IS_310P = acl.SOC == "ascend310p"


@pytest.fixture(autouse=True)
def _built_in_library(monkeypatch):
    monkeypatch.setattr(acl, "api", ctypes.CDLL("libopapi.so"))


def product(left, right, math, dtype="float32"):
    out = acl.blank((len(left), 1), dtype)
    acl.call("aclnnMatmul", acl.tensor(left, dtype), acl.tensor(right, dtype), out, math)
    return np.ravel(out.tolist()).tolist()


@pytest.mark.parametrize("math", [KEEP_TYPE, USE_HF32])
def test_a_310p_refuses_to_multiply_in_float32(math):
    if IS_310P:
        with pytest.raises(acl.AclnnError, match=rf"{acl.INVALID}: .*no float32 product"):
            product([[1e5]], [[2]], math)
    else:
        assert product([[1e5]], [[2]], math) == [2e5]
    assert product([[3]], [[2]], math, "float16") == [6]


def test_float32_operands_are_narrowed_where_the_caller_allows_it():
    x, weight = [[1e5, 0], [1 + 2**-12, 0], [2**-20, 0]], [[2], [0]]
    narrowed = [2 * 65504, 2, 0] if IS_310P else [np.inf, 2, 2**-19]
    assert product(x, weight, USE_FLOAT16) == narrowed
    assert product(x, weight, ALLOW_LOWER_PRECISION)[0] == (2 * 65504 if IS_310P else 2e5)


@pytest.mark.parametrize(
    ("entry", "dtype", "taken"),
    [
        ("aclnnAbs", "bfloat16", not IS_310P),
        ("aclnnGelu", "float16", True),
        ("aclnnGelu", "float64", False),
        ("aclnnRelu", "int16", False),
        ("aclnnTrunc", "float64", False),
    ],
)
def test_an_operator_takes_only_the_types_that_cann_lists(entry, dtype, taken):
    x, y = acl.tensor([20], dtype), acl.blank(1, dtype)
    if taken:
        acl.call(entry, x, y)
        assert y.tolist() == [20]
    else:
        with pytest.raises(acl.AclnnError, match=rf"{acl.INVALID}: .*not supported on this chip"):
            acl.call(entry, x, y)


def test_an_index_out_of_range_is_a_violation(violations):
    table, out = acl.tensor([1, 2], "float32"), acl.blank(1, "float32")
    with pytest.raises(acl.AclnnError):
        acl.call("aclnnGather", table, 0, acl.tensor([2], "int32"), out)
    assert violations() == ["built-in Gather: an index is out of range"]


def test_float32_arithmetic_saturates_on_a_310p_but_a_test_of_the_bits_does_not():
    x, y = acl.tensor([3e38, np.inf, np.nan], "float32"), acl.blank(3, "float32")
    acl.call("aclnnMul", x, acl.tensor([2], "float32"), y)
    largest = np.finfo(np.float32).max
    expected = [largest, largest, 0] if IS_310P else [np.inf, np.inf, np.nan]
    np.testing.assert_array_equal(y.tolist(), expected)
    finite = acl.blank(3, "bool")
    acl.call("aclnnIsFinite", x, finite)
    assert finite.tolist() == [True, False, False]


def test_the_slope_of_gelu_is_1_or_0_far_from_zero():
    x, slope = acl.tensor([10, 300, 1000, 1e9, -1000], "float32"), acl.blank(5, "float32")
    acl.call("aclnnGeluBackward", acl.tensor([1] * 5, "float32"), x, slope)
    np.testing.assert_allclose(slope.tolist(), [1, 1, 1, 1, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("entry", "lacking"), [("aclnnFlashAttentionScoreGrad", IS_310P), ("aclnnInverse", False)]
)
def test_a_missing_operator_says_whether_cann_or_only_the_simulator_lacks_it(entry, lacking):
    reason = "CANN lacks this operator on a 310P" if lacking else "no stand-in for this operator"
    with pytest.raises(acl.AclnnError, match=reason):
        acl.call(entry)
