"""Builds the simulator, and each operator's tiling and kernels, with g++. Builds are cached."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_cast_v3._core.table import OPERATORS, SIGNATURES, TYPES, file_stem

from . import chips
from .chips import SOCS as SOCS

SIMULATOR = Path(__file__).resolve().parent
REPOSITORY = SIMULATOR.parent
HOST_INCLUDE = SIMULATOR / "host" / "include"
CACHE = Path(os.environ.get("MS_CAST_V3_SIMULATOR_CACHE") or REPOSITORY / "build" / "simulator")

#: The folder that holds op_kernel/, op_host/ and op_proto/. `use_copy` changes it.
SOURCES = REPOSITORY
#: Whether to build each combination of types alone when it first runs, which suits a few of them.
ONE_AT_A_TIME = bool(os.environ.get("MS_CAST_V3_SIMULATOR_ONE_AT_A_TIME"))

STRICT = ("-Wall", "-Wextra", "-Werror", "-fvisibility=hidden", "-ffp-contract=off")
_EXPORT = 'extern "C" __attribute__((visibility("default")))'
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


class BuildError(RuntimeError):
    """The compiler is missing, or refused a source."""


def _run(compiler: str, package: str, arguments: Sequence[str], source: str = "") -> str:
    if shutil.which(compiler) is None:
        raise BuildError(
            f"the simulator needs {compiler} on PATH; install it, e.g. `apt install {package}`"
        )
    command = [compiler, *arguments]
    done = subprocess.run(command, input=source, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BuildError(f"{' '.join(command)}\n{done.stderr}")
    return done.stdout


_compile = functools.partial(_run, "g++", "g++")
clang = functools.partial(_run, "clang++", "clang")


@functools.cache
def _toolchain() -> bytes:
    """Differs between compilers, and between processors that -march=native tells apart."""
    macros = _compile(["-march=native", "-dM", "-E", "-x", "c++", os.devnull])
    return "\n".join(sorted(macros.splitlines())).encode()


def _fingerprint(sources: Iterable[Path], flags: Sequence[str]) -> str:
    """A hash of the flags, the sources and all that they include from the flags' -I folders."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I") and flag != "-I"]
    folders += [Path(path) for flag, path in zip(flags, flags[1:]) if flag == "-I"]
    # Checkouts that share a cache share its builds too.
    portable = repr(flags).replace(str(SOURCES), "").replace(str(REPOSITORY), "")
    digest = hashlib.sha256(_toolchain() + portable.encode())
    pending, seen = [source.resolve() for source in sources], set()
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        text = path.read_bytes()
        digest.update(hashlib.sha256(text).digest())
        for name in dict.fromkeys(_INCLUDE.findall(text)):
            found = (folder / name.decode() for folder in (path.parent, *folders))
            pending += [header.resolve() for header in found if header.is_file()]
    return digest.hexdigest()[:16]


def cached(
    name: str, sources: Sequence[Path], flags: Sequence[str], make: Callable[[Path], object]
) -> Path:
    """Has `make` write lib<name>.so, unless the same sources and flags have built it before."""
    library = CACHE / f"{name}-{_fingerprint(sources, flags)}" / f"lib{name}.so"
    if library.exists():
        return library
    library.parent.mkdir(parents=True, exist_ok=True)
    with (library.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".partial")
            make(partial)
            partial.replace(library)
    return library


def cached_library(
    name: str, sources: Sequence[Path], flags: Sequence[str], link: Sequence[str | Path] = ()
) -> Path:
    """lib<name>.so, as g++ builds it."""
    options = [str(option) for option in (*flags, *link)]
    arguments = ["-shared", "-fPIC", *map(str, sources), *options]
    return cached(name, sources, options, lambda path: _compile([*arguments, "-o", str(path)]))


def generated_source(lines: Iterable[str]) -> Path:
    """A file in the cache that holds these lines."""
    text = "".join(f"{line}\n" for line in lines).encode()
    path = CACHE / "sources" / f"{hashlib.sha256(text).hexdigest()[:16]}.cpp"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Threads and processes may write the same source at once, so each has a name of its own.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(text)
        Path(partial.name).replace(path)
    return path


@functools.cache
def runtime_library() -> Path:
    """The simulated chip and its launcher. One translation unit parses the STL only once."""
    sources = sorted([*SIMULATOR.glob("chip/*.cpp"), *SIMULATOR.glob("host/*.cpp")])
    includes = [f'#include "{path.relative_to(REPOSITORY)}"' for path in sources]
    # The vectoriser needs to know that lane arithmetic neither traps nor sets errno.
    speed = ("-O2", "-ftree-vectorize", "-march=native", "-fno-trapping-math", "-fno-math-errno")
    return cached_library(
        "ms_cast_v3_sim",
        [generated_source([*includes, *chips.definition_lines()])],
        [
            "-std=c++17",
            *STRICT,
            *speed,
            "-fno-strict-aliasing",
            f"-I{REPOSITORY}",
            f"-I{HOST_INCLUDE}",
        ],
        ["-Wl,-soname,libms_cast_v3_sim.so", "-ldl"],
    )


