"""verify and bench on the CPU. Faults are planted in the operators, which verify must find."""

import json
import os
from collections import Counter

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.table import COMBINATIONS, MOD_TYPES, PAIRS, TYPES
from ms_cast_v3._mindspore.tensors import to_bits, to_tensor
from ms_cast_v3.cli import _comparison, _timing
from tests.support.inputs import option_sets

real_cast = _comparison.cast_v3


def report(host, words):
    result = host.run(*words.split(), "--json")
    return result.status, json.loads(result.out)


def test_verify_covers_every_pair_option_and_fmod_type(host, monkeypatch):
    calls = set()

    def cast(x, dst, round_mode=None, saturate=False):
        calls.add((str(x.dtype).lower(), dst, round_mode, saturate))
        return real_cast(x, dst, round_mode, saturate)

    monkeypatch.setattr(_comparison, "cast_v3", cast)
    status, content = report(host, "verify --elements 300")
    assert (status, content["ok"], content["failures"]) == (0, True, [])
    assert content["device"]["name"] == cpu.variant()
    assert content["checked"]["fmod"] == 4 * len(MOD_TYPES)
    assert calls == {
        (src, dst, mode, saturate)
        for src, dst in COMBINATIONS
        for mode, saturate in option_sets(src, dst)
        if mode is None or TYPES[src].is_float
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
    failures = report(host, "verify --src f32 --dst f16 --dst f32 --elements 4000")[1]["failures"]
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
    def cast(*_):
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
        ("--only cast --src float64", "No operator matches"),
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
        assert row["gbps"] == pytest.approx(size)
        assert (row["built_in_gbps"] is None) == (row["skipped"] is not None)
    compared = Counter(row["group"] for row in rows if row["ratio"])
    assert (compared["cast"], compared["options"] > 0, compared["fmod"] > 0) == (72, True, True)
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
