"""The OpDefs and their inference say what op_proto/operators.yaml says."""

import ctypes
from pathlib import Path

import pytest

from ms_cast_v3._core.table import OPERATORS, SIGNATURES, TYPES
from simulator.build import (
    HOST_INCLUDE,
    REPOSITORY,
    SOCS,
    STRICT,
    cached_library,
    generated_source,
)


@pytest.fixture(scope="module")
def probe():
    sources = [*REPOSITORY.glob("op_host/*_def.cpp"), *REPOSITORY.glob("op_proto/*.cpp")]
    sources.append(Path(__file__).with_name("registration_probe.cpp"))
    unit = generated_source(f'#include "{path}"' for path in sorted(sources))
    flags = ["-std=c++11", *STRICT, f"-I{HOST_INCLUDE}"]
    library = ctypes.CDLL(str(cached_library("registration_probe", [unit], flags)))
    library.Describe.restype = library.Infer.restype = ctypes.c_char_p
    return library


def _rows(probe, op_type, role):
    lines = probe.Describe(op_type.encode()).decode().splitlines()
    return [words[1:] for words in map(str.split, lines) if words[0] == role]


def _infer(probe, op_type, numbers, shape=()):
    """`numbers` are the types of two inputs, then the first attributes."""
    attributes = (ctypes.c_int64 * 8)(*numbers[2:])
    dims = (ctypes.c_int64 * len(shape))(*shape)
    answer = probe.Infer(op_type.encode(), *numbers[:2], attributes, dims, len(shape)).decode()
    return None if answer == "refused" else list(map(int, answer.split()))


@pytest.mark.parametrize("op_type", OPERATORS)
def test_tensors_and_their_types(probe, op_type):
    names = [*OPERATORS[op_type]["inputs"], *OPERATORS[op_type]["outputs"]]
    assert _rows(probe, op_type, "input") + _rows(probe, op_type, "output") == [
        [name, "ND", *(str(TYPES[each].cann) for each in column)]
        for name, column in zip(names, zip(*SIGNATURES[op_type]))
    ]


@pytest.mark.parametrize("op_type", OPERATORS)
def test_attributes(probe, op_type):
    assert _rows(probe, op_type, "attribute") == [
        [name, row["type"], *([str(int(row["default"]))] if "default" in row else [])]
        for name, row in OPERATORS[op_type]["attributes"].items()
    ]


@pytest.mark.parametrize("op_type", OPERATORS)
def test_both_chips_take_any_shape_and_rank_at_full_precision(probe, op_type):
    chips = {soc: set(flags) for soc, *flags in _rows(probe, op_type, "chip")}
    assert list(chips) == list(SOCS)
    for flags in chips.values():
        assert {"dynamicShapeSupport.flag=true", "dynamicRankSupport.flag=true"} <= flags
        assert "precision_reduce.flag=false" in flags


@pytest.mark.parametrize("shape", [(), (3, 0), (-1, 4), (-2,)], ids=str)
@pytest.mark.parametrize("op_type", ["CastV3", "ScaledCast", "ModV3"])
def test_the_output_has_the_input_s_shape_known_or_not(probe, op_type, shape):
    assert _infer(probe, op_type, (0, 0, 0), shape) == [0, *shape]


def test_a_cast_gives_dst_type_for_the_table_s_pairs_alone(probe):
    pairs = {(TYPES[src].cann, TYPES[dst].cann) for src, dst in SIGNATURES["CastV3"]}
    for src in range(40):
        for dst in range(-1, 40):
            expected = [dst] if (src, dst) in pairs else None
            assert _infer(probe, "CastV3", (src, src, dst)) == expected


def test_a_scaled_cast_takes_a_float32_scale_and_fp8_as_uint8(probe):
    assert _infer(probe, "ScaledCast", (4, 0, 27)) == [27]
    for refused in [(36, 0, 27), (4, 1, 27), (4, 0, 2)]:
        assert _infer(probe, "ScaledCast", refused) is None


def test_a_remainder_needs_operands_of_one_type(probe):
    assert _infer(probe, "ModV3", (27, 27, 0)) == [27]
    assert _infer(probe, "ModV3", (27, 0, 0)) is None


def test_narrowing_pads_the_lengths_that_are_known_and_gives_a_unit_a_line(probe):
    assert _infer(probe, "NarrowOperand", (27, 3, False, 16), (2, 3, 17)) == [1, 2, 16, 32, 3, 2, 3]
    assert _infer(probe, "NarrowOperand", (0, 3, True, 16), (2, -1, 5)) == [1, 2, -1, 16, 3, 2, 5]
    assert _infer(probe, "NarrowOperand", (0, 3, True, 1), (-2,)) == [1, -1, -1, -1, 3, -1, -1]
    assert _infer(probe, "NarrowOperand", (0, 3, False, 1), (3, 5)) is None
    assert _infer(probe, "NarrowOperand", (1, 3, False, 1), (2, 3, 5)) is None


def test_widening_gives_the_type_and_the_sides_of_its_attributes(probe):
    assert _infer(probe, "WidenProduct", (1, 3, 27, 3, 5), (2, 16, 16)) == [27, 2, 3, 5]
    assert _infer(probe, "WidenProduct", (0, 3, 0, 3, 5), (-2,)) == [0, -1, 3, 5]
    assert _infer(probe, "WidenProduct", (0, 3, 1, 3, 5), (2, 16, 16)) is None
