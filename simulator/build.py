"""Builds the simulator, and each operator's tiling and kernels, with g++. Builds are cached."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from ms_cast_v3._core.table import OPERATORS, SIGNATURES, TYPES, file_stem

SIMULATOR = Path(__file__).resolve().parent
REPOSITORY = SIMULATOR.parent
HOST_INCLUDE = SIMULATOR / "host" / "include"
CACHE = Path(os.environ.get("MS_CAST_V3_SIMULATOR_CACHE") or REPOSITORY / "build" / "simulator")

#: Each chip's __CCE_AICORE__.
SOCS = {"ascend310p": 200, "ascend910b": 220}

STRICT = ("-Wall", "-Wextra", "-Werror", "-fvisibility=hidden", "-ffp-contract=off")
_EXPORT = 'extern "C" __attribute__((visibility("default")))'
_INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


class BuildError(RuntimeError):
    """The compiler is missing, or refused a source."""


def require_soc(soc: str) -> None:
    if soc not in SOCS:
        raise ValueError(f"the simulator has {' and '.join(SOCS)}, not {soc!r}")


def _compile(arguments: Sequence[str]) -> str:
    if shutil.which("g++") is None:
        raise BuildError("the simulator needs g++ on PATH; install it, e.g. `apt install g++`")
    done = subprocess.run(["g++", *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BuildError(f"g++ {' '.join(arguments)}\n{done.stderr}")
    return done.stdout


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
    digest = hashlib.sha256(_toolchain() + repr(flags).replace(str(REPOSITORY), "").encode())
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


def cached_library(
    name: str, sources: Sequence[Path], flags: Sequence[str], link: Sequence[str | Path] = ()
) -> Path:
    """Build lib<name>.so, unless the same sources and flags have built it before."""
    options = [str(option) for option in (*flags, *link)]
    library = CACHE / f"{name}-{_fingerprint(sources, options)}" / f"lib{name}.so"
    if library.exists():
        return library
    library.parent.mkdir(parents=True, exist_ok=True)
    with (library.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".partial")
            _compile(["-shared", "-fPIC", "-o", str(partial), *map(str, sources), *options])
            partial.replace(library)
    return library


def generated_source(lines: Iterable[str]) -> Path:
    """A file in the cache that holds these lines."""
    text = "".join(f"{line}\n" for line in lines).encode()
    path = CACHE / "sources" / f"{hashlib.sha256(text).hexdigest()[:16]}.cpp"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(text)
        partial.replace(path)
    return path


@functools.cache
def runtime_library() -> Path:
    """The simulated chip and its launcher. One translation unit parses the STL only once."""
    sources = sorted([*SIMULATOR.glob("chip/*.cpp"), *SIMULATOR.glob("host/*.cpp")])
    # The vectoriser needs to know that lane arithmetic neither traps nor sets errno.
    speed = ("-O2", "-ftree-vectorize", "-march=native", "-fno-trapping-math", "-fno-math-errno")
    return cached_library(
        "ms_cast_v3_sim",
        [generated_source(f'#include "{path.relative_to(REPOSITORY)}"' for path in sources)],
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
    flags = ["-std=c++11", *STRICT, f"-I{REPOSITORY}", f"-I{HOST_INCLUDE}"]
    return cached_library(f"{stem}_tiling", [generated_source(lines)], flags)


def compile_kernels(
    entry: Path, function: str, tensors: Sequence[str], soc: str, types: Sequence[Sequence[str]]
) -> Path:
    """Build `function` once for each combination of types, as CANN does, but in one library.

    The library leaves the runtime's symbols open: the runtime that loads it supplies them.
    """
    require_soc(soc)
    macros = [f"DTYPE_{tensor.upper()}" for tensor in tensors]
    arguments = ", ".join(f"at[{index}]" for index in range(len(tensors) + 2))
    included = entry.relative_to(REPOSITORY) if entry.is_relative_to(REPOSITORY) else entry
    lines, rows = ['#include "kernel_operator.h"'], []
    for combination in types:
        renamed = "_".join([function, *combination])
        spellings = [TYPES[name].c_type for name in combination]
        definitions = {function: renamed, **dict(zip(macros, spellings))}
        lines += [f"#define {macro} {value}" for macro, value in definitions.items()]
        lines += [f'#include "{included}"', *(f"#undef {macro}" for macro in definitions)]
        numbers = ", ".join(str(TYPES[name].cann) for name in combination)
        rows.append(f"{{{{{numbers}}}, [](uint8_t** at) {{ {renamed}({arguments}); }}}},")
    lines += ["static const ms_cast_v3::sim::KernelEntry kEntries[] = {", *rows, "};"]
    lines.append(
        f"{_EXPORT} const ms_cast_v3::sim::KernelTable ms_cast_v3_kernels = "
        f'{{"{soc}", {len(tensors)}, {len(rows)}, kEntries}};'
    )
    flags = [
        *("-std=c++17", "-O0", *STRICT, "-Wdouble-promotion", f"-D__CCE_AICORE__={SOCS[soc]}"),
        *(f"-I{SIMULATOR / 'ascendc'}", f"-I{REPOSITORY}"),
    ]
    return cached_library(
        f"{function}_{soc}",
        [generated_source(lines)],
        flags,
        ["-Wl,--no-as-needed", _runtime_stub()],
    )


@functools.cache
def _runtime_stub() -> Path:
    """An empty library with the runtime's soname, so that kernels build without the runtime."""
    return cached_library("stub", [generated_source([])], ["-Wl,-soname,libms_cast_v3_sim.so"])


@functools.cache
def kernel_library(op_type: str, soc: str) -> Path:
    """An operator's kernels for one chip, for every combination of types."""
    stem, definition = file_stem(op_type), OPERATORS[op_type]
    return compile_kernels(
        REPOSITORY / "op_kernel" / f"{stem}.cpp",
        stem,
        [*definition["inputs"], *definition["outputs"]],
        soc,
        SIGNATURES[op_type],
    )
