"""Converted bits and loss counts, against the exact reference."""

import numpy as np
import pytest
from safetensors import safe_open

from ms_cast_v3._core import cpu
from ms_cast_v3._core.losses import cast_counting
from ms_cast_v3._core.table import ROUND_MODES, TYPES
from ms_cast_v3.checkpoint import (
    CheckpointError,
    TensorOverflowError,
    _cast,
    convert,
    inspect,
    read_tensors,
)
from tests.checkpoint.files import CODES, bits_in, entry, floats, framed, load, save, stored
from tests.support import inputs, reference

TARGETS = ("float16", "bfloat16", "float32")
LARGEST = {"float16": 65504.0, "bfloat16": 255 * 2.0**120, "float32": (2**24 - 1) * 2.0**104}


def doubles(bits, dtype):
    return reference.cast(bits, dtype, "float64").view(np.float64)


def exceeds_range(values, dst, mode):
    """IEEE 754's overflow: the value rounded with an unbounded exponent is beyond the largest."""
    fraction, exponent = np.frexp(values)
    units = np.ldexp(fraction, TYPES[dst].digits)
    rounded = {
        "floor": np.floor,
        "ceil": np.ceil,
        "trunc": np.trunc,
        "round": lambda x: np.floor(np.abs(x) + 0.5),
        "odd": lambda x: np.where(x % 1 == 0, x, np.floor(x / 2) * 2 + 1),
    }.get(mode, np.rint)(units)
    return np.abs(np.ldexp(rounded, exponent - TYPES[dst].digits)) > LARGEST[dst]


def expected_losses(bits, src, result, dst, mode):
    before, after = doubles(bits, src), doubles(result, dst)
    with np.errstate(all="ignore"):
        changed = (before != after) & ~np.isnan(before)
        overflowed = changed & (exceeds_range(before, dst, mode) | np.isinf(before))
    flushed = changed & (after == 0)
    masks = (
        overflowed,
        flushed,
        changed & ~overflowed & ~flushed,
        np.isnan(before),
        np.isinf(before),
    )
    return *map(np.count_nonzero, masks), np.abs(before[np.isfinite(before)]).max(initial=0)


def losses_of(tensor):
    return (
        *(tensor.overflowed, tensor.flushed, tensor.rounded),
        *(tensor.nan, tensor.infinite, tensor.largest),
    )


def hard_patterns(src):
    """Every 16-bit pattern; for wider types, each target's values and ties, and neighbours."""
    if TYPES[src].bytes == 2:
        return inputs.patterns(src)
    near = [inputs.draws(src, 0, 1024)]
    for dst in TARGETS:
        patterns = np.concatenate([inputs.edges(dst)[::7], inputs.draws(dst, 0, 256)])
        low, high = doubles(patterns, dst), doubles(patterns + patterns.dtype.type(1), dst)
        top = 2.0 ** np.frexp(LARGEST[dst])[1]
        limits = [LARGEST[dst], (LARGEST[dst] + top) / 2, top, np.inf]
        with np.errstate(all="ignore"):
            values = np.concatenate([low, (low + high) / 2, limits, np.negative(limits)])
        exact = reference.cast(values.view(np.uint64), "float64", src)
        near += [exact - exact.dtype.type(1), exact, exact + exact.dtype.type(1)]
    return np.concatenate(near)


