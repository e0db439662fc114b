"""doctor on machines in every state. Its trial run of MindSpore is real in the first tests only."""

import json
import os
from importlib import metadata

import pytest

from ms_cast_v3._core.entries import ENTRIES
from ms_cast_v3.cli import doctor
from simulator.toolkit import create
from tests.support.host import KERNEL, tiny_package

INSTALL = "ms-cast-v3 install --soc ascend310p"


def examine(host):
    """The exit status, and the findings that come with a fix, by topic."""
    result = host.run("doctor", "--json")
    content = json.loads(result.out)
    assert content["ok"] == (result.status == 0)
    for finding in content["findings"]:
        assert bool(finding["fix"]) == (finding["status"] in ("warning", "error"))
        assert finding["detail"] in result.err
    return result.status, {each["topic"]: each for each in content["findings"] if each["fix"]}


def pretend_mindspore_uses(monkeypatch, target, name):
    device = {"target": target, "name": name, "simulated": False}
    monkeypatch.setattr(doctor, "_run_trial", lambda: {"device": device, "error": None})


@pytest.fixture
def card(host, monkeypatch):
    """A 310P with CANN 8.2 active."""
    cann = create(host.home / "Ascend", "template", libraries=False)
    os.environ.update(STAND_IN_CHIP="310P3", ASCEND_HOME_PATH=str(cann))
    pretend_mindspore_uses(monkeypatch, "Ascend", "ascend310p")
    return host


def test_a_machine_without_a_card_is_healthy(host):
    result = host.run("doctor")
    assert result.status == 0
    assert "bfloat16 -> float32 on CPU" in result.out
    assert metadata.version("mindspore") in result.out
    assert "Fix" not in result.out


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("import os; os.kill(os.getpid(), 9)", "status -9"),
        ("raise OSError('libge.so')", "libge.so"),
    ],
)
def test_a_mindspore_that_crashes_or_cannot_load(host, program, words):
    (host.root / "mindspore.py").write_text(program)
    os.environ["PYTHONPATH"] = str(host.root)
    status, problems = examine(host)
    assert (status, list(problems)) == (1, ["Trial cast"])
    assert words in problems["Trial cast"]["detail"]


def test_numpy_2(host, monkeypatch):
    pretend_mindspore_uses(monkeypatch, "CPU", "portable")
    monkeypatch.setattr(metadata, "version", {"numpy": "2.1.0", "mindspore": "2.10.0"}.get)
    status, problems = examine(host)
    assert (status, list(problems)) == (1, ["NumPy"])
    assert problems["NumPy"]["fix"].endswith("-m pip install 'numpy<2'")


def test_a_missing_package_comes_with_whatever_would_stop_its_build(card):
    os.environ["STAND_IN_FAULT"] = "python_module"
    status, problems = examine(card)
    assert (status, problems["Vendor package"]["fix"]) == (1, INSTALL)
    assert "decorator" in problems["Build tools"]["detail"]


@pytest.mark.parametrize(
    ("options", "expected", "words"),
    [
        ({"soc": "ascend910b"}, 1, "another chip"),
        ({"entries": ["aclnnCastV3"]}, 0, "is stale"),
        ({"signatures": {}}, 0, "lacks CastV3 from bool to int8 and"),
        ({"files": {KERNEL: "0" * 64}}, 1, "is damaged"),
        ({"sources": "0" * 16}, 0, "other sources"),
        ({"cann": "8.1.RC1"}, 0, "built with CANN 8.1.RC1, not 8.2.RC1"),
    ],
)
def test_package_states(card, options, expected, words):
    tiny_package(card.default_package, **options)
    status, problems = examine(card)
    assert (status, list(problems)) == (expected, ["Vendor package"])
    assert words in problems["Vendor package"]["detail"]
    assert problems["Vendor package"]["fix"] == INSTALL


def test_a_card_that_mindspore_does_not_use(card, monkeypatch):
    tiny_package(card.default_package)
    assert examine(card) == (0, {})
    del os.environ["ASCEND_HOME_PATH"]
    pretend_mindspore_uses(monkeypatch, "CPU", "portable")
    status, problems = examine(card)
    assert (status, list(problems)) == (1, ["CANN"])
    assert problems["CANN"]["fix"] == f"source {card.home}/Ascend/ascend-toolkit/set_env.sh"


def test_a_mindspore_that_has_not_been_run(host, monkeypatch):
    support = {"version": "3.0.0", "has_been_run": False, "missing": {}}
    trial = {"support": support, "device": {"target": "CPU"}, "error": None}
    monkeypatch.setattr(doctor, "_run_trial", lambda: trial)
    status, problems = examine(host)
    assert (status, list(problems)) == (0, ["MindSpore"])
    assert "never been run on MindSpore 3.0.0" in problems["MindSpore"]["detail"]
    support["missing"] = {"mindspore:_Function": "to keep"}
    assert "lacks mindspore:_Function" in examine(host)[1]["MindSpore"]["detail"]


def test_cast_names_are_active_only_if_they_come_first(card):
    def state():
        findings = json.loads(card.run("doctor", "--json").out)["findings"]
        return next(each["detail"] for each in findings if each["topic"] == "Cast names")

    os.environ["ASCEND_CUSTOM_OPP_PATH"] = str(tiny_package(card.root / "without"))
    assert state().startswith("off")
    del os.environ["ASCEND_CUSTOM_OPP_PATH"]
    ours = tiny_package(
        card.default_package, entries=[*ENTRIES, "aclnnCast"], options=["cann_cast_names"]
    )
    assert examine(card)[1]["Cast names"]["fix"] == f"source {ours}/bin/set_env.bash"
    os.environ["ASCEND_CUSTOM_OPP_PATH"] = f"/nowhere:{ours}"
    assert state().startswith("active")


def test_a_chip_without_kernels(card, monkeypatch):
    pretend_mindspore_uses(monkeypatch, "Ascend", "ascend910")
    status, problems = examine(card)
    assert (status, list(problems)) == (1, ["Chip"])
