"""Packages that CANN passes over in silence fail on the stand-in too, and Python says why."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from simulator.cann import command
from tests.support.host import REPOSITORY

PROGRAM = """
from ms_cast_v3 import ascend
from tests.route.on_chip import acl
try:
    acl.call("aclnnCastV3", acl.tensor([1], "float32"), 1, acl.blank((1,), "float16"))
except acl.AclnnError:
    print("CANN refuses.")
try:
    ascend.activate("ascend310p")
except ascend.VendorError as error:
    print(error.problem)
"""


@pytest.mark.parametrize(
    ("name", "compiler", "words"),
    [
        ("ops", "9.1.0", None),
        ("built-in-ops", "9.1.0", "a path that holds 'built-in'"),
        ("ops", "9.2.0", "this CANN loads only >=6.3, <=9.1"),
    ],
)
def test_python_refuses_just_what_cann_passes_over(tmp_path, name, compiler, words):
    environment = command.environment("ascend310p")
    simulated = Path(environment["ASCEND_CUSTOM_OPP_PATH"].partition(":")[0])
    package = shutil.copytree(simulated, tmp_path / name)
    (package / "version.info").write_text(f"custom_opp_compiler_version={compiler}\n")
    environment["ASCEND_CUSTOM_OPP_PATH"] = str(package)
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], env=environment, cwd=REPOSITORY, text=True
    )
    assert (output.startswith("CANN refuses.") and words in output) if words else output == ""
