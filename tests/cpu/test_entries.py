"""The entries that MindSpore and Python call in the CPU library, and what each refuses."""

import ctypes
import subprocess

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.paths import CPU_LIBRARY
from tests.support import inputs, reference
from tests.support.spec import FLOAT8S, ROUND_MODES

WORDS = np.arange(6, dtype=np.uint32)


def call_entry(name, *tensors):
    """Call as ops.Custom does, with (array, type name) for each input and the output."""
    arrays, dtypes = zip(*tensors)
    shapes = [np.array(array.shape, np.int64) for array in arrays]
    pointers = ctypes.c_void_p * len(tensors)
    return getattr(cpu.library(), name)(
        len(tensors),
        pointers(*(array.ctypes.data for array in arrays)),
        (ctypes.c_int * len(tensors))(*(array.ndim for array in arrays)),
        pointers(*(shape.ctypes.data for shape in shapes)),
        (ctypes.c_char_p * len(tensors))(*(dtype.encode() for dtype in dtypes)),
        None,
        None,
    )


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("mode", [None, *ROUND_MODES])
def test_each_option_has_its_entry(mode, saturate):
    name = f"CastV3_{mode or 'default'}{'_saturate' * saturate}"
    x = inputs.patterns("float32")
    for dst in ["float16"] if mode == "odd" else ["float16", "int8"]:
        y = np.empty(x.shape, reference.bits_type(dst))
        assert call_entry(name, (x, "float32"), (y, dst)) == 0
        reference.assert_same_bits(y, reference.cast(x, "float32", dst, mode, saturate), dst, x)
    assert hasattr(cpu.library(), f"{name}InferShape")


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("as_bytes", [False, True])
@pytest.mark.parametrize("src", FLOAT8S)
def test_float8_comes_as_its_own_type_or_as_bytes(src, as_bytes, saturate):
    dtype, token = ("uint8", src) if as_bytes else (src.replace("_", ""), "default")
    suffix = token + "_saturate" * saturate
    x, y = inputs.patterns(src).reshape(8, 32), np.empty((8, 32), np.uint16)
    assert call_entry(f"CastV3_{suffix}", (x, dtype), (y, "float16")) == 0
    reference.assert_same_bits(y, reference.cast(x, src, "float16", None, saturate), "float16", x)

    scale, block = np.float32([[1, 3], [500, 7], [9, 0.1]]), np.empty((0, 3, 16), np.uint8)
    tensors = (x, dtype), (scale, "float32"), (block, "uint8"), (y, "float16")
    assert call_entry(f"ScaledCast_{suffix}", *tensors) == 0
    expected = reference.scaled_cast(x, src, scale.view(np.uint32), "float16", (3, 16), saturate)
    reference.assert_same_bits(y, expected, "float16", x)
    assert hasattr(cpu.library(), f"ScaledCast_{suffix}InferShape")


@pytest.mark.parametrize(("src", "dst"), [("int64", "float64"), ("float64", "bfloat16")])
def test_the_float64_entry_casts_with_the_default_options(src, dst):
    x = inputs.patterns(src)
    y = np.empty(x.size, reference.bits_type(dst))
    assert call_entry("CastFloat64", (x, src), (y, dst)) == 0
    reference.assert_same_bits(y, reference.cast(x, src, dst), dst, x)