@pytest.mark.parametrize("dst", TARGETS)
@pytest.mark.parametrize("src", CODES)
def test_bits_and_counts_in_every_mode(src, dst, tmp_path, out, monkeypatch):
    monkeypatch.setattr(_cast, "CHUNK_BYTES", 20_008)  # Several chunks, each with a tail.
    bits = hard_patterns(src)
    source = save(tmp_path / "in", {"odd": ("U8", np.zeros(1, np.uint8)), "w": (CODES[src], bits)})
    is_lossy = src != dst and TYPES[dst].bytes <= TYPES[src].bytes
    for mode in (None, *ROUND_MODES) if is_lossy else (None,):
        plain = reference.cast(bits, src, dst, mode)
        report = inspect(source, dst, round_mode=mode)
        (tensor,) = (each for each in report.tensors if each.name == "w")
        assert losses_of(tensor) == expected_losses(bits, src, plain, dst, mode), mode

        clamped = reference.cast(bits, src, dst, mode, saturate=is_lossy)
        report = convert(source, out, dst, round_mode=mode, saturate=True, force=True)
        (tensor,) = (each for each in report.tensors if each.name == "w")
        reference.assert_same_bits(bits_in(out, "w", dst), clamped, dst, bits)
        assert losses_of(tensor) == expected_losses(bits, src, clamped, dst, mode), mode


@pytest.mark.parametrize("variant", cpu.variants())
@pytest.mark.parametrize(
    ("value", "losses"),
    [
        (2.0**20, (1, 0, 0, 0, 0, 2.0**20)),
        (-(2.0**-30), (0, 1, 0, 0, 0, 1)),
        (3 * 2.0**-25, (0, 0, 1, 0, 0, 1)),
        (np.nan, (0, 0, 0, 1, 0, 1)),
        (-np.inf, (0, 0, 0, 0, 1, 1)),
        (-8, (0, 0, 0, 0, 0, 8)),
    ],
)
def test_one_value_is_found_anywhere_among_exact_ones(variant, value, losses):
    one, odd_one = floats([1, value])[1]
    previous = cpu.variant()
    cpu.set_variant(variant)
    try:
        for position in (0, 7, 31, 511, 512, 4095, 4096, 4991, 4992, 5002):
            bits = np.full(5003, one)
            bits[position] = odd_one
            assert cast_counting(bits, "bfloat16", "float16")[1] == losses, position
    finally:
        cpu.set_variant(previous)


def test_all_but_the_floats_is_kept(tmp_path, out):
    untouched = {
        "mask": ("BOOL", np.array([0, 1, 1], np.uint8)),
        "ids": ("I64", np.array([[-1, 2**62]])),
        "step": ("I32", np.array(7, np.int32)),
        "quantized": ("F8_E4M3", np.arange(255, dtype=np.uint8)),
        "complex": ("C64", np.array([1e30 + 2j], np.complex64)),
        "none": ("U16", np.zeros(0, np.uint16)),
    }
    values = {"": 2.5, "empty": np.zeros((3, 0)), '权重 "1"\n': [[1, -0.0, np.inf]]}
    metadata = {"format": "pt", "note": "bfloat16 模型\x1b"}
    tensors = {**untouched, **{name: floats(value) for name, value in values.items()}}
    report = convert(save(tmp_path / "in", tensors, metadata), out, keep_quantized=True)

    expected = {**untouched, **{name: floats(value, "float16") for name, value in values.items()}}
    assert load(out) == {name: stored(tensor) for name, tensor in expected.items()}
    with safe_open(out, "numpy") as file:
        assert file.metadata() == metadata
    assert (report.values, report.changed) == (4, 0)
    assert "quantized floats, which are not cast: quantized." in report.notes
    assert {name: (bits.shape, bits.tobytes()) for name, _, _, bits in read_tensors(out)} == {
        name: stored(tensor)[1:] for name, tensor in expected.items()
    }


@pytest.mark.parametrize(
    ("label", "new"), [({"format": "np"}, "pt"), ({}, "pt"), ({"format": "mlx"}, "mlx")]
)
def test_the_format_label_is_one_that_transformers_takes(tmp_path, out, label, new):
    convert(save(tmp_path / "in", {"w": floats([1])}, {"by": "me", **label}), out)
    with safe_open(out, "numpy") as file:
        assert file.metadata() == {"by": "me", "format": new}


