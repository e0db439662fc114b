"""Finding the toolkit and the chip, and the checks before a build. Nothing is compiled."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile

import pytest

from ms_cast_v3.ascend import VendorError, installer, toolkit
from simulator.toolkit import create
from tests.support.host import REPOSITORY, SCRIPT, snapshot


@pytest.fixture
def cann(host):
    os.environ["STAND_IN_CHIP"] = "310P3"
    return create(host.home / "Ascend", "template", libraries=False)


def refusal(host, *words):
    result = host.install(*words)
    assert result.status == 1
    assert "[1/5]" not in result.out
    assert not host.default_package.parent.exists()
    return result.err


def put_on_path(folder, name, program):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{program}\n")
    (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"


def test_a_dry_run_finds_everything_and_changes_nothing(host, cann):
    before = snapshot(host.root)
    result = host.install("--dry-run", "-j3")
    assert result.status == 0
    assert f"CANN 8.2.RC1 in {cann}, through its project template" in result.out
    assert "-DASCEND_COMPUTE_UNIT=ascend310p" in result.out
    assert "--target binary -j3" in result.out
    assert snapshot(host.root) == before


def test_the_toolkit_is_found_from_any_folder_that_a_user_may_name(host):
    old = create(host.root / "old", "template", libraries=False)
    new = create(host.root / "new", "asc", libraries=False)
    for named in (old, old.parent, host.root / "old", old.resolve(), old.parent / "set_env.sh"):
        assert toolkit.find(named).home.resolve() == old.resolve()
    found = toolkit.find(host.root / "new")
    assert (found.home, found.version, found.template) == (new, "9.1.0", None)
    assert found.asc_modules
    os.environ["ASCEND_HOME_PATH"] = str(old)
    assert toolkit.find().version == "8.2.RC1"
    assert toolkit.find(new).environment["ASCEND_HOME_PATH"] == str(new.resolve())


def test_a_set_env_script_that_selects_another_version_is_passed_over(host, cann):
    other = shutil.copytree(cann, cann.with_name("8.3.RC1"), symlinks=True)
    environment = toolkit.find(other).environment
    assert environment["ASCEND_HOME_PATH"] == str(other)
    assert shutil.which("opc", path=environment["PATH"]) == str(other / "bin/opc")
    assert "latest" not in environment["PATH"]


def test_asc_is_used_if_asked_for_or_if_the_template_lacks_its_compiler(host, cann):
    assert "lacks the ASC CMake modules." in refusal(host, "--asc")
    both = create(host.root / "both", "asc", libraries=False)
    shutil.copytree(cann / "tools", both / "tools", dirs_exist_ok=True)
    assert "through find_package(ASC)" in host.install("--cann", both, "--dry-run").out
    shutil.copy(cann / "bin/opc", both / "bin")
    assert "through its project template" in host.install("--cann", both, "--dry-run").out
    assert "through find_package(ASC)" in host.install("--cann", both, "--dry-run", "--asc").out


def test_no_toolkit(host):
    assert "No readable CANN toolkit" in refusal(host)
    create(host.home / "Ascend", "template", libraries=False)
    assert f"found in {host.tmp}." in refusal(host, "--cann", host.tmp)


@pytest.mark.parametrize(
    ("card", "soc"),
    [
        ("310P1", "ascend310p"),
        ("310Pvir04", "ascend310p"),
        ("910B4-1", "ascend910b"),
        ("910B3vir05_1c_16g", "ascend910b"),
    ],
)
def test_the_chip_comes_from_npu_smi_unless_it_is_named(host, cann, card, soc):
    os.environ["STAND_IN_CHIP"] = card
    assert f"Chip:     {soc}" in host.install("--dry-run").out
    assert "Chip:     ascend910b" in host.install("--dry-run", "--soc", "Ascend910B2").out


@pytest.mark.parametrize("card", ["910B", "910Bvir04", "910", "310B4"])
def test_other_cards_are_refused(host, cann, card):
    os.environ["STAND_IN_CHIP"] = card
    assert f"no kernels for the chip 'Ascend{card}" in refusal(host)


def test_the_cast_names_are_built_only_for_a_chip_that_needs_them(host, cann):
    assert "CANN_CAST_NAMES=True" in host.install("--dry-run", "--cann-cast-names").out
    output = host.install("--dry-run", "--cann-cast-names", "--soc", "910B4").out
    assert "--cann-cast-names is not needed" in output
    assert "CANN_CAST_NAMES=False" in output


def test_every_problem_is_listed_at_once(host, cann):
    del os.environ["STAND_IN_CHIP"]
    (cann / "compiler/ccec_compiler/bin/bisheng").unlink()
    shutil.rmtree(cann / "tools/op_project_templates")
    put_on_path(host.root / "bin", "cmake", "echo cmake version 3.5.1")
    put_on_path(host.root / "bin", "g++", "echo 4.8.5")
    errors = refusal(host)
    assert "lacks bisheng, the ASC CMake modules or an operator project template" in errors
    assert "cmake 3.16 or later" in errors
    assert "g++ 7.3 or later" in errors
    assert "--soc ascend310p or --soc ascend910b" in errors
    assert errors.count("error: ") == errors.count("Fix: ") == 4


def test_missing_tools_are_named(host, cann):
    (host.root / "bin").mkdir()
    for tool in ("bash", "env", "cat", "tar", "gzip", "gcc", "g++", "nm"):
        (host.root / "bin" / tool).symlink_to(shutil.which(tool))
    os.environ["PATH"] = str(host.root / "bin")
    assert "Not on PATH: cmake, make." in refusal(host)


@pytest.mark.parametrize(
    ("fault", "words"), [("python_module", "decorator"), ("numpy_2", "float_")]
)
def test_a_python_that_the_compiler_cannot_use(host, cann, fault, words):
    os.environ["STAND_IN_FAULT"] = fault
    problem, fix = refusal(host).splitlines()
    assert words in problem
    assert "pip install 'numpy<2' decorator" in fix


def test_our_own_python_is_used_if_the_one_on_path_will_not_do(host, cann):
    ours = os.path.join(os.path.dirname(sys.executable), "python3")
    os.environ.update(STAND_IN_FAULT="python_module", STAND_IN_FIT_PYTHON=ours)
    put_on_path(host.root / "bin", "python3", "exit 1")
    assert host.install("--dry-run").status == 0


@pytest.mark.parametrize(
    ("name", "words"), [("my tmp", "holds ' '"), ("ascend310p", "cannot build")]
)
def test_a_temporary_folder_that_cann_cannot_take(host, cann, name, words):
    (host.root / name).mkdir()
    tempfile.tempdir = str(host.root / name)
    errors = refusal(host)
    assert words in errors
    assert "set TMPDIR" in errors


def test_package_replaces_nothing_but_an_ordinary_file(host, cann):
    os.mkfifo(host.root / "pipe")
    for path in (host.root / "pipe", host.home):
        assert "is not an ordinary file" in refusal(host, "--package", path)


def test_a_toolkit_path_that_cann_cannot_take(host):
    home = create(host.root / "my cann", "asc", libraries=False)
    assert "cannot take the toolkit's path" in refusal(host, "--cann", home, "--soc", "310p")


@pytest.mark.parametrize(
    "words",
    [
        ["--jobs", "0"],
        ["--prefix", ""],
        ["--uninstall", "--package", "x"],
        ["--uninstall", "--soc", "310p"],
        ["--package", "x", "--prefix", "y"],
        ["--from", "x", "--cann-fmod-names"],
    ],
)
def test_options_that_make_no_sense(host, words):
    result = host.install(*words)
    assert result.status == 2
    assert words[0] in result.err


def test_the_script_works_in_a_bare_checkout_without_mindspore_or_numpy(host, cann):
    checkout = host.root / "a checkout"
    for name in ("ms_cast_v3", "op_proto"):
        ignore = shutil.ignore_patterns("*.so", "__pycache__")
        shutil.copytree(REPOSITORY / name, checkout / name, ignore=ignore)
    (checkout / "scripts").mkdir()
    (host.root / "link.sh").symlink_to(shutil.copy(SCRIPT, checkout / "scripts"))
    for name in ("mindspore", "numpy"):
        (checkout / f"{name}.py").write_text("raise SystemExit('must not be imported')")
    with (checkout / "ms_cast_v3/cli/install.py").open("a") as module:
        module.write("print('this checkout')")

    output = subprocess.check_output([host.root / "link.sh", "--dry-run"], cwd="/", text=True)
    assert "this checkout" in output
    assert "All prerequisites are met" in output

    os.environ["PYTHON"] = "false"
    result = subprocess.run([SCRIPT, "--help"], capture_output=True, text=True)
    assert (result.returncode, "Python 3.9 or later with PyYAML" in result.stderr) == (1, True)


def test_the_library_names_its_arguments_and_the_command_its_flags(host, cann):
    del os.environ["STAND_IN_CHIP"]
    with pytest.raises(VendorError, match="`soc` ascend310p") as caught:
        installer.plan()
    assert "--" not in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(VendorError, match="as `cann`"):
        installer.plan(host.tmp)
    assert "as --cann" in refusal(host, "--cann", host.tmp)
