"""Checks kernels for what g++ accepts and the device compiler does not.

The device compiler descends from clang. In its HIP device mode, clang enforces `__aicore__` and the
address spaces of ascendc/language.h; the other faults show in the code that it generates.
"""

from __future__ import annotations

import re

from . import build

_DEVICE_MODE = ("-x", "hip", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-S", "-emit-llvm")
# The standard headers stay host code; the stand-in API is for both sides.
_PRELUDE = (
    *(f"#include <{header}>" for header in ("cstddef", "cstdint", "type_traits")),
    "#pragma clang force_cuda_host_device begin",
    '#include "kernel_operator.h"',
    "#pragma clang force_cuda_host_device end",
)
_FUNCTION = re.compile(r"^define [^@]*@([\w.]+)(.*?)^}", re.MULTILINE | re.DOTALL)
_GLOBAL = re.compile(r"^@(?!\.str|llvm\.|__hip)([\w.]+) = ", re.MULTILINE)
_STAND_IN = re.compile(r"(__const\.)?_ZZ?NK?(7AscendC|10ms_cast_v33sim|4half)")
_FORBIDDEN = {
    "computes in double": r"\bdouble\b",
    "converts between float and an unsigned type or bool": r"\b(uitofp|fptoui)\b",
    "casts a pointer out of its address space": r"addrspacecast [^\n]*addrspace\([13]\)\*? %",
    "calls the standard library": r"call [^\n]*@_ZN?K?St",
}


def check_device_language(kernels: build.Kernels, soc: str) -> None:
    """Raises BuildError with clang's message, or with each function at fault."""
    source = build.generated_source([*_PRELUDE, *kernels.lines()])
    code = build.clang([*build.kernel_flags(soc), *_DEVICE_MODE, "-o", "-", str(source)])
    faults = [
        f"{name} is a global in memory"
        for name in _GLOBAL.findall(code)
        if not _STAND_IN.match(name)
    ]
    functions = dict(_FUNCTION.findall(code))
    faults += [
        f"{name} is not device code"
        for name in map(kernels.name, kernels.types)
        if name not in functions
    ]
    faults += [
        f"{name} {fault}"
        for name, body in functions.items()
        if not _STAND_IN.match(name)
        for fault, pattern in _FORBIDDEN.items()
        if re.search(pattern, body)
    ]
    if faults:
        raise build.BuildError("\n".join(faults))
