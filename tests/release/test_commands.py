"""A script written against release 0.1.0 finds its flags, and the keys of what they print."""

import argparse
import json
import shlex
from importlib import import_module

import pytest

from tests.release.stored import assert_includes, save_reported_model, stored_json

_CHOICE = (
    "--device CPU --device Ascend --only cast --only options --only fmod "
    "--src bf16 --src int8 --dst fp32 --dst float64 --elements 5 --json"
)
COMMAND_LINES = (
    "inspect model",
    "inspect model --to bfloat16 --round-mode floor --all --json",
    "convert model out",
    "convert model out --to fp32 --round-mode CAST_RINT --all --json --keep 'a*' --keep b "
    "--saturate --force",
    "install",
    "install --cann cann --soc ascend310p --prefix here -j 2 --cann-fmod-names --asc --force",
    "install --soc ascend910b --jobs 2 --dry-run",
    "install --package file",
    "install --from file",
    "install --uninstall",
    "doctor",
    "doctor --json",
    "verify",
    f"verify {_CHOICE} --seed 1",
    "bench",
    f"bench {_CHOICE} --rounds 1",
)

HEAD = {"format": 1, "version": str, "ok": bool}
DEVICE = {"target": "CPU", "name": str, "simulated": False, "mindspore": str}
CAST = {"group": "cast", "src": "int8", "dst": "float32", "round_mode": None, "saturate": False}
ONE_CAST = ("--only", "cast", "--src", "int8", "--dst", "float32", "--elements", 40, "--json")


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_the_command_line_parses(line):
    command, *words = shlex.split(line)
    parser = argparse.ArgumentParser(allow_abbrev=False)
    import_module(f"ms_cast_v3.cli.{command}").add_arguments(parser)
    assert parser.parse_known_args(words)[1] == []


def test_version(host):
    status, out, _ = host.run("--version")
    assert (status, out.split()[0]) == (0, "ms-cast-v3")


def test_inspect_and_convert_print_the_report_of_version_1(host, monkeypatch):
    monkeypatch.chdir(host.root)
    save_reported_model(host.root / "model")
    released = {**stored_json("report.json"), "verdict": str, "notes": list}
    converted = host.run("convert", "model", "out", "--saturate", "--json")
    assert_includes(json.loads(converted.out), released)

    # Without saturation an infinity stays what it is.
    released["totals"].update(changed=3, overflowed=1)
    released["tensors"][0]["overflowed"] = 1
    released.update(destination=None, saturate=False)
    assert_includes(json.loads(host.run("inspect", "model", "--json").out), released)


def test_the_keys_of_doctor(host):
    report = json.loads(host.run("doctor", "--json").out)
    assert_includes(report, HEAD)
    finding = {"topic": str, "status": str, "detail": str, "fix": (str, type(None))}
    assert_includes(report["findings"], [finding] * len(report["findings"]))
    assert {each["status"] for each in report["findings"]} <= {"ok", "info", "warning", "error"}
    topics = "ms_cast_v3|Python|NumPy|MindSpore|CPU kernel|Chip|CANN|Vendor package|Trial cast"
    assert set(topics.split("|")) <= {each["topic"] for each in report["findings"]}


def test_the_keys_of_verify(host):
    keys = {"device": DEVICE, "elements": 40, "seed": 0, "checked": {"cast": 1}, "failures": []}
    assert_includes(json.loads(host.run("verify", *ONE_CAST).out), {**HEAD, **keys})


def test_the_keys_of_a_failure_in_verify(host, monkeypatch):
    import mindspore as ms

    asnumpy = ms.Tensor.asnumpy
    monkeypatch.setattr(ms.Tensor, "asnumpy", lambda tensor: asnumpy(tensor) + 1)
    wrong = {"inputs": [str], "values": [str], "expected": str, "got": str}
    wrong.update(index=int, length=int, wrong=int)
    status, out, _ = host.run("verify", *ONE_CAST)
    assert status == 1
    assert_includes(json.loads(out), {**HEAD, "ok": False, "failures": [{**CAST, **wrong}]})


def test_the_keys_of_bench(host):
    figures = {"gbps": float, "built_in_gbps": float, "ratio": float, "skipped": None}
    keys = {"device": DEVICE, "elements": 40, "geomean_ratio": {"cast": float}}
    report = json.loads(host.run("bench", *ONE_CAST, "--rounds", 1).out)
    assert_includes(report, {**HEAD, **keys, "results": [{**CAST, **figures}]})

    words = ("--only", "fmod", "--src", "int32", "--elements", 40, "--rounds", 1, "--json")
    forms = ("tensor", "broadcast", "scalar", "in-place")
    rows = [{"group": "fmod", "dtype": "int32", "form": form} for form in forms]
    assert_includes(json.loads(host.run("bench", *words).out)["results"], rows)


def test_the_keys_of_a_refusal(host):
    status, out, _ = host.run("verify", "--only", "fmod", "--src", "bool", "--json")
    assert status == 2
    assert_includes(json.loads(out), {**HEAD, "ok": False, "error": str})
