"""The kernels on the other architecture, under sanitizers, and under hostile control words."""

import itertools
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.losses import Losses, scaled_cast_counting
from tests.cpu import operands, product_cases, toolchains
from tests.support import inputs, product_reference, reference, tools
from tests.support.spec import FLOATS, MOD_TYPES, ROUND_MODES, SCALED_PAIRS, TYPES

EMULATED_VARIANTS = ("avx2" if platform.machine() == "aarch64" else "neon", "portable")
CAST, FMOD, SCALED_CAST, COUNTING_CAST, UNPACK_FLOAT4, NARROW, WIDEN = range(7)
NOTHING = np.empty(0, np.uint8)


def record(
    operation,
    src,
    dst,
    x,
    expected,
    other=None,
    mode=None,
    saturate=False,
    block=None,
    losses=None,
    tables=(),
    by_columns=False,
    pad_to=1,
):
    """One call, laid out as native/replay.cpp reads it. `x` may be a view."""
    low, high = np.byte_bounds(x)
    flat = x.ndim == 1 and x.flags.c_contiguous and (other is None or other.shape == x.shape)
    other, counts = NOTHING if other is None else other, losses or Losses()
    header = [operation, TYPES[src].cann, TYPES[dst].cann, ROUND_MODES.get(mode, -1), saturate]
    header += [*(block or (1, 1)), expected.size, flat and losses is None, x.ctypes.data - low]
    header += [high - low, other.nbytes, expected.nbytes, len(tables), by_columns, pad_to, x.ndim]
    for lengths in (x.shape, x.strides, other.shape, expected.shape):
        header += [*[1] * (x.ndim - len(lengths)), *lengths, *[0] * (8 - x.ndim)]
    numbers = np.array([*header, *counts[:-1]], np.int64), np.float64(counts.largest)
    memory = cpu.array_at(low, [high - low], None, 1)
    shaped = [part for each in np.atleast_2d(*tables) for part in (np.int64(each.shape), each)]
    return b"".join(each.tobytes() for each in (*numbers, memory, other, expected, *shaped))


def narrow_record(x, src, shifts, least, by_columns, pad_to):
    y, units = product_reference.narrow(x, src, shifts, least, by_columns, pad_to)
    tables = np.int32(shifts), np.int32(least), units
    return record(NARROW, src, "float16", x, y, tables=tables, by_columns=by_columns, pad_to=pad_to)


def widen_record(x, src, row_units, column_units, bias, shape, dst):
    y = product_reference.widen(x, src, row_units, column_units, bias, shape, dst)
    return record(WIDEN, src, dst, x, y, tables=(np.int32(row_units), np.int32(column_units), bias))


def cast_records():
    """test_cast.py holds this build to the reference on these very patterns."""
    for src, dst in operands.CAST_PAIRS:
        x, seen = operands.cast_patterns(src), set()
        for mode, saturate in inputs.option_sets(src, dst):
            expected = cpu.cast(x, src, dst, round_mode=mode, saturate=saturate)
            if expected.tobytes() not in seen:
                seen.add(expected.tobytes())
                yield record(CAST, src, dst, x, expected, mode=mode, saturate=saturate)
    packed = np.arange(256, dtype=np.uint8)
    yield record(UNPACK_FLOAT4, "uint8", "int16", packed, cpu.unpack_float4(packed).view(np.uint16))


def fmod_records():
    for dtype in MOD_TYPES:
        x, other, expected = operands.fmod_case(dtype)
        yield record(FMOD, dtype, dtype, x, expected, other)
    for dtype in ("uint8", "float16", "int32", "float64"):
        for shapes in operands.BROADCASTS[1:]:
            x, other, expected = operands.broadcast_case(dtype, *shapes)
            yield record(FMOD, dtype, dtype, x, expected, other)


def scaled_records():
    for src, dst in SCALED_PAIRS:
        for saturate in (False, True):
            x, scale, expected = operands.edge_scaled_case(src, dst, saturate, 256)
            yield record(SCALED_CAST, src, dst, x, expected, scale, saturate=saturate)
            flat = (np.broadcast_to(each, x.shape).ravel() for each in (x, expected, scale))
            yield record(SCALED_CAST, src, dst, *flat, saturate=saturate)
    for *shapes, block in operands.SCALINGS[1:]:
        x, scale, expected = operands.scaled_case("int8", "float16", *shapes, block)
        yield record(SCALED_CAST, "int8", "float16", x, expected, scale, block=block)


def counting_records():
    """test_losses.py holds this build's counts to the reference, and the others must match them."""
    for src, dst in itertools.product((*FLOATS, "float64"), FLOATS):
        x = inputs.patterns(src)[::13].copy()
        expected, losses = scaled_cast_counting(x, src, None, dst, round_mode="ceil")
        yield record(COUNTING_CAST, src, dst, x, expected, mode="ceil", losses=losses)
    x, scale, expected = operands.edge_scaled_case("float8_e4m3fn", "float16", False, 256)
    _, losses = scaled_cast_counting(x, "float8_e4m3fn", scale, "float16")
    yield record(COUNTING_CAST, "float8_e4m3fn", "float16", x, expected, scale, losses=losses)


