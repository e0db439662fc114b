"""--cann-cast-names: unchanged programs cast bfloat16 on a 310P, and all else is still CANN's."""

import shutil
import subprocess
import sys

import pytest

from ms_cast_v3.ascend import manifest
from simulator.build import REPOSITORY
from simulator.cann.command import environment
from simulator.cann.package import package
from simulator.cann.toolkit import toolkit
from tests.route.simulated import assert_succeeded, on_simulator, run_tests

# Our library comes first in the global scope, as in a program that links it.
PROGRAM = """
import ctypes
ctypes.CDLL("libcust_opapi.so", ctypes.RTLD_GLOBAL)
from tests.route.on_chip import acl

for src in ("bfloat16", "float32"):
    y = acl.blank(1, "float16")
    try:
        acl.call("aclnnCast", acl.tensor([2**20], src), acl.NUMBERS["float16"], y)
        print(y.tolist())
    except acl.AclnnError as error:
        print(str(error).strip())
"""


def test_mindspore_and_the_c_interface(subtests, tmp_path):
    tests = REPOSITORY / "tests" / "route" / "on_chip" / "cann_cast_names.py"
    assert run_tests(subtests, tmp_path, tests, options=["--cann-cast-names"])


def test_the_manifest_tells_of_the_option():
    plain, named = (manifest.read(package("ascend310p", False, on)) for on in (False, True))
    assert (plain.options, named.options) == ([], ["cann_cast_names"])


@pytest.mark.parametrize("name", ["libopapi_math.so", "libopapi.so", "libaclnn_math.so", None])
def test_cann_s_entry_is_found_wherever_it_is_and_is_never_ours(name, tmp_path):
    """Each of the other names leads back to our own library."""
    ours = package("ascend310p", False, True) / manifest.API_LIBRARY
    libraries = shutil.copytree(toolkit() / "lib64", tmp_path / "lib64", symlinks=True)
    cann = (libraries / "libopapi.so").rename(tmp_path / "cann.so")
    for each in ("libopapi_math.so", "libopapi.so", "libaclnn_math.so"):
        (libraries / each).symlink_to(cann if each == name else ours)
    variables = environment("ascend310p", False, True)
    variables["LD_LIBRARY_PATH"] = f"{ours.parent}:{libraries}"
    command = [sys.executable, "-c", PROGRAM]
    output = subprocess.check_output(command, cwd=REPOSITORY, env=variables, text=True)
    with_bfloat16, without = output.splitlines()
    assert with_bfloat16 == "[inf]"
    if name is None:
        assert without.startswith("561112")
        assert "needs CANN's aclnnCast" in without
    else:
        assert without == "[65504.0]"


def test_a_910b_does_not_need_it(tmp_path):
    process = on_simulator("--soc", "ascend910b", "--cann-cast-names", "true", cwd=tmp_path)
    assert_succeeded(process)
    assert "not needed on ascend910b" in process.stdout