def test_packed_tensors_and_impossible_shapes_pass_through(tmp_path, out):
    header = {"f4": entry("F4", [2, 2], 0, 2), "void": entry("BF16", [0, 2**63], 2, 2)}
    (tmp_path / "in").write_bytes(framed(header, b"\x12\x34"))
    convert(tmp_path / "in", out, keep_quantized=True)
    assert load(out) == {"f4": ("F4", (2, 2), b"\x12\x34"), "void": ("F16", (0, 2**63), b"")}
    assert sorted(bits.tolist() for *_, bits in read_tensors(out)) == [[], [0x12, 0x34]]


def test_a_file_without_tensors(tmp_path, out):
    report = convert(save(tmp_path / "in", {}), out)
    assert load(out) == {}
    assert report.verdict == "There are no float values to cast to float16."


def test_every_tensor_of_the_result_is_aligned(tmp_path, out):
    tensors = {"a": ("U8", np.ones(1, np.uint8)), "b": floats([1]), "c": floats([2])}
    convert(save(tmp_path / "in", {**tensors, "d": ("I64", np.array([-2]))}), out, keep="c")
    content = out.read_bytes()
    for value in (np.float16(1), np.float32(2), np.int64(-2)):
        assert content.rindex(value.tobytes()) % value.itemsize == 0


@pytest.fixture
def overflowing(tmp_path):
    save(tmp_path / "in" / "a.safetensors", {"fine": floats([1e-30]), "big[0]": floats([2**17])})
    save(tmp_path / "in" / "b.safetensors", {"layer.bigger": floats([2**20, -(2**20), 1])})
    return tmp_path / "in"


@pytest.mark.parametrize("mode", [None, "trunc"])
def test_an_overflow_stops_and_names_every_tensor(overflowing, out, mode):
    with pytest.raises(TensorOverflowError) as caught:
        convert(overflowing, out, round_mode=mode)
    assert "layer.bigger: 2 values, up to 1.0486e+06\n  big[0]: 1 value" in str(caught.value)
    assert "keep='layer.bigger'\n" in str(caught.value)
    assert str(caught.value).endswith("add saturate=True")
    assert [t.name for t in caught.value.report.tensors] == ["layer.bigger", "big[0]", "fine"]
    assert list(out.parent.iterdir()) == [overflowing]


def test_keep_must_cover_every_overflow(overflowing, out):
    with pytest.raises(TensorOverflowError, match="1 value in 1 tensor"):
        convert(overflowing, out, keep="layer.*")
    report = convert(overflowing, out, keep=["layer.*", "big[0]"], narrow_all=True)
    assert load(out / "a.safetensors") == {
        "fine": stored(floats([0], "float16")),
        "big[0]": stored(floats([2**17], "float32")),
    }
    assert (report.overflowed, report.flushed, report.rounded) == (0, 1, 0)


def test_keep_and_saturate_together(tmp_path, out):
    tensors = {"mask": floats([-np.inf, 2**20]), "w": floats([-np.inf, 2**20])}
    report = convert(save(tmp_path / "in", tensors), out, keep="mask", saturate=True)
    assert load(out) == {
        "mask": stored(floats([-np.inf, 2**20], "float32")),
        "w": stored(floats([-65504, 65504], "float16")),
    }
    assert report.verdict.endswith(
        "changed 2 of 4 values, 0 of them to zero; 2 in 1 tensor saturated."
    )


def test_bad_options_are_refused(model, out):
    with pytest.raises(CheckpointError, match="keep='embed' matches no tensor"):
        convert(model, out, keep=["norm", "embed"])
    with pytest.raises(ValueError, match="'int8' is not supported"):
        convert(model, out, "int8")
    with pytest.raises(ValueError, match="round_mode 'up' is unknown"):
        convert(model, out, round_mode="up")
    assert not out.exists()


def test_progress_rises_to_the_total(model, out):
    calls = []
    convert(model, out, progress=lambda done, total: calls.append((done, total)))
    total = 36 + (model / "tokenizer.json").stat().st_size
    assert calls == sorted(calls)
    assert calls[-1] == (total, total)
