"""scripts/on_simulator.sh itself, the C++ example, and packages or toolkits with a part missing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ms_cast_v3._core.entries import ENTRIES
from ms_cast_v3.ascend import manifest
from simulator.build import REPOSITORY, SOCS
from simulator.cann.command import VIOLATION_STATUS, environment
from simulator.cann.package import package
from simulator.cann.toolkit import toolkit
from tests.route.simulated import SCRIPT, assert_succeeded, on_simulator

ACL = f"import sys; sys.path.insert(0, {str(REPOSITORY)!r}); from tests.route.on_chip import acl\n"
FORMS = ("aclnn{}Tensor", "aclnn{}Scalar", "aclnnInplace{}Tensor", "aclnnInplace{}Scalar")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    program = tmp_path_factory.mktemp("example") / "aclnn_example"
    api, cann = package("ascend310p") / "op_api", toolkit()
    command = ["g++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "-o", program]
    command += [REPOSITORY / "examples" / "aclnn_example.cpp", f"-I{api}/include"]
    command += [f"-I{cann}/include", f"-L{api}/lib", f"-L{cann}/lib64"]
    subprocess.run([*command, "-lcust_opapi", "-lnnopbase", "-lascendcl"], check=True)
    return program


def _python(code, cwd, variables):
    script = cwd / "program.py"
    script.write_text(code)
    process = subprocess.run(
        [sys.executable, script], cwd=cwd, env=variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("soc", SOCS)
def test_the_cpp_example(soc, example, tmp_path):
    process = on_simulator("--soc", soc, example, cwd=tmp_path)
    assert_succeeded(process)
    assert process.stdout.splitlines() == [
        "float32: 1.5 -2.5 3.140625 1073741824",
        "int8, floor, saturated: 1 -3 3 127",
        "fmod 3: 1.5 -2.5 0.140625 1",
    ]


@pytest.mark.parametrize("cann_names", [False, True])
def test_cann_s_fmod_names_are_taken_only_on_request(cann_names):
    folder = package("ascend310p", cann_names)
    expected = {"aclnnCastV3", "aclnnCastV3WithOptions", "aclnnScaledCast", *ENTRIES}
    expected |= {"aclnnNarrowOperand", "aclnnWidenProduct", "aclnnProtectedProduct"}
    for name in ["ModV3", "Fmod"] if cann_names else ["ModV3"]:
        expected |= {form.format(name) for form in FORMS}
    built = manifest.read(folder)
    assert expected <= set(built.entries)
    assert built.cann_fmod_names == cann_names
    assert (folder / "op_api" / "include" / "aclnn_fmod.h").exists() == cann_names


def test_a_swallowed_violation_fails_the_command(tmp_path):
    code = """
executor = acl.Executor("aclnnCastV3", acl.blank(2, "int8"), 0, acl.blank(2, "float32"))
executor.run()
try:
    executor.run()
except acl.AclnnError:
    pass
"""
    process = on_simulator(sys.executable, "-c", ACL + code, cwd=tmp_path)
    assert process.returncode == VIOLATION_STATUS
    assert "an executor ran after its release" in process.stdout


@pytest.mark.parametrize(
    ("words", "status", "output"),
    [
        (["sh", "-c", 'echo "$PWD|$0|$1"; exit 3', "--soc", "a b*"], 3, "{cwd}|--soc|a b*"),
        (["sh", "-c", "kill -SEGV $$"], 139, "Segmentation fault"),
        (["no-such-program"], 127, "cannot run no-such-program"),
        (["--soc", "ascend910", "true"], 2, "invalid choice"),
        ([], 2, "give a command"),
    ],
)
def test_the_command_s_arguments_folder_and_status_are_its_own(words, status, output, tmp_path):
    process = on_simulator(*words, cwd=tmp_path)
    assert process.returncode == status
    assert output.format(cwd=tmp_path) in process.stdout


def test_an_environment_that_is_not_activated_is_found_beside_the_command(tmp_path):
    variables = {**os.environ, "PATH": os.defpath, "PYTHON": ""}
    code = "import os; print(os.environ['MS_CAST_V3_SIMULATED_SOC'])"
    link = tmp_path / "link.sh"
    link.symlink_to(SCRIPT)
    command = [link, sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=tmp_path, env=variables) == b"ascend310p\n"


def test_aclnn_without_a_package_for_the_chip_gives_561003(example, tmp_path):
    variables = {**environment("ascend310p"), "MS_CAST_V3_SIMULATED_SOC": "ascend910b"}
    process = subprocess.run([example], env=variables, capture_output=True, text=True)
    assert process.returncode == 1
    assert "failed with 561003" in process.stderr
    assert "ms-cast-v3 doctor" in process.stderr


def test_only_strided_calls_need_cann_s_operator_library(tmp_path):
    libraries = shutil.copytree(toolkit() / "lib64", tmp_path / "lib64", symlinks=True)
    (libraries / "libopapi.so").rename(tmp_path / "libopapi_math.so")
    path = f"{package('ascend310p')}/op_api/lib:{libraries}"
    code = """