@functools.cache
def tiling_library(op_type: str) -> Path:
    """An operator's tiling function, compiled as C++11 like CANN's own build."""
    stem = file_stem(op_type)
    lines = [
        f'#include "op_host/{stem}_tiling.cpp"',
        f"{_EXPORT} const auto ms_cast_v3_tiling = &ms_cast_v3::Tile{op_type};",
    ]
    flags = ["-std=c++11", *STRICT, f"-I{SOURCES}", f"-I{HOST_INCLUDE}"]
    return cached_library(f"{stem}_tiling", [generated_source(lines)], flags)


class Kernels(NamedTuple):
    """A kernel's source, and the combinations of types to build it for."""

    entry: str
    function: str
    tensors: Sequence[str]
    types: Sequence[Sequence[str]]

    @staticmethod
    def of(op_type: str, types: Sequence[Sequence[str]] | None = None) -> Kernels:
        stem, definition = file_stem(op_type), OPERATORS[op_type]
        tensors = [*definition["inputs"], *definition["outputs"]]
        return Kernels(f"op_kernel/{stem}.cpp", stem, tensors, types or SIGNATURES[op_type])

    def name(self, combination: Sequence[str]) -> str:
        return "_".join([self.function, *combination])

    def lines(self) -> Iterator[str]:
        """Includes the source once for each combination, as CANN compiles it."""
        macros = [f"DTYPE_{tensor.upper()}" for tensor in self.tensors]
        for combination in self.types:
            spellings = [TYPES[name].c_type for name in combination]
            definitions = {self.function: self.name(combination), **dict(zip(macros, spellings))}
            yield from (f"#define {macro} {value}" for macro, value in definitions.items())
            yield f'#include "{self.entry}"'
            yield from (f"#undef {macro}" for macro in definitions)


def kernel_flags(soc: str) -> list[str]:
    folders = (SIMULATOR / "ascendc", SOURCES, REPOSITORY)
    return ["-std=c++17", "-O0", *chips.compiler_macros(soc), *(f"-I{path}" for path in folders)]


def kernel_source(kernels: Kernels, soc: str) -> Path:
    """The kernels, and the table by which the launcher finds them."""
    arguments = ", ".join(f"at[{index}]" for index in range(len(kernels.tensors) + 2))
    lines = ['#include "kernel_operator.h"', *kernels.lines()]
    lines.append("static const ms_cast_v3::sim::KernelEntry kEntries[] = {")
    for combination in kernels.types:
        numbers = ", ".join(str(TYPES[name].cann) for name in combination)
        call = f"{kernels.name(combination)}({arguments});"
        lines.append(f"{{{{{numbers}}}, [](uint8_t** at) {{ {call} }}}},")
    lines.append(
        f"}}; {_EXPORT} const ms_cast_v3::sim::KernelTable ms_cast_v3_kernels = "
        f'{{"{soc}", {len(kernels.tensors)}, {len(kernels.types)}, kEntries}};'
    )
    return generated_source(lines)


def compile_kernels(kernels: Kernels, soc: str) -> Path:
    """One library. It leaves the runtime's symbols open, for the runtime that loads it."""
    flags = [*kernel_flags(soc), *STRICT, "-Wdouble-promotion"]
    sources = [kernel_source(kernels, soc)]
    return cached_library(f"{kernels.function}_{soc}", sources, flags, runtime_link_flags())


@functools.cache
def runtime_link_flags() -> Sequence[str]:
    """An empty library with the runtime's soname, so that kernels build without the runtime."""
    stub = cached_library("stub", [generated_source([])], ["-Wl,-soname,libms_cast_v3_sim.so"])
    return "-Wl,--no-as-needed", str(stub)


@functools.cache
def kernel_library(op_type: str, soc: str, only: tuple[str, ...] | None = None) -> Path:
    """An operator's kernels for one chip: for every combination of types, or `only` for one."""
    return compile_kernels(Kernels.of(op_type, [only] if only else None), soc)


def use_copy(folder: Path) -> None:
    """From now on, build tiling and kernels from this copy of the sources, one binary at a time."""
    global SOURCES, ONE_AT_A_TIME
    SOURCES, ONE_AT_A_TIME = folder, True
    kernel_library.cache_clear()
    tiling_library.cache_clear()


def library_for(op_type: str, soc: str, types: tuple[str, ...]) -> Path:
    """A library that has these types of inputs and outputs, if the operator does."""
    if ONE_AT_A_TIME and types in SIGNATURES[op_type]:
        return kernel_library(op_type, soc, types)
    return kernel_library(op_type, soc)
