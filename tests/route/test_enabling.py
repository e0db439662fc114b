"""`ms-cast-v3 run` and `enable_bfloat16`: when they take effect, and what they leave alone."""

import os
import shutil
import signal
import subprocess
import sys

import mindspore
import pytest

import ms_cast_v3
from ms_cast_v3.ascend import manifest
from simulator.cann.command import environment
from tests.route.simulated import assert_succeeded, on_simulator

RUN = (sys.executable, "-m", "ms_cast_v3", "run")

#: A single operator comes first, since MindSpore loads no vendor library for one.
PRODUCTS = """
import mindspore as ms, numpy as np
x = ms.Tensor(np.full((1, 1, 2, 2), 2.0**20, np.float32))
ones, layer = ms.Tensor(np.ones((2, 2), np.float32)), ms.nn.Conv2d(1, 1, 1, weight_init="ones")
pool = ms.nn.MaxPool2d(2)

def products(x):
    return layer(x), pool(x), ms.mint.matmul(x, ones)

compiled = ms.jit(products)

def show():
    print("gives", *(each.asnumpy().max() for each in (*products(x), *compiled(x))))
"""
BARE, PROTECTED = "65504.0 65504.0 131008.0", "1048576.0 1048576.0 2097152.0"

OTHER_VENDOR = """
#include <cstdio>
extern "C" int aclnnMatmulGetWorkspaceSize() { return std::puts("the other vendor"), 7; }
extern "C" int aclnnMatmul() { return 7; }
"""


def results(folder, program, *launcher, python=(), **variables):
    (folder / "program.py").write_text(program)
    process = on_simulator(
        *launcher, sys.executable, *python, "program.py", cwd=folder, **variables
    )
    lines = process.stdout.splitlines()
    return process, [line.removeprefix("gives ") for line in lines if line.startswith("gives")]


def test_importing_changes_nothing_and_enabling_late_leaves_nothing_bare(tmp_path):
    program = f"import ms_cast_v3\n{PRODUCTS}\nshow()\nms_cast_v3.enable_bfloat16()\nshow()"
    process, shown = results(tmp_path, program)
    assert_succeeded(process)
    assert shown == [f"{BARE} {BARE}", f"{PROTECTED} {PROTECTED}"]


def test_run_protects_from_the_first_operator_and_keeps_a_user_s_sitecustomize(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "sitecustomize.py").write_text("MARK = 'own'")
    program = f"{PRODUCTS}\nshow()\nimport sitecustomize\nprint('gives', sitecustomize.MARK)"
    process, shown = results(tmp_path, program, *RUN, PYTHONPATH=str(tmp_path / "own"))
    assert_succeeded(process)
    assert shown == [f"{PROTECTED} {PROTECTED}", "own"]


def test_a_python_that_run_cannot_reach_fails(tmp_path):
    process, shown = results(tmp_path, f"{PRODUCTS}\nshow()", *RUN, python=["-E"])
    assert (process.returncode != 0, shown) == (True, [])
    assert "reaches Python through PYTHONPATH" in process.stdout


def test_a_mindspore_that_has_not_been_run_is_refused(tmp_path):
    """The library reads the release beside MindSpore's plugin, so that one file is a real copy."""
    source = os.path.dirname(mindspore.__file__)
    copy = shutil.copytree(source, tmp_path / "mindspore", copy_function=os.symlink)
    for name in ("_c_expression*.so", "lib/*.so", "lib/plugin/*.so*", "lib/plugin/ascend/*.so"):
        for link in copy.glob(name):
            target = link.resolve()
            link.unlink()
            shutil.copy(target, link)
    (copy / "version.py").unlink()
    (copy / "version.py").write_text("__version__ = '2.11.0'\n")
    process, shown = results(tmp_path, f"{PRODUCTS}\nshow()", *RUN)
    assert (process.returncode != 0, shown) == (True, [])
    assert "has not been run on MindSpore 2.11.0; pip install mindspore==" in process.stdout


def test_another_vendor_gets_the_calls_that_are_not_ours_but_may_not_hide_ours(tmp_path):
    library = tmp_path / "other" / manifest.API_LIBRARY
    library.parent.mkdir(parents=True)
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", library]
    subprocess.run(command, input=OTHER_VENDOR, text=True, check=True)
    program = """
import os, sys
paths = [os.environ["ASCEND_CUSTOM_OPP_PATH"], os.path.abspath("other")]
os.environ["ASCEND_CUSTOM_OPP_PATH"] = ":".join(paths[:: %d])
import mindspore as ms
x = ms.Tensor([[2.0**20, 0]] * 2)
print("gives", ms.mint.matmul(x, x).asnumpy().max(), flush=True)
ms.mint.matmul(x.half(), x.half()).asnumpy()
"""
    process, shown = results(tmp_path, program % 1, *RUN)
    assert list(map(float, shown)) == [pytest.approx(2.0**40)]
    assert "the other vendor" in process.stdout
    process, shown = results(tmp_path, program % -1, *RUN)
    assert (shown, f"{library} answers aclnn" in process.stdout) == ([], True)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["sh", "-c", 'echo "$0|$1" >&2; exit 3', "--help", "a b*"], 3, "--help|a b*"),
        (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM, ""),
        (["no-such-program"], 127, "cannot run 'no-such-program'"),
        ([], 2, "give a command"),
    ],
)
def test_the_command_s_arguments_status_and_signals_pass_through(words, status, said):
    variables = environment("ascend310p")
    done = subprocess.run([*RUN, *words], env=variables, capture_output=True, text=True)
    assert (done.returncode, said in done.stderr) == (status, True)


@pytest.mark.parametrize("soc", ["ascend910b", None])
def test_a_910b_and_the_cpu_are_left_alone_and_run_says_so(soc, tmp_path):
    variables = environment(soc) if soc else {**os.environ, "XDG_DATA_HOME": str(tmp_path)}
    command = [*RUN, "sh", "-c", "echo ${MS_CAST_V3_BFLOAT16-unset}"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.stdout, "nothing changes" in done.stderr) == ("unset\n", True)
    assert ms_cast_v3.enable_bfloat16() is None
