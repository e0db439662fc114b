"""What an ops.Custom needs to run on the Ascend target."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from mindspore._c_expression import MSContext

from . import vendor
from ._entries import MOD_ENTRY, cast_entry

_SHIM_VARIABLE = "MS_COMPILER_CACHE_PATH"
_constructing = threading.RLock()


class Kernel(NamedTuple):
    """An aclnn entry. PyNative looks it up by the reg_info's `name`, graph mode by `func`."""

    name: str
    func: str


def cast_kernel(round_mode: str | None, saturate: bool) -> Kernel:
    """The entry that casts x to y's type with these options."""
    return _kernel(cast_entry(round_mode, saturate))


def mod_kernel() -> Kernel:
    """The entry that takes x1 modulo x2."""
    return _kernel(MOD_ENTRY)


def _kernel(entry: str) -> Kernel:
    package = vendor.activate(MSContext.get_instance().get_ascend_soc_version(), entry)
    return Kernel(entry, f"{package / 'op_api' / 'lib' / 'libcust_opapi.so'}:{entry}")


@contextmanager
def constructing() -> Iterator[None]:
    """Wraps ops.Custom's constructor, which compiles a shim for the entry with g++.

    Left alone, MindSpore puts the shim under the working directory and refers to it by a relative
    path. That fails in a read-only folder, after a chdir, and when two processes start together.
    """
    with _constructing:
        if _SHIM_VARIABLE in os.environ:
            yield
            return
        os.environ[_SHIM_VARIABLE] = _shim_folder()
        try:
            yield
        finally:
            del os.environ[_SHIM_VARIABLE]


@cache
def _shim_folder() -> str:
    folder = tempfile.mkdtemp(prefix="ms_cast_v3-")
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # a forked child must not take it from its parent
            shutil.rmtree(folder, ignore_errors=True)

    return folder
