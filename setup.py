"""Builds the CPU library and bundles the device sources. The rest is in pyproject.toml."""

from __future__ import annotations

import os
import runpy
import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError

ROOT = Path(__file__).resolve().parent
DEVICE_SOURCES = ("op_host", "op_kernel", "op_proto")


class BuildCpuLibrary(build_ext):
    """Builds one shared library for MindSpore and for Python, with no header of either."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def build_extension(self, ext: Extension) -> None:
        native = runpy.run_path(str(ROOT / "op_cpu" / "build.py"))
        try:
            native["build_library"](Path(self.get_ext_fullpath(ext.name)), Path(self.build_temp))
        except native["BuildError"] as error:
            raise CompileError(str(error)) from None


class BundleDeviceSources(build_py):
    """Adds what `ms-cast-v3 install` compiles with the user's CANN, and the operator table."""

    def run(self) -> None:
        if self.editable_mode:  # The package then reads the checkout's own folders.
            super().run()
            return
        package = Path(self.build_lib, "ms_cast_v3")
        shutil.rmtree(package, ignore_errors=True)  # An earlier build may hold deleted files.
        super().run()
        for folder in DEVICE_SOURCES:
            shutil.copytree(
                ROOT / folder, package / "_sources" / folder, ignore=shutil.ignore_patterns(".*")
            )


class WheelForAnyPython(bdist_wheel):
    """The library depends on the platform, but uses only the ABI that all Pythons share."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    ext_modules=[Extension("ms_cast_v3.libms_cast_v3_cpu", sources=[])],
    cmdclass={
        "bdist_wheel": WheelForAnyPython,
        "build_ext": BuildCpuLibrary,
        "build_py": BundleDeviceSources,
    },
)