def test_prepared_calls_take_addresses_of_dense_memory():
    x, other = np.float32([[7, 8], [9, 10]]), np.float32([[2, 3], [5, 4]])
    y = np.empty_like(x)
    cpu.prepared_fmod("float32")(x.ctypes.data, other.ctypes.data, y)
    assert y.tolist() == [[1, 2], [4, 2]]
    cpu.prepared_scaled_cast("float32", "float32")(x.ctypes.data, other.ctypes.data, y)
    assert y.tolist() == [[14, 24], [45, 40]]
    cpu.prepared_cast("float32", "int32")(x.ctypes.data, y)
    assert y.view(np.int32).tolist() == [[7, 8], [9, 10]]
    cpu.prepared_cast("float32", "float32")(cpu.array_at(x.ctypes.data, (2, 2), (4, 8), 4), y)
    assert y.tolist() == [[7, 9], [8, 10]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cpu.prepared_cast("int32", "int32")(WORDS), "wrong number of arguments"),
        (lambda: cpu.prepared_fmod("int32")(WORDS, WORDS, 8), "the output must be an array"),
    ],
)
def test_a_prepared_call_needs_its_output(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "dtypes", "sizes", "reason"),
    [
        ("CastV3", ["complex64", "int8"], [1, 1], "the type complex64 is not supported"),
        ("CastV3", ["float8e5m2", "int8"], [1, 1], "does not cast float8_e5m2 to int8"),
        ("CastV3", ["int8"], [1], "expected 2 tensors"),
        ("CastV3", ["int8", "int8"], [2, 1], "size is not the input's"),
        ("CastV3_floor", ["int32", "float16"], [1, 1], "none (0), rint (1), not 2"),
        ("CastFloat64", ["int8", "float64"], [1, 1], "does not cast int8 to float64"),
        ("CastV3_float8_e5m2", ["int8", "float16"], [1, 1], "is read from uint8, not int8"),
        ("CastV3_float8_e5m2", ["float8e4m3fn", "float16"], [1, 1], "not float8e4m3fn"),
        ("ScaledCast_default", ["int8", "float16", "uint8", "float16"], [1] * 4, "be float32"),
        ("ScaledCast_default", ["int8", "float32", "uint8", "float16"], [1] * 4, "(0, rows, "),
        ("ModV3", ["int8", "int16", "int8"], [1, 1, 1], "must have the same type"),
        ("ModV3", ["bool"] * 3, [1, 1, 1], "does not take bool"),
        ("ModV3", ["int8"] * 3, [3, 2, 3], "(2,) does not broadcast to (3,)"),
    ],
)
def test_a_refused_call_says_why_and_writes_nothing(name, dtypes, sizes, reason, capfd):
    arrays = [np.full(size, 0x0707070707070707, np.uint64) for size in sizes]
    assert call_entry(name, *zip(arrays, dtypes)) != 0
    assert reason in capfd.readouterr().err
    assert (arrays[-1] == 0x0707070707070707).all()


def test_the_library_needs_neither_python_nor_mindspore_and_stays_loaded():
    dynamic = subprocess.check_output(["readelf", "-d", CPU_LIBRARY], text=True)
    needed = [line for line in dynamic.splitlines() if "(NEEDED)" in line]
    assert needed
    assert not [line for line in needed if "python" in line or "mindspore" in line]
    assert "NODELETE" in dynamic


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": [1]}, TypeError, "NumPy array, not list"),
        ({"x": WORDS.astype(np.uint16)}, TypeError, "float32 needs 4-byte"),
        ({"x": WORDS.astype(">u4")}, TypeError, "native byte order"),
        ({"out": np.empty(12, np.uint16)[::2]}, ValueError, "C-contiguous"),
        ({"dst": "float8"}, ValueError, "unknown type 'float8'"),
        ({"round_mode": "up"}, ValueError, "unknown round mode 'up'"),
        ({"round_mode": "odd"}, ValueError, "takes the round modes none"),
        ({"out": np.empty(5, np.uint16)}, ValueError, "out has 5 elements, but the result has 6"),
        ({"out": np.frombuffer(bytes(12), np.uint16)}, ValueError, "read-only"),
        ({"out": WORDS.view(np.uint16)[:6]}, ValueError, "overlaps"),
    ],
)
def test_cast_refuses(arguments, error, message):
    with pytest.raises(error, match=message):
        cpu.cast(**{"x": WORDS, "src": "float32", "dst": "int16", **arguments})


@pytest.mark.parametrize(
    ("x", "other", "out", "message"),
    [
        (WORDS, WORDS.reshape(1, 6), None, r"\(1, 6\) does not broadcast to \(6,\)"),
        (WORDS.reshape(6, *[1] * 8), WORDS[:1], None, "at most 8 axes, not 9"),
        (WORDS, WORDS[:1], WORDS, "overlaps"),
    ],
)
def test_fmod_refuses(x, other, out, message):
    with pytest.raises(ValueError, match=message):
        cpu.fmod(x, other, "int32", out=out)
