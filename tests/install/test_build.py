"""Whole builds on the stand-in toolkit, which compiles the real host and aclnn sources."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ms_cast_v3._core.entries import ENTRIES
from ms_cast_v3.ascend import locations, manifest, sources, state
from simulator.cann import command
from simulator.toolkit import create
from tests.support.host import REPOSITORY, SCRIPT, isolated, snapshot

TBE = "op_impl/ai_core/tbe"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """One host for the module: CANN 8.2 in its usual place, and a package built by the script."""
    with isolated(tmp_path_factory.mktemp("build")) as host:
        create(host.home / "Ascend", "template")
        # The second would redirect CANN's own installer.
        os.environ.update(STAND_IN_CHIP="310P3", ASCEND_CUSTOM_OPP_PATH=str(host.root / "stale"))
        if shutil.which("ccache"):  # Then every build but the first takes a second or two.
            os.environ.update(
                CMAKE_CXX_COMPILER_LAUNCHER="ccache",
                CCACHE_DIR=str(host.root / "ccache"),
                CCACHE_BASEDIR=str(host.tmp),
            )
        host.first_output = subprocess.check_output([SCRIPT, "-j1"], text=True)
        yield host


@pytest.fixture
def host(machine, capfd):
    machine.capture = capfd
    yield machine
    for kept in machine.tmp.iterdir():
        shutil.rmtree(kept)


def test_the_first_install(host):
    assert re.findall(r"^\[(\d)/5\]", host.first_output, re.MULTILINE) == list("12345")
    assert re.search(r"\b(1\d\d) of \1\b", host.first_output)
    assert f"source {host.default_package}/bin/set_env.bash" in host.first_output
    assert not list(host.tmp.iterdir())
    assert not (host.root / "stale").exists()

    built = state.check(host.default_package, "ascend310p", hashes=True)
    assert (built.sources, built.cann) == (sources.fingerprint(), "8.2.RC1")
    assert {"aclnnCastV3", "aclnnModV3Scalar", *ENTRIES} <= set(built.entries)
    assert (host.default_package / "op_api/include/aclnn_cast_v3_default.h").is_file()
    header = "aclnn_cast_v3.h"
    assert (host.default_package / "op_api/include" / header).read_bytes() == (
        REPOSITORY / "op_host/op_api" / header
    ).read_bytes()
    listing = host.default_package / TBE / "kernel/config/ascend310p/cast_v3.json"
    binaries = json.loads(listing.read_text())["binList"]
    assert len(binaries) == 95
    assert {each["value"] for binary in binaries for each in binary["attrs"]} == {None}


def test_a_second_run_changes_nothing(host):
    before = snapshot(host.home)
    result = host.install()
    assert (result.status, "up to date" in result.out) == (0, True)
    assert snapshot(host.home) == before


def test_any_difference_calls_for_a_rebuild(host, monkeypatch):
    assert "would run" not in host.install("--dry-run").out
    for words in (["--force"], ["--soc", "910b"], ["--cann-fmod-names"], ["--cann-cast-names"]):
        assert "would run" in host.install("--dry-run", *words).out
    monkeypatch.setattr(sources, "fingerprint", lambda: "edited")
    assert "would run" in host.install("--dry-run").out


def test_the_runtime_names_the_chip_if_npu_smi_cannot(host, monkeypatch):
    monkeypatch.delenv("STAND_IN_CHIP")
    monkeypatch.setenv("MS_CAST_V3_SIMULATED_SOC", "ascend910b")
    assert "Chip:     ascend910b" in host.install("--dry-run").out


def test_mindspore_finds_the_installed_package_and_runs_it(host, tmp_path):
    environment = command.environment("ascend310p")
    simulated = Path(environment.pop("ASCEND_CUSTOM_OPP_PATH").partition(":")[0])
    environment["LD_LIBRARY_PATH"] = environment["LD_LIBRARY_PATH"].partition(":")[2]
    # The aclnn library and headers are the installer's. Kernels must be the simulator's.
    shutil.copytree(host.home / ".local/share", tmp_path / "data", symlinks=True)
    package = locations.package_in(tmp_path / "data/ms_cast_v3")
    shutil.copytree(simulated / TBE, package / TBE, dirs_exist_ok=True)
    environment["XDG_DATA_HOME"] = str(tmp_path / "data")
    words = "verify --device Ascend --json --src bf16 --dst fp16 --dst bf16 --only cast --only fmod"
    output = subprocess.check_output(
        [sys.executable, "-m", "ms_cast_v3", *words.split()], env=environment, cwd=REPOSITORY
    )
    assert json.loads(output)["checked"] == {"cast": 2, "fmod": 4}


@pytest.mark.parametrize(
    ("fault", "step", "words"),
    [
        ("op_build", 2, "opbuild ops error.*Fix: op_proto.cc is missing because CANN's op_build"),
        ("kernel", 3, "mod_v3.cpp:7:1: error: a fault"),
        ("kernel_memory", 3, "Fix: use less memory"),
        ("kernel_empty", 3, r"ModV3_\w+\.o is missing or empty"),
        ("kernel_skipped", 3, "CastV3 has 94 of its 95"),
        ("pack", 4, "pack error"),
        ("pack_nothing", 4, r"no \.run file"),
        ("unpack", 5, "cannot install in"),
        ("unpack_partly", 5, "liboptiling.so is missing"),
        ("exports_hidden", 5, "does not export aclnnInplaceModV3"),
        ("undefined_symbol", 5, "undefined symbol: __wrap_dlsym"),
        ("undefined_in_tiling", 5, "liboptiling.so: undefined symbol"),
    ],
)
def test_a_failed_step_is_explained_and_keeps_the_install(host, monkeypatch, fault, step, words):
    before = snapshot(host.home)
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    result = host.install("--force", "-j1")
    assert result.status == 1
    assert re.search(rf"Step {step} .*{words}", result.err, re.DOTALL), result.err
    (kept,) = host.tmp.iterdir()
    assert f"kept in {kept}" in result.err
    assert "$ cmake -S" in (kept / "build.log").read_text()
    assert snapshot(host.home) == before


def is_running(process):
    stat = Path(f"/proc/{process}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


def wait_until(condition):
    deadline = time.monotonic() + 50
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_terminated_build_stops_its_compilers_and_keeps_the_install(host, tmp_path):
    before, pid_file = snapshot(host.home), tmp_path / "pid"
    fault = {"STAND_IN_FAULT": "kernel_hang", "STAND_IN_PID_FILE": str(pid_file)}
    with subprocess.Popen([SCRIPT, "--force"], env={**os.environ, **fault}) as installer:
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        installer.send_signal(signal.SIGTERM)
    assert installer.returncode == 130
    wait_until(lambda: not is_running(int(pid_file.read_text())))
    assert not list(host.tmp.iterdir())
    assert snapshot(host.home) == before


def test_build_through_asc_with_canns_fmod_names_and_install_elsewhere(host, tmp_path, monkeypatch):
    cann, file = create(tmp_path, "asc"), tmp_path / "out/910b package.tar.gz"
    before = snapshot(host.home)
    result = host.install("--cann", cann, "--soc", "910B4", "--cann-fmod-names", "--package", file)
    assert (result.status, "find_package(ASC)" in result.out) == (0, True), result.err
    assert snapshot(host.home) == before

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert "another chip" in host.install("--from", file, "--cann", cann).err
    monkeypatch.setenv("STAND_IN_CHIP", "910B2")
    assert "built with CANN 9.1.0, and this host has 8.2.RC1" in host.install("--from", file).err
    assert host.install("--from", file, "--cann", cann).status == 0
    package = locations.package_in(locations.default_prefix())
    built = state.check(package, "ascend910b", hashes=True)
    assert built.options == ["cann_fmod_names"]
    assert (package / "op_api/include/aclnn_fmod.h").is_file()
    assert (package / TBE / "op_tiling/liboptiling.so").is_symlink()


def test_canns_cast_names_are_exported_on_request(host, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    result = host.install("--cann-cast-names")
    assert (result.status, "need that script" in result.out) == (0, True), result.err
    built = manifest.read(locations.package_in(locations.default_prefix()))
    assert built.options == ["cann_cast_names"]
    assert manifest.read(host.default_package).options == []
    assert "up to date" in host.install("--cann-cast-names").out
    assert "would run" in host.install("--dry-run").out
