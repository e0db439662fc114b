"""aclnnCastV3 and its kin: values, strides and statuses."""

from ctypes import byref, c_int64, c_uint64, c_void_p

import numpy as np
import pytest

from ms_cast_v3._core.entries import cast_entry
from tests.route.on_chip import acl
from tests.route.on_chip.acl import NUMBERS, AclnnError, Tensor, blank, on_device, tensor
from tests.support import inputs, reference
from tests.support.spec import ALL_PAIRS, FLOAT8_PAIRS, FLOAT8S, ROUND_MODES, accepted_round_modes


def _cast(x, y):
    acl.call("aclnnCastV3", x, NUMBERS[y.dtype], y)


def _assert_cast(x, y, *options):
    expected = reference.cast(x.bits, x.dtype, y.dtype, *options)
    reference.assert_same_bits(y.bits, expected, y.dtype, x.bits)


@pytest.mark.parametrize(("src", "dst"), ALL_PAIRS)
def test_a_dense_cast_is_one_exact_launch(src, dst, launches):
    x, y = Tensor(acl.random_storage(src), src), blank((6, 8), dst)
    _cast(x, y)
    _assert_cast(x, y)
    assert launches() == ["ScaledCast" if src in FLOAT8S else "CastV3"]


@pytest.mark.parametrize(("src", "dst"), FLOAT8_PAIRS)
@pytest.mark.parametrize("saturate", [False, True])
def test_every_fp8_code_from_either_kind_of_tensor(src, dst, saturate):
    codes = on_device(np.arange(256, dtype=np.uint8).reshape(16, 16))
    expected = reference.cast(codes.T, src, dst, None, saturate)
    for option, held_as in [(None, src), ("floor", src), (src, src), (src, "uint8")]:
        y = blank((16, 16), dst)
        acl.call(cast_entry(option, saturate), Tensor(codes, held_as, np.transpose), y)
        reference.assert_same_bits(y.bits, expected, dst, codes.T)


def test_only_uint8_is_read_as_fp8():
    with pytest.raises(
        AclnnError, match=r"161002: .*x is int8, but only uint8 can be read as float8_e5m2"
    ):
        acl.Executor("aclnnCastV3_float8_e5m2", blank(2, "int8"), blank(2, "float32"))


@pytest.mark.parametrize("src", ["bool", "int16", "int32", "int64", "bfloat16", "float64"])
def test_the_float64_entry_widens_any_type_on_the_ai_core(src, launches):
    x, y = Tensor(acl.random_storage(src), src), blank((6, 8), "float64")
    acl.call("aclnnCastV3_float64", x, y)
    _assert_cast(x, y)
    assert set(launches()) == {"CastV3"}


