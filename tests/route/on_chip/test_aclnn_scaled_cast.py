"""aclnnScaledCast and its entries for MindSpore: values, scales, strides and statuses."""

from ctypes import byref, c_int64, c_uint64, c_void_p

import numpy as np
import pytest

from ms_cast_v3._core.entries import scaled_cast_entry
from tests.route.on_chip import acl
from tests.route.on_chip.acl import NUMBERS, AclnnError, Tensor, blank, on_device, tensor
from tests.support import inputs, reference
from tests.support.spec import FLOAT8S, SCALED_PAIRS


def _random(shape, dtype, seed=0):
    return Tensor(on_device(inputs.draws(dtype, seed, int(np.prod(shape))).reshape(shape)), dtype)


def _scales(shape, dtype="float32"):
    """All different, so that one in the wrong place shows."""
    return tensor(np.arange(1, np.prod(shape) + 1).reshape(shape) / 8, dtype)


def _plan(x, scale, y, block=(1, 1), src_type=-1, saturate=False):
    return acl.Executor(
        "aclnnScaledCast", x, scale, src_type, *block, NUMBERS[y.dtype], saturate, y
    )


def _assert_scaled(x, scale, y, block=None, saturate=False):
    factors = reference.cast(scale.bits, scale.dtype, "float32")
    expected = reference.scaled_cast(x.bits, x.dtype, factors, y.dtype, block, saturate)
    reference.assert_same_bits(y.bits, expected, y.dtype, x.bits)


@pytest.mark.parametrize(("src", "dst"), SCALED_PAIRS)
@pytest.mark.parametrize("saturate", [False, True])
def test_a_dense_call_is_one_exact_launch_by_either_entry(src, dst, saturate, launches):
    scale = Tensor(on_device(inputs.edge_scales()[:, None]), "float32")
    x = _random((scale.bits.size, 19), src)
    forms = [(x, None), *[(Tensor(x.storage, "uint8"), src), (x, src)] * (src in FLOAT8S)]
    for given, src_type in forms:
        by_argument, by_name = blank(x.bits.shape, dst), blank(x.bits.shape, dst)
        _plan(given, scale, by_argument, (1, 1), NUMBERS.get(src_type, -1), saturate).run()
        block = blank((0, 1, 1), "uint8")
        acl.call(scaled_cast_entry(src_type, saturate), given, scale, block, by_name)
        _assert_scaled(x, scale, by_argument, None, saturate)
        _assert_scaled(x, scale, by_name, None, saturate)
    assert launches() == ["ScaledCast"] * 2 * len(forms)


@pytest.mark.parametrize(
    ("shape", "scale_shape", "block"),
    [
        ((), (), (1, 1)),
        ((2, 3, 5), (), (1, 1)),
        ((2, 3, 5), (5,), (1, 1)),
        ((2, 3, 5), (2, 1, 1), (1, 1)),
        ((2, 3, 5), (2, 3, 5), (1, 1)),
        ((7, 10), (3, 3), (3, 4)),
        ((7, 10), (7, 3), (1, 4)),
        ((7, 10), (1, 1), (2**63 - 1, 2**40)),
        ((2, 7, 10), (4, 2), (2, 5)),
        ((3, 2, 7, 10), (3, 1, 4, 2), (2, 5)),
    ],
    ids=str,
)
def test_a_scale_is_never_expanded(shape, scale_shape, block, launches):
    x, scale, y = _random(shape, "float8_e4m3fn"), _scales(scale_shape), blank(shape, "float32")
    _plan(x, scale, y, block).run()
    _assert_scaled(x, scale, y, None if block == (1, 1) else tuple(min(side, 99) for side in block))
    assert launches() == ["ScaledCast"]


