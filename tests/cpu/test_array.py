"""cast_array, as a loader that works in NumPy uses it."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from ms_cast_v3._core.array import cast_array
from tests.cpu.toolchains import ROOT
from tests.support import inputs, reference
from tests.support.spec import ALL_PAIRS, FLOAT8S, bits_type

VALUES = np.float32([[1.5, -2.5, 70000], [0.1, 3, 4]])


def dtype_of(name):
    return np.dtype(getattr(ml_dtypes, name, name))


def test_every_pair_takes_and_gives_real_dtypes():
    for src, dst in ALL_PAIRS:
        x = inputs.edges(src)
        got = cast_array(x.view(dtype_of(src)), dtype_of(dst))
        assert got.dtype == dtype_of(dst)
        assert not np.shares_memory(got, x)
        reference.assert_same_bits(got.view(bits_type(dst)), reference.cast(x, src, dst), dst, x)


@pytest.mark.parametrize("src", FLOAT8S)
def test_float8_as_bytes_agrees_with_ml_dtypes(src):
    codes = np.arange(256, dtype=np.uint8)
    got = cast_array(codes, "fp32", src_type=getattr(ml_dtypes, src))
    np.testing.assert_array_equal(got, codes.view(dtype_of(src)).astype(np.float32))


def test_options():
    assert cast_array(VALUES[0], np.int16, "floor", True).tolist() == [1, -3, 32767]
    assert cast_array(VALUES[0], "half", saturate=True).tolist() == [1.5, -2.5, 65504]


def test_however_the_array_is_stored(tmp_path):
    expected = VALUES.astype(ml_dtypes.bfloat16)
    np.save(tmp_path / "x.npy", VALUES)
    unaligned = np.frombuffer(b"\0" + VALUES.tobytes(), np.float32, offset=1).reshape(2, 3)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    deep = VALUES.reshape(2, *[1] * 20, 3)
    for x in (np.asfortranarray(VALUES), VALUES.astype(">f4"), unaligned, mapped, deep):
        got = cast_array(x, "bf16")
        assert (type(got), got.shape, got.tobytes()) == (np.ndarray, x.shape, expected.tobytes())
    assert cast_array(VALUES[0, 0], "int8")[()] == 1
    assert cast_array(VALUES[:0], "int8").shape == (0, 3)


def test_out_may_be_a_view_or_overlap_the_array():
    whole = np.zeros((2, 6), np.int32)
    for out in (whole[:, :3], np.zeros((2, 3), np.int32)):
        assert cast_array(VALUES, "int32", out=out) is out
        assert out.tolist() == [[1, -2, 70000], [0, 3, 4]]
    assert not whole[:, 3:].any()
    for shift in (0, 1):
        x = np.arange(1000, dtype=np.int32)
        out = cast_array(x[: 1000 - shift], "float32", out=x[shift:].view(np.float32))
        assert out.tolist() == list(range(1000 - shift))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"array": [1.0]}, TypeError, "must be a NumPy array, not list"),
        ({"array": np.ma.masked_array(VALUES)}, TypeError, "masked array"),
        ({"array": np.zeros(2, np.uint16)}, TypeError, "dtype uint16; cast_array takes bool"),
        ({"array": np.zeros(2, ml_dtypes.float8_e4m3fnuz)}, TypeError, "float8_e4m3fnuz"),
        ({"dst_type": ["int8"]}, TypeError, "dst_type must be"),
        ({"dst_type": "e5m2"}, ValueError, "not supported"),
        ({"round_mode": "odd"}, ValueError, "does not apply"),
        ({"saturate": 0}, TypeError, "True or False"),
        ({"src_type": "e5m2"}, TypeError, "uint8"),
        ({"out": np.zeros((2, 3), np.uint8)}, TypeError, "out has dtype uint8"),
        ({"out": np.zeros((3, 2), np.int8)}, ValueError, r"out has shape \(3, 2\)"),
        ({"out": np.broadcast_to(np.int8(0), (2, 3))}, ValueError, "read-only"),
    ],
)
def test_refusals(arguments, error, message):
    cast_array(VALUES, "int8")  # What is remembered of a good call must not excuse a bad one.
    with pytest.raises(error, match=message):
        cast_array(**{"array": VALUES, "dst_type": "int8", **arguments})


def test_mindspore_is_not_imported():
    script = (
        "import sys, numpy; from ms_cast_v3._core.array import cast_array;"
        "print(cast_array(numpy.ones(1), 'bf16').dtype, 'mindspore' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.split() == ["bfloat16", "False"]
