"""Programs that some tests need, such as QEMU and clang."""

import os
import shutil

import pytest


def require(*programs):
    """Skip the test if a program is missing. Under CI=true that is a failure."""
    __tracebackhide__ = True
    if missing := [program for program in programs if not shutil.which(program)]:
        reason = f"needs {' and '.join(missing)}"
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(f"{reason}; with CI set, that is no reason to skip", pytrace=False)
        pytest.skip(reason)