@pytest.mark.parametrize(
    ("src", "dst"), [("float32", "float16"), ("float32", "int8"), ("float64", "float32")]
)
def test_both_ways_of_passing_options(src, dst):
    edges = inputs.edges(src)
    x = Tensor(on_device(edges[:: len(edges) // 300 + 1]), src)
    for mode, saturate in inputs.option_sets(src, dst):
        by_argument, by_name = blank(x.bits.shape, dst), blank(x.bits.shape, dst)
        number = ROUND_MODES[mode] if mode else -1
        acl.call("aclnnCastV3WithOptions", x, NUMBERS[dst], number, saturate, by_argument)
        acl.call(cast_entry(mode, saturate), x, by_name)
        _assert_cast(x, by_argument, mode, saturate)
        _assert_cast(x, by_name, mode, saturate)


@pytest.mark.parametrize("view", acl.VIEWS)
@pytest.mark.parametrize("src", ["bool", "bfloat16", "float16", "float32", "int64"])
def test_an_input_is_read_by_its_strides_and_offset(src, view, launches):
    x = Tensor(acl.random_storage(src), src, acl.VIEWS[view])
    y = blank(x.bits.shape, "float32")
    _cast(x, y)
    _assert_cast(x, y)
    assert launches() == ["built-in Contiguous"] * (view not in acl.DENSE_VIEWS) + ["CastV3"]


@pytest.mark.parametrize("view", acl.WRITABLE_VIEWS)
@pytest.mark.parametrize("dst", ["uint8", "bfloat16", "float32", "int64"])
def test_an_output_view_is_filled_and_nothing_around_it(dst, view):
    y = blank((6, 8), dst, view=acl.VIEWS[view])
    x = Tensor(acl.random_storage("int32"), "int32", acl.VIEWS[view])
    expected = y.storage.copy()
    acl.VIEWS[view](expected)[...] = reference.cast(x.bits, "int32", dst)
    _cast(x, y)
    reference.assert_same_bits(y.storage, expected, dst)


@pytest.mark.parametrize("view", acl.READ_ONLY_VIEWS)
def test_an_output_that_overlaps_itself_is_refused(view):
    y = blank((6, 8), "float32", view=acl.VIEWS[view])
    with pytest.raises(AclnnError, match=r"161002: .*y is written"):
        _cast(blank(y.bits.shape, "int8"), y)


@pytest.mark.parametrize("shape", [(), (2, 1, 2, 1, 2, 1, 2, 3)], ids=str)
def test_the_lowest_and_highest_rank(shape):
    x, y = tensor(np.full(shape, -2.5), "bfloat16"), blank(shape, "int32")
    _cast(x, y)
    assert y.tolist() == np.full(shape, -2).tolist()


def test_a_plain_layout_under_another_name_is_taken():
    x = tensor(np.ones((1, 2, 1, 2)), "int8", layout=acl.NCHW)
    y = blank((1, 2, 1, 2), "float16", layout=acl.NCHW)
    _cast(x, y)
    _assert_cast(x, y)


@pytest.mark.parametrize("shape", [(0,), (3, 0, 2)], ids=str)
def test_an_empty_tensor_succeeds_without_work(shape, launches):
    executor = acl.Executor("aclnnCastV3", blank(shape, "bfloat16"), 0, blank(shape, "float32"))
    executor.run()
    assert (executor.workspace_size, launches()) == (0, [])


def test_an_empty_tensor_is_still_checked():
    with pytest.raises(AclnnError, match=r"161002: .*dstType"):
        acl.Executor("aclnnCastV3", blank((0,), "int8"), 1, blank((0,), "float32"))


@pytest.mark.parametrize("position", range(4))
def test_null_gives_161001(position):
    pointers = [blank(2, "int8"), blank(2, "float32"), byref(c_uint64()), byref(c_void_p())]
    pointers[position] = None
    x, y, *results = pointers
    assert acl.api.aclnnCastV3GetWorkspaceSize(x, c_int64(0), y, *results) == acl.NULL_POINTER
    assert b"null" in acl.runtime.aclGetRecentErrMsg()
    assert acl.api.aclnnCastV3_floorGetWorkspaceSize(*pointers) == acl.NULL_POINTER


@pytest.mark.parametrize(
    ("x", "dst_type", "y", "message"),
    [
        ((2, "complex64"), 0, (2, "float32"), "x has the unsupported type 16"),
        ((2, "float32"), 7, (2, "uint16"), "y has the unsupported type 7"),
        ((2, "int32"), 11, (2, "float64"), "int32 to float64 is not supported"),
        ((2, "float32"), 35, (2, "float8_e5m2"), "float32 to float8_e5m2 is not supported"),
        ((2, "float8_e4m3fn"), 3, (2, "int32"), "float8_e4m3fn to int32 is not supported"),
        ((2, "float32"), 3, (2, "float16"), r"dstType is int32 \(3\), but y is float16 \(1\)"),
        ((2, "float32"), 2**32 + 1, (2, "float16"), "dstType is type 4294967297"),
        (((2, 3), "float32"), 1, ((3, 2), "float16"), r"y has shape \[3, 2\], but x has \[2, 3\]"),
        (((), "float32"), 1, (1, "float16"), r"y has shape \[1\], but x has \[\]"),
        (((1,) * 9, "float32"), 1, ((1,) * 9, "float16"), "x has rank 9; the limit is 8"),
    ],
)
def test_a_bad_argument_gives_161002_and_a_reason(x, dst_type, y, message):
    with pytest.raises(AclnnError, match=f"161002: .*{message}"):
        acl.Executor("aclnnCastV3", blank(*x), dst_type, blank(*y))


@pytest.mark.parametrize(
    ("shape", "strides", "offset", "layout", "message"),
    [
        ((4,), (1,), 0, acl.FRACTAL_NZ, "format 29; only ND"),
        ((-1, -4), (4, 1), 0, acl.ND, "impossible shape"),
        ((2**40, 2**40), (2**40, 1), 0, acl.ND, "impossible shape"),
        ((4,), (2,), 2, acl.ND, "outside its storage"),
        ((4,), (2,), -1, acl.ND, "outside its storage"),
        ((4,), (-1,), 5, acl.ND, "negative stride"),
        ((5,), (2**62,), 0, acl.ND, "outside its storage"),
    ],
)
def test_a_malformed_tensor_is_refused(shape, strides, offset, layout, message):
    malformed = acl.describe("int8", shape, strides, offset, (8,), None, layout)
    for x, y in [(malformed, blank(4, "int8")), (blank(4, "int8"), malformed)]:
        with pytest.raises(AclnnError, match=f"161002: .*{message}"):
            acl.Executor("aclnnCastV3", x, NUMBERS["int8"], y)


def test_a_mode_that_the_pair_does_not_take_is_refused_with_those_it_does():
    for src, dst in ALL_PAIRS:
        taken = {ROUND_MODES[mode]: mode for mode in accepted_round_modes(src, dst)}
        listed = ", ".join(f"{mode} ({number})" for number, mode in taken.items())
        x, y = blank(1, src), blank(1, dst)
        for number in {-2, *range(8), 2**32} - set(taken):
            with pytest.raises(AclnnError, match=f"161002: .*roundMode {number}") as refusal:
                acl.Executor("aclnnCastV3WithOptions", x, NUMBERS[dst], number, False, y)
            assert f"default (-1), {listed}." in str(refusal.value)
