"""verify and bench on the CPU. Faults are planted in the operators, which verify must find."""

import json
import os
from collections import Counter

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.table import MOD_TYPES, PAIRS, TYPES
from ms_cast_v3._mindspore.tensors import to_bits, to_tensor
from ms_cast_v3.ascend import VendorError
from ms_cast_v3.cli import _assumptions, _cases, _comparison, _timing
from simulator.toolkit import create
from tests.support import spec
from tests.support.host import tiny_package
from tests.support.inputs import option_sets

real_cast = _comparison.cast_v3


def report(host, words):
    result = host.run(*words.split(), "--json")
    return result.status, json.loads(result.out)


def test_verify_covers_every_pair_option_and_fmod_type(host, monkeypatch):
    calls = set()

    def cast(x, dst, round_mode=None, saturate=False, src_type=None):
        calls.add((src_type or str(x.dtype).lower(), dst, round_mode, saturate))
        return real_cast(x, dst, round_mode, saturate, src_type=src_type)

    monkeypatch.setattr(_comparison, "cast_v3", cast)
    status, content = report(host, "verify --elements 1")
    assert (status, content["ok"], content["failures"]) == (0, True, [])
    assert content["device"]["name"] == cpu.variant()
    assert content["checked"]["fmod"] == 4 * len(MOD_TYPES)
    assert content["checked"]["scaled"] == 6 * len(spec.SCALED_PAIRS)
    assert calls == {
        (src, dst, mode, saturate)
        for src, dst in spec.ALL_PAIRS
        for mode, saturate in option_sets(src, dst)
        if mode is None or (TYPES[src].is_float and src not in spec.FLOAT8S)
    }


def test_verify_reports_one_wrong_bit_with_its_input(host, monkeypatch):
    def cast(x, dst, *options):
        bits = to_bits(real_cast(x, dst, *options))
        return to_tensor(bits ^ (to_bits(x) == 0x3FC0).astype(bits.dtype), dst)

    monkeypatch.setattr(_comparison, "cast_v3", cast)
    words = "verify --only cast --src bf16 --dst fp16 --elements 65536"
    result = host.run(*words.split())
    assert result.status == 1
    assert "bfloat16 -> float16: input 0x3fc0 (1.5) gave 0x3e01, expected 0x3e00" in result.out
    status, content = report(host, words)
    (failure,) = content["failures"]
    assert (status, content["ok"], failure["inputs"], failure["wrong"]) == (1, False, ["0x3fc0"], 1)


def test_verify_notices_an_ignored_option_and_an_inexact_fmod(host, monkeypatch):
    monkeypatch.setattr(_comparison, "cast_v3", lambda x, dst, *_: real_cast(x, dst))
    monkeypatch.setattr(_comparison, "fmod", _timing.mint.fmod)
    words = "--only options --only fmod --src f32 --dst f16 --dst f32"
    failures = report(host, f"verify {words} --elements 4000")[1]["failures"]
    wrong = {
        (each["round_mode"], each["saturate"]) for each in failures if each.get("dst") == "float16"
    }
    assert wrong == set(option_sets("float32", "float16")) - {
        (mode, False) for mode in (None, "none", "rint")
    }
    assert {each["form"] for each in failures if "form" in each} == {
        "tensor",
        "broadcast",
        "scalar",
    }


@pytest.mark.parametrize("operator", ["cast_v3", "scaled_cast", "fmod", "fmod_"])
def test_verify_tries_every_operator_on_short_unaligned_views(host, monkeypatch, operator):
    real = getattr(_comparison, operator)

    def wrong_if_unaligned(x, *arguments, **options):
        result = real(x, *arguments, **options)
        if x.storage_offset() * x.itemsize % 32:
            result[...] = 77
        return result

    monkeypatch.setattr(_comparison, operator, wrong_if_unaligned)
    _, content = report(host, "verify --src fp16 --dst fp16 --dst fp32 --elements 100")
    expected = {"cast_v3": 32, "scaled_cast": 12, "fmod": 3, "fmod_": 1}[operator]
    assert len(content["failures"]) == expected
    assert all(each["assumption"] is None for each in content["failures"])  # This is no chip.


def test_on_a_chip_a_failure_names_the_assumption_that_is_false(monkeypatch):
    def wraps(x, dst, round_mode=None, saturate=False):
        return real_cast(x, dst, round_mode, saturate and dst != "int16")

    assert _assumptions.contradicted() == []
    for module in (_comparison, _assumptions):
        monkeypatch.setattr(module, "cast_v3", wraps)
    comparer = _comparison.Comparer(100, seed=0, on_chip=True)
    mismatch = comparer.first_mismatch(_cases.Cast("float32", "int16", None, True))
    assert mismatch.assumption == "int32 converts to int16 by saturating"


@pytest.mark.parametrize("sign", ["card", "package"])
def test_verify_does_not_settle_for_the_cpu_where_a_chip_is_expected(host, sign):
    if sign == "card":
        create(host.home / "Ascend", "template", libraries=False)
        os.environ["STAND_IN_CHIP"] = "310P3"
    else:
        tiny_package(host.default_package)
    words = ["verify", "--only=cast", "--src=bool", "--elements=1"]
    result = host.run(*words)
    assert (result.status, "All right" in result.out) == (2, False)
    assert "but MindSpore cannot use the Ascend target" in result.err
    assert host.run(*words, "--device=CPU").status == 0


