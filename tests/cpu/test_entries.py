"""The library's faces: the entries that MindSpore calls, and what _cpu refuses."""

import ctypes
import subprocess

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.paths import CPU_LIBRARY
from ms_cast_v3._core.table import ROUND_MODES
from tests.support import inputs, reference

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


@pytest.mark.parametrize(
    ("name", "dtypes", "sizes", "reason"),
    [
        ("CastV3", ["complex64", "int8"], [1, 1], "the type complex64 is not supported"),
        ("CastV3", ["float64", "int8"], [1, 1], "does not cast float64 to int8"),
        ("CastV3", ["int8"], [1], "expected 2 tensors"),
        ("CastV3", ["int8", "int8"], [2, 1], "size is not the input's"),
        ("CastV3_floor", ["int32", "float16"], [1, 1], "none (0), rint (1), not 2"),
        ("CastFloat64", ["int8", "float64"], [1, 1], "does not cast int8 to float64"),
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
        ({"x": WORDS[::2]}, ValueError, "C-contiguous"),
        ({"dst": "float8"}, ValueError, "unknown type 'float8'"),
        ({"round_mode": "up"}, ValueError, "unknown round mode 'up'"),
        ({"round_mode": "odd"}, ValueError, "takes the round modes none"),
        ({"out": np.empty(5, np.uint16)}, ValueError, "out has 5 elements, but x has 6"),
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
