"""Builds kernels that tell the cost model how much their scalar unit works.

The device compiler descends from clang. So clang inlines and optimises the unmodified kernel, and
the operations left in its intermediate code are counted: arithmetic, comparisons, conditional
branches, and loads and stores of objects that registers cannot hold. Passing a call of the API its
arguments is not, since `call_cycles` covers that. Each stretch of code then reports its count.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from . import build
from .cost_model import DIVISION_OPERATIONS

_TO_TEXT = ("-O2", "-fPIC", "-S", "-emit-llvm", "-o", "-")
# A Violation still has to pass through the kernel.
_TRANSLATE = (
    *(*_TO_TEXT, "-Xclang", "-disable-llvm-passes", "-fno-exceptions", "-funwind-tables"),
    *("-fvisibility=hidden", "-ffp-contract=off", "-w"),
)
_OPTIMISE = (
    *(*_TO_TEXT, "-mllvm", "-inline-threshold=1000000", "-fno-vectorize", "-fno-slp-vectorize"),
    *("-x", "ir", "-"),
)

_STAND_IN = re.compile(r"@_ZNK?(7AscendC|4half)")
_SIMULATOR = "@_ZN10ms_cast_v33sim"
_REPORT = "@ms_cast_v3_sim_scalar_work"
_BODY = re.compile(r"(^define .*\n)((?s:.*?))(?=^})", re.MULTILINE)
_INSTRUCTION = re.compile(r"  (?:(%[\w.]+) = )?(?:tail )?([a-z]+)(.*)")
_VALUE = re.compile(r"%(?!struct\.|class\.|union\.)[\w.]+")

#: These only give a value another name.
_RENAMING = {"phi", "bitcast", "zext", "sext", "trunc", "ptrtoint", "inttoptr", "freeze"}
_RENAMING |= {"extractvalue", "insertvalue"}
_NOT_EXECUTED = {"alloca", "ret", "unreachable"}
_NOTES = re.compile(r"@llvm\.(lifetime|invariant|assume|experimental)")
#: What happens next is timed, or may not follow from what came before.
_ENDS_A_STRETCH = {"call", "br", "switch", "ret"}


class _Instruction(NamedTuple):
    result: str
    opcode: str
    operands: Sequence[str]  # Those that are not constants.
    line: str

    @staticmethod
    def parse(line: str) -> _Instruction:
        match = _INSTRUCTION.match(line)
        result, opcode, rest = match.groups("") if match else ("", "", "")
        operands = _VALUE.findall(rest)
        if opcode == "getelementptr" and len(operands) <= 1:
            opcode = "bitcast"  # A constant offset is a part of the load or store.
        elif opcode == "call" and "@llvm.mem" in rest:
            opcode, operands = "store", operands[::-1]  # The target comes last, as in a store.
        elif opcode == "call" and "@llvm." in rest:
            opcode = "" if _NOTES.search(rest) else "arithmetic"
        return _Instruction(result, opcode, operands, line)


def _operations(code: Sequence[_Instruction]) -> Iterator[int]:
    """What each line of a function costs."""
    makers = {one.result: one for one in code if one.result}

    def base(pointer: str) -> str:
        while pointer in makers and makers[pointer].opcode in ("bitcast", "getelementptr"):
            if not makers[pointer].operands:
                break
            pointer = makers[pointer].operands[0]
        return pointer

    # The values that the kernel computes with, as against those that it only hands on.
    passive = _RENAMING | _NOT_EXECUTED | {"", "load", "store", "call"}
    pending = [name for one in code if one.opcode not in passive for name in one.operands]
    used = set()
    while pending:
        name = pending.pop()
        if name in makers and name not in used:
            used.add(name)
            pending += makers[name].operands
    # The stack objects that registers could hold, were it not for the simulator's references.
    in_registers = {one.result for one in code if one.opcode == "alloca"}
    in_registers -= {base(one.result) for one in code if one.opcode == "getelementptr"}

    def in_memory(access: _Instruction) -> bool:
        return not access.operands or base(access.operands[-1]) not in in_registers

    for one in code:
        if one.opcode == "load":
            yield one.result in used and in_memory(one)
        elif one.opcode == "store":
            yield in_memory(one)
        elif one.opcode == "br":
            yield " i1 " in one.line
        elif one.opcode.endswith(("div", "rem")):
            yield DIVISION_OPERATIONS
        else:
            yield one.opcode not in passive


def _with_reports(function: re.Match[str]) -> str:
    if _STAND_IN.search(function[1]):
        return function[0]
    code = [_Instruction.parse(line) for line in function[2].splitlines()]
    lines, unreported = [], 0
    for one, operations in zip(code, _operations(code)):
        unreported += operations
        if unreported and one.opcode in _ENDS_A_STRETCH:
            lines.append(f"  call void {_REPORT}(i64 {unreported})")
            unreported = 0
        lines.append(one.line)
    return function[1] + "\n".join(lines) + "\n"


def _for_the_optimiser(code: str, key: int) -> str:
    """Makes the unoptimised code more like what the device compiler sees."""

    # Like an instruction, the simulator neither keeps a pointer nor writes through a reference.
    # Without knowing that, the kernel would load all its state again after every call.
    def as_instruction(declaration: re.Match[str]) -> str:
        line = re.sub(r"(\*|\bptr) (?=noundef)", r"\1 nocapture ", declaration[0])
        return line.replace(" dereferenceable(", " readonly dereferenceable(")

    # The calls of the API stay calls, so that what they do is not taken for the kernel's work.
    def as_call(function: re.Match[str]) -> str:
        if _STAND_IN.search(function[1]) and _SIMULATOR in function[2]:
            return re.sub(r" (?=#\d)", " noinline ", function[1]) + function[2]
        return function[0]

    code = re.sub(rf"(?m)^declare .*{_SIMULATOR}.*", as_instruction, code)
    code = _BODY.sub(as_call, code)
    # No linker will replace a function, so its body can be trusted.
    code = re.sub(r"(?m)^\$.* = comdat any\n|,? comdat(\(.*?\))?", "", code)
    code = code.replace("define linkonce_odr hidden", "define internal")
    # CANN builds each tiling key's branch alone.
    return re.sub(rf"call .*TilingKeyIs\w+\(i64 (noundef )?(?!{key}\))\d+\).*", "or i1 0, 0", code)


def compile_counted(kernels: build.Kernels, soc: str, key: int) -> Path:
    """As `build.compile_kernels`, for one tiling key."""
    source = build.kernel_source(kernels, soc)

    def make(library: Path) -> None:
        code = build.clang([*build.kernel_flags(soc), *_TRANSLATE, str(source)])
        code = build.clang(_OPTIMISE, _for_the_optimiser(code, key))
        code = f"{_BODY.sub(_with_reports, code)}\ndeclare void {_REPORT}(i64)\n"
        link = ["-shared", "-fPIC", *build.runtime_link_flags(), "-o", str(library)]
        build.clang([*link, "-x", "ir", "-"], code)

    recipe = [*build.kernel_flags(soc), _clang_version(), f"{key} {DIVISION_OPERATIONS}"]
    return build.cached(f"{kernels.function}_{soc}_counted", [source, Path(__file__)], recipe, make)


@functools.cache
def _clang_version() -> str:
    return build.clang(["--version"])
