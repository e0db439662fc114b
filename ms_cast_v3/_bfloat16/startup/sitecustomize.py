"""Loads the vendor library as soon as MindSpore is imported.

MindSpore itself loads it only for its first aclnn call, and by then a single operator such as
Conv2D may have run unprotected. This file imports nothing of the package, since the Python that
`ms-cast-v3 run` starts may not have it.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

#: Holds the library's path, in a command under `ms-cast-v3 run` and in all that it starts.
VARIABLE = "MS_CAST_V3_BFLOAT16"


def on_ascend(action: Callable[[], object]) -> None:
    """Run `action` once MindSpore has been imported, if it has found an Ascend device."""

    def if_on_ascend(mindspore: ModuleType) -> None:
        if mindspore.get_context("device_target") == "Ascend":
            action()

    if imported := sys.modules.get("mindspore"):
        if_on_ascend(imported)
    else:
        sys.meta_path.insert(0, _AfterImport("mindspore", if_on_ascend))


class _AfterImport:
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec: Any = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                self._action(module)

            spec.loader.exec_module = execute_and_act
        return spec


def _enable_with_the_device() -> None:
    enable = ctypes.CDLL(os.environ[VARIABLE]).MsCastV3EnableBfloat16WithTheDevice
    enable.restype = ctypes.c_char_p
    if reason := enable():
        sys.exit(f"ms-cast-v3 run: bfloat16 cannot be enabled: {reason.decode(errors='replace')}.")


def _run_the_file_that_this_one_hides() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    spec: Any = PathFinder.find_spec(__name__)
    if spec is not None and spec.loader is not None:
        del sys.modules[__name__]
        __import__(__name__)


if __name__ == "sitecustomize":
    if os.environ.get(VARIABLE):
        on_ascend(_enable_with_the_device)
    _run_the_file_that_this_one_hides()
