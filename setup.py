"""Builds the CPU library. Everything else about the package is in pyproject.toml."""

from __future__ import annotations

import os
import runpy
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

ROOT = Path(__file__).resolve().parent


class BuildCpuLibrary(build_ext):
    """Builds a plain shared library: MindSpore and ctypes load it, and it never calls Python."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def build_extension(self, ext: Extension) -> None:
        native = runpy.run_path(str(ROOT / "op_cpu" / "build.py"))
        try:
            native["build_library"](Path(self.get_ext_fullpath(ext.name)), Path(self.build_temp))
        except native["BuildError"] as error:
            raise CompileError(str(error)) from None


setup(
    ext_modules=[Extension("ms_cast_v3.libms_cast_v3_cpu", sources=[])],
    cmdclass={"build_ext": BuildCpuLibrary},
)