def test_verify_checks_what_an_older_package_has_and_names_the_rest_once(host, monkeypatch):
    def stale(*_, **__):
        raise VendorError("It lacks ScaledCast.", "ms-cast-v3 install")

    monkeypatch.setattr(_comparison, "scaled_cast", stale)
    result = host.run("verify", "--only=scaled", "--only=fmod", "--src=int8", "--elements=9")
    assert (result.status, result.out.count("lacks ScaledCast")) == (1, 1)
    assert "18 cases could not run" in result.out
    assert "fmod     4 of 4 right" in result.out


def test_verify_takes_any_nan_for_a_nan_but_nothing_else(host, monkeypatch):
    def nans_become(pattern):
        def cast(x, dst, *options):
            bits = to_bits(real_cast(x, dst, *options))
            return to_tensor(np.where(np.isnan(bits.view(dst)), np.uint32(pattern), bits), dst)

        monkeypatch.setattr(_comparison, "cast_v3", cast)
        return report(host, "verify --only cast --src fp16 --dst fp32 --elements 4000")[0]

    assert (nans_become(0xFF800001), nans_become(0x7F800000)) == (0, 1)


def test_verify_runs_the_chosen_variant_against_the_portable_one(host, monkeypatch):
    chosen, used = cpu.variant(), {}

    def noting(name, function):
        def call(*arguments, **options):
            used[name] = cpu.variant()
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(cpu, "cast", noting("reference", cpu.cast))
    monkeypatch.setattr(_comparison, "cast_v3", noting("mindspore", real_cast))
    assert report(host, "verify --only cast --src int8 --dst fp16 --elements 1")[0] == 0
    assert used == {"reference": "portable", "mindspore": chosen}


def test_a_failing_device_is_reported_and_its_logs_stay_out_of_the_json(host, monkeypatch):
    def cast(*_, **__):
        os.write(1, b"[ERROR] RUNTIME\n")
        raise RuntimeError("aicore exception\n---- call stack")

    monkeypatch.setattr(_comparison, "cast_v3", cast)
    monkeypatch.setattr(_timing, "cast_v3", cast)
    status, content = report(host, "verify --elements 9")
    assert (status, len(content["failures"])) == (1, 10)
    status, content = report(host, "bench --elements 9")
    assert (status, content["ok"], "aicore exception" in content["error"]) == (1, False, True)


@pytest.mark.parametrize("command", ["verify", "bench"])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--src complex64", "bfloat16"),
        ("--elements 0", "positive"),
        ("--elements 99999999999", "2^30"),
        ("--only fmod --src bool", "No operator matches"),
    ],
)
def test_bad_options(host, command, words, message):
    result = host.run(command, *words.split())
    assert (result.status, message in result.err) == (2, True)


def test_bench_covers_the_pairs_the_options_and_fmod(host, monkeypatch):
    def a_microsecond(call, _):
        call()
        return 1e-6

    monkeypatch.setattr(_timing, "_mean_seconds", a_microsecond)
    status, content = report(host, "bench --elements 1000 --rounds 1")
    rows = content["results"]
    assert status == 0
    assert [(row["src"], row["dst"]) for row in rows if row["group"] == "cast"] == list(PAIRS)
    for row in rows:
        if row["group"] == "fmod":
            size = TYPES[row["dtype"]].bytes * (3 if row["form"] == "tensor" else 2)
        else:
            size = TYPES[row["src"]].bytes + TYPES[row["dst"]].bytes
        if row["group"] == "scaled":  # One row of 1000.
            size += 4 * {"column": 1000, "block": 8}.get(row["form"], 1) / 1000
        assert row["gbps"] == pytest.approx(size)
        assert (row["built_in_gbps"] is None) == (row["skipped"] is not None)
    compared = Counter(row["group"] for row in rows if row["ratio"])
    assert (compared["cast"], compared["scaled"]) == (84, 5)
    assert min(compared["options"], compared["fmod"]) > 0
    assert {row.get("round_mode") for row in rows} >= {"odd", "floor", "round"}


def test_bench_skips_a_built_in_that_refuses(host, monkeypatch):
    def refuse(*_):
        raise RuntimeError("aclnnCastGetWorkspaceSize call failed")

    monkeypatch.setattr(_timing.ops, "cast", refuse)
    result = host.run("bench", "--only=cast", "--src=bf16", "--dst=fp32", "--elements=64")
    assert result.status == 0
    assert result.out.strip().splitlines()[-1].split()[::4] == ["bfloat16", "refused"]


def test_bench_rounds_and_clamps_bfloat16_beside_a_built_in_in_even_columns(host):
    result = host.run("bench", "--only=options", "--src=bf16", "--dst=int32", "--elements=64")
    table = result.out.split("\n\n")[1].splitlines()
    compared = [line for line in table if line.endswith("x")]
    assert (result.status, len(compared), "refused" in result.out) == (0, 9, False)
    assert {len(line) for line in compared} == {len(table[0])}
