"""doctor, verify and bench on MindSpore's Ascend target, over the simulated 310P."""

import json
import subprocess
import sys

import pytest

from tests.route.simulated import run_tests
from tests.support.host import REPOSITORY

# One process for all, because starting MindSpore takes longer than the commands do.
COMMANDS = (
    "verify --device Ascend --only cast --only fmod --src bf16 --src int64 --elements 150",
    "verify --only options --src fp32 --dst int8 --elements 150 --seed 1",
    "bench --only cast --src bf16 --src fp16 --dst fp32",
    "bench --only fmod --src int32",
    "doctor",
    "verify --only scaled --only names --src bf16 --src e4m3fn --dst fp16 --elements 700",
)
PROGRAM = """
import sys
from ms_cast_v3.cli import main
for words in sys.argv[1:]:
    print("status", main([*words.split(), "--json"]), end="\\f")
"""


@pytest.fixture(scope="module")
def reports():
    script = [REPOSITORY / "scripts/on_simulator.sh", "--cann-cast-names"]
    command = [*script, sys.executable, "-c", PROGRAM, *COMMANDS]
    output = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    parts = [part.rpartition("status ") for part in output.split("\f")[:-1]]
    assert [status for _, _, status in parts] == ["0"] * len(COMMANDS), output
    return [json.loads(text) for text, _, _ in parts]


def test_verify(reports):
    assert (reports[0]["device"]["target"], reports[0]["device"]["simulated"]) == ("Ascend", True)
    assert reports[0]["checked"] == {"cast": 19, "fmod": 8}
    assert reports[1]["checked"] == {"options": 13}
    assert reports[5]["checked"] == {"scaled": 12, "names": 2}


def test_bench(reports):
    skipped = {row["src"]: row["skipped"] for row in reports[2]["results"]}
    assert skipped == {"float16": None, "bfloat16": None}
    assert all(row["gbps"] > 0 for row in reports[2]["results"] + reports[3]["results"])


def test_doctor(reports):
    findings = {each["topic"]: each["detail"] for each in reports[4]["findings"]}
    assert findings["Chip"] == "ascend310p, simulated"
    assert findings["Cast names"].startswith("active")
    assert findings["Trial cast"].endswith("on Ascend")


def test_stored_models_and_backends(subtests, tmp_path, monkeypatch):
    monkeypatch.setenv("MS_CAST_V3_SIMULATED_MODEL", "Ascend310P1")
    assert run_tests(subtests, tmp_path, REPOSITORY / "tests/cli/on_chip")
