"""The kernels on the other architecture, under sanitizers, and under hostile control words."""

import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.table import COMBINATIONS, DEFAULT_ROUND_MODE, MOD_TYPES, ROUND_MODES, TYPES
from tests.cpu import operands, toolchains
from tests.support import inputs, reference, tools

EMULATED_VARIANTS = ("avx2" if platform.machine() == "aarch64" else "neon", "portable")


def record(src, dst, x, expected, other=None, mode=None, saturate=False):
    """One call, laid out as native/replay.cpp reads it."""
    is_fmod = other is not None
    other = other if is_fmod else x[:0]
    header = [is_fmod, TYPES[src].cann, TYPES[dst].cann]
    header += [ROUND_MODES[mode].cann if mode else DEFAULT_ROUND_MODE, saturate]
    header += [x.size, other.size, x.ndim]
    for array in (x, other):
        header += [*[1] * (x.ndim - array.ndim), *array.shape, *[0] * (8 - x.ndim)]
    return b"".join(each.tobytes() for each in (np.array(header, np.int64), x, other, expected))


def value_records():
    for src, dst in COMBINATIONS:
        x, seen = operands.cast_patterns(src), set()
        for mode, saturate in inputs.option_sets(src, dst):
            expected = operands.cast_expected(src, dst, mode, saturate)
            if expected.tobytes() not in seen:
                seen.add(expected.tobytes())
                yield record(src, dst, x, expected, mode=mode, saturate=saturate)
    for src, dst in operands.FLOAT64_PAIRS:
        yield record(src, dst, operands.cast_patterns(src), operands.cast_expected(src, dst))
    for dtype in MOD_TYPES:
        x, other, expected = operands.fmod_case(dtype)
        yield record(dtype, dtype, x, expected, other)
    for dtype in ("uint8", "float16", "int32", "float64"):
        for shapes in operands.BROADCASTS[1:]:
            x, other, expected = operands.broadcast_case(dtype, *shapes)
            yield record(dtype, dtype, x, expected, other)


def thread_records():
    """Large enough for five threads, and full of subnormals and ties."""
    for src, dst, count in [("float32", "float16", 450_001), ("int64", "float32", 230_003)]:
        x, expected = operands.cast_patterns(src), operands.cast_expected(src, dst)
        yield record(src, dst, np.resize(x, count), np.resize(expected, count))
    x, other, expected = (np.resize(each, 120_005) for each in operands.fmod_case("float32"))
    yield record("float32", "float32", x, expected, other)
    for other_shape in [(3,), (20_000, 1)]:
        x, other, expected = operands.broadcast_case("int64", (20_000, 3), other_shape)
        yield record("int64", "int64", x, expected, other)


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
    folder = Path(toolchains.HOST.command("replay")[0]).parent
    objects = sorted(folder.glob(f"objects/*.{variant}.o"))
    symbols = subprocess.check_output(["nm", "--demangle", "--defined-only", *objects], text=True)
    assert f"{variant}::FindCastLoop" in symbols
    assert not [line for line in symbols.splitlines() if " W " in line and variant not in line]


def test_replay_notices_one_wrong_bit(tmp_path):
    x = operands.cast_patterns("int16")
    expected = reference.cast(x, "int16", "float32")
    expected[40_000] ^= 1
    (tmp_path / "wrong").write_bytes(record("int16", "float32", x, expected))
    with pytest.raises(AssertionError, match="element 40000 of 65536"):
        replay(toolchains.HOST, {"values": (tmp_path / "wrong", 1)}, "values", cpu.variants())
