"""The sdist builds a wheel that is complete, and runs the main job outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from mindspore.common import np_dtype

from ms_cast_v3._core.paths import source_root
from tests.support import inputs

pytestmark = pytest.mark.cpu_only

ROOT = source_root()


def _build(kind, project):
    hook = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    environment = {**os.environ, "CXXFLAGS": "-O0"}  # Other tests see to the optimised build.
    subprocess.run([sys.executable, "-c", hook], cwd=project, env=environment, check=True)
    (product,) = (project / "dist").iterdir()
    return product


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder / "checkout", ignore=leftovers)
    with tarfile.open(_build("sdist", folder / "checkout")) as archive:
        archive.extractall(folder / "sdist")
    (project,) = (folder / "sdist").iterdir()
    return _build("wheel", project)


@pytest.fixture(scope="module")
def cast_weights(wheel):
    """Runs the example with the wheel's files ahead of any other copy of the package."""
    site = wheel.parent / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)

    def run(*arguments):
        command = [sys.executable, ROOT / "examples" / "cast_weights.py", *arguments]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run


def test_the_wheel_holds_the_library_and_every_source(wheel):
    folders = {
        "ms_cast_v3": "",
        **dict.fromkeys(["op_host", "op_kernel", "op_proto"], "ms_cast_v3/_sources/"),
    }
    expected = {
        prefix + path.relative_to(ROOT).as_posix()
        for folder, prefix in folders.items()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and path.suffix != ".pyc"
    }
    assert {"ms_cast_v3/py.typed", "ms_cast_v3/libms_cast_v3_cpu.so"} < expected
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert "-py3-none-linux_" in wheel.name


def test_the_example_casts_a_weight_file(cast_weights):
    weights = inputs.bits_of(np.linspace(-3, 3, 600).reshape(20, 30), "bfloat16")
    tensors = {"weight": weights.view(np_dtype.bfloat16), "steps": np.arange(3)}
    safetensors.numpy.save_file(tensors, "model.safetensors")
    result = cast_weights("model.safetensors")
    assert "Tensors: 1, values: 600" in result.stdout, result.stderr
    assert "\n0 results differ" in result.stdout


def test_the_example_names_a_missing_file(cast_weights):
    result = cast_weights("models/missing.safetensors")
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
    assert "missing.safetensors" in result.stderr