def test_blocks_of_another_shape_are_not_replayed():
    x, scale = _random((4, 4), "int8"), _scales((2, 2))
    for block in [(2, 2), (3, 2), (2, 3)]:
        by_argument, by_name = blank((4, 4), "float16"), blank((4, 4), "float16")
        _plan(x, scale, by_argument, block).run()
        acl.call("aclnnScaledCast_default", x, scale, blank((0, *block), "uint8"), by_name)
        _assert_scaled(x, scale, by_argument, block)
        _assert_scaled(x, scale, by_name, block)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_a_scale_of_another_float_type_becomes_float32_first(dtype, launches):
    x, scale, y = _random((6, 8), "bfloat16"), _random((6, 8), dtype, 1), blank((6, 8), "float32")
    _plan(x, scale, y).run()
    _assert_scaled(x, scale, y)
    assert launches() == ["CastV3", "ScaledCast"]


@pytest.mark.parametrize("view", acl.WRITABLE_VIEWS)
def test_every_tensor_may_be_strided(view):
    pick = acl.VIEWS[view]
    x = Tensor(acl.random_storage("float8_e5m2"), "float8_e5m2", pick)
    scale = Tensor(_scales((6, 8)).storage, "float32", pick)
    y = blank((6, 8), "bfloat16", view=pick)
    expected = y.storage.copy()
    pick(expected)[...] = reference.scaled_cast(x.bits, x.dtype, scale.bits, "bfloat16")
    _plan(x, scale, y).run()
    reference.assert_same_bits(y.storage, expected, "bfloat16")


def test_an_empty_tensor_succeeds_without_work(launches):
    executor = _plan(
        blank((0, 5), "int8"), blank((0, 3), "float32"), blank((0, 5), "float16"), (2, 2)
    )
    executor.run()
    assert (executor.workspace_size, launches()) == (0, [])


@pytest.mark.parametrize("position", range(5))
def test_null_gives_161001(position):
    pointers = [*[blank(2, "float32")] * 3, byref(c_uint64()), byref(c_void_p())]
    pointers[position] = None
    x, scale, *rest = pointers
    numbers = map(c_int64, (-1, 1, 1, 0))
    assert (
        acl.api.aclnnScaledCastGetWorkspaceSize(x, scale, *numbers, False, *rest)
        == acl.NULL_POINTER
    )
    by_name = acl.api.aclnnScaledCast_defaultGetWorkspaceSize
    assert by_name(x, scale, blank((0, 1, 1), "uint8"), *rest) == acl.NULL_POINTER


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": "int32"}, "scaled cast from int32 to float16 is not supported"),
        ({"x": "uint8"}, "scaled cast from uint8 to float16 is not supported"),
        ({"y": "int8"}, "scaled cast from int8 to int8 is not supported"),
        ({"scale": "int32"}, "scale is int32"),
        ({"src_type": 36}, "x is int8, but only uint8 can be read as float8_e4m3fn"),
        (
            {"src_type": 1},
            r"srcType is float16 \(1\); it takes -1, float8_e4m3fn \(36\), float8_e5m2",
        ),
        ({"scale_shape": (4,)}, r"scale's shape \[4\] does not broadcast to x's \[4, 6\]"),
        ({"scale_shape": (1, 4, 6)}, "does not broadcast"),
        ({"block": (0, 2)}, "must be positive"),
        ({"block": (2, -2)}, "must be positive"),
        ({"block": (2, 4), "scale_shape": (2, 1)}, r"\[2, 1\] and x \[4, 6\].* blocks of 2 by 4"),
        ({"block": (4, 4), "scale_shape": (2,)}, "must count the blocks"),
        ({"block": (2, 4), "scale_shape": (1, 2, 2)}, "must broadcast"),
        ({"block": (1, 2), "shape": (6,)}, "x's last two"),
    ],
)
def test_a_bad_argument_gives_161002_and_a_reason(changes, message):
    call = {"x": "int8", "scale": "float32", "y": "float16", "shape": (4, 6), "scale_shape": ()}
    call |= {"block": (1, 1), "src_type": -1, **changes}
    x, y = blank(call["shape"], call["x"]), blank(call["shape"], call["y"])
    with pytest.raises(AclnnError, match=f"161002: .*{message}"):
        _plan(x, blank(call["scale_shape"], call["scale"]), y, call["block"], call["src_type"])