def view_records():
    for name, (shape, view) in operands.VIEWS.items():
        for dtype in ("int8", "int16", "int32", "int64") if name != "empty" else ():
            x = view(np.random.default_rng(0).integers(-128, 128, shape, dtype))
            yield record(CAST, dtype, "int8", x, x.astype(np.int8))
            if dtype == "int16":
                yield record(FMOD, dtype, dtype, x, np.fmod(x, 50), np.array(50, dtype))


def product_records():
    for dtype, by_columns in itertools.product(product_cases.NARROWED_TYPES, (False, True)):
        yield from itertools.starmap(narrow_record, product_cases.narrow_cases(dtype, by_columns))
    for src, dst in product_cases.WIDENED_PAIRS:
        yield from itertools.starmap(widen_record, product_cases.widen_cases(src, dst))


def value_records():
    yield from product_records()
    for records in (cast_records, fmod_records, scaled_records, counting_records, view_records):
        yield from records()


def thread_records():
    """Large enough for five threads, and full of subnormals and ties."""
    for src, dst, count in [("float32", "float16", 450_001), ("int64", "float32", 230_003)]:
        x, expected = operands.cast_patterns(src), operands.cast_expected(src, dst)
        yield record(CAST, src, dst, np.resize(x, count), np.resize(expected, count))
    x, other, expected = (np.resize(each, 120_005) for each in operands.fmod_case("float32"))
    yield record(FMOD, "float32", "float32", x, expected, other)
    for other_shape in [(3,), (20_000, 1)]:
        x, other, expected = operands.broadcast_case("int64", (20_000, 3), other_shape)
        yield record(FMOD, "int64", "int64", x, expected, other)
    x, scale, expected = operands.scaled_case("float32", "float32", (600, 592), (5, 5), (128, 128))
    for view in (x, x.T.copy().T):
        yield record(SCALED_CAST, "float32", "float32", view, expected, scale, block=(128, 128))
    for by_columns in (False, True):
        yield narrow_record(*product_cases.large_narrow_case((2, 301, 777), by_columns))
    yield widen_record(*product_cases.large_widen_case(2, 301, 555))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """For each kind of check: the file, and how many records it holds."""
    folder, files = tmp_path_factory.mktemp("recordings"), {}
    for kind, records in [("values", value_records()), ("threads", thread_records())]:
        with open(folder / kind, "wb") as file:
            files[kind] = folder / kind, len([file.write(each) for each in records])
    return files


def replay(toolchain, recordings, kind, variants):
    tools.require(*toolchain.missing_tools())
    path, count = recordings[kind]
    command = [*toolchain.command("replay"), path, kind]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines() == [f"{variant} {count}" for variant in variants]


@pytest.mark.parametrize("kind", ["values", "threads"])
@pytest.mark.parametrize(
    "toolchain", [toolchains.HOST, toolchains.ASAN_UBSAN], ids=lambda each: each.name
)
def test_this_architecture(recordings, toolchain, kind):
    replay(toolchain, recordings, kind, cpu.variants())


def test_no_data_race(recordings):
    replay(toolchains.TSAN, recordings, "threads", cpu.variants())


@pytest.mark.parametrize("kind", ["values", "threads"])
def test_the_other_architecture(recordings, kind):
    replay(toolchains.EMULATED, recordings, kind, EMULATED_VARIANTS)


def test_built_with_clang(recordings):
    replay(toolchains.CLANG, recordings, "values", cpu.variants())


def test_vector_objects_share_no_function_with_the_rest():
    """The linker keeps one copy of an inline function, and might pick one that needs AVX2."""
    variant = cpu.variants()[0]
    folder = Path(toolchains.ASAN_UBSAN.command("replay")[0]).parent
    objects = sorted(folder.glob(f"objects/*.{variant}.o"))
    symbols = subprocess.check_output(["nm", "--demangle", "--defined-only", *objects], text=True)
    assert f"{variant}::FindCastLoop" in symbols
    assert not [line for line in symbols.splitlines() if " W " in line and variant not in line]


def test_replay_notices_one_wrong_bit(tmp_path):
    x = operands.cast_patterns("int16")
    expected = reference.cast(x, "int16", "float32")
    expected[40_000] ^= 1
    (tmp_path / "wrong").write_bytes(record(CAST, "int16", "float32", x, expected))
    with pytest.raises(AssertionError, match="element 40000 of 65536"):
        replay(toolchains.HOST, {"values": (tmp_path / "wrong", 1)}, "values", cpu.variants())