for view in (None, acl.VIEWS["transposed"]):
    try:
        acl.call("aclnnCastV3", acl.blank((2, 2), "int8", view=view), 2, acl.blank((2, 2), "int8"))
        print("ran")
    except acl.AclnnError as error:
        print(error)
"""
    variables = {**environment("ascend310p"), "LD_LIBRARY_PATH": path}
    dense, strided = _python(ACL + code, tmp_path, variables).strip().splitlines()
    assert dense == "ran"
    assert strided.startswith("561112")
    assert "install CANN's kernels" in strided

    variables["LD_LIBRARY_PATH"] += f":{tmp_path}"
    assert _python(ACL + code, tmp_path, variables).split() == ["ran", "ran"]


def test_mindspore_names_the_command_that_mends_the_package(tmp_path):
    stale = shutil.copytree(package("ascend310p"), tmp_path / "stale")
    stored = json.loads((stale / manifest.FILE_NAME).read_text())
    (stale / manifest.FILE_NAME).write_text(json.dumps({**stored, "entries": ["aclnnCastV3"]}))
    packages = {"missing": Path("/nowhere"), "another chip": package("ascend910b"), "stale": stale}
    code = f"""
import os, mindspore as ms
from ms_cast_v3 import ascend
from ms_cast_v3 import cast_v3, fmod
for folder in {list(map(str, packages.values()))}:
    ascend.activation.withdraw()
    os.environ["ASCEND_CUSTOM_OPP_PATH"] = folder
    for operation, argument in [(cast_v3, "int8"), (fmod, 2)]:
        try:
            print("ran", operation(ms.Tensor([1.5]), argument))
        except ascend.VendorError as error:
            print("refused", repr(str(error)))
"""
    variables = {**environment("ascend310p"), "XDG_DATA_HOME": str(tmp_path)}
    lines = _python(code, tmp_path, variables).splitlines()
    errors = [line for line in lines if line.startswith(("ran", "refused"))]
    assert len(errors) == 2 * len(packages)
    for error, fault in zip(errors, [fault for fault in packages for _ in range(2)]):
        assert fault in error.replace(str(stale), "")
        assert "ms-cast-v3 install --soc ascend310p" in error


def test_a_mindir_file_runs_in_a_later_process_and_shims_are_compiled_once(tmp_path):
    code = """
import os, mindspore as ms
from ms_cast_v3 import cast_v3

class Floor(ms.nn.Cell):
    def construct(self, x):
        return cast_v3(x, "int32", "floor")

x = ms.Tensor([-0.5, 2.5], ms.float32)
if os.path.exists("floor.mindir"):
    ms.set_context(mode=ms.GRAPH_MODE)
    print("loaded", ms.nn.GraphCell(ms.load("floor.mindir"))(x).tolist(), Floor()(x).tolist())
else:
    ms.export(Floor(), x, file_name="floor", file_format="MINDIR")
"""
    variables = {**environment("ascend310p"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    _python(code, tmp_path, variables)
    (shim,) = (tmp_path / "cache").rglob("*.so")
    compiled_at = shim.stat().st_mtime_ns
    assert "loaded [-1, 2] [-1, 2]" in _python(code, tmp_path, variables)
    assert shim.stat().st_mtime_ns == compiled_at
