"""Compiles the CPU library. setup.py and the native tests share this; it needs only a compiler."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent

FLAGS = (
    "-O2",
    "-fPIC",
    "-pthread",
    "-fvisibility=hidden",
    "-Wall",
    "-Wextra",
    "-D_GLIBCXX_USE_CXX11_ABI=0",  # as MindSpore, which calls the shape hooks
)
# These follow the user's flags, to win: the bit tricks need every operation rounded as written.
REQUIRED_FLAGS = ("-std=c++17", "-fno-fast-math", "-ffp-contract=off")
# MindSpore unloads a library with its last operator, but the pool's threads live on in this one.
LINK_FLAGS = ("-shared", "-Wl,-z,nodelete")

# The vector variant of each architecture, as variant.h names it, and the flags that it needs.
NATIVE_VARIANTS: dict[str, dict[str, tuple[str, ...]]] = {
    "x86_64": {"avx2": ("-mavx2", "-mf16c", "-mfma", "-mtune=haswell")},
    "aarch64": {"neon": ()},
}


class BuildError(RuntimeError):
    """The compiler is missing, or failed."""


def default_compiler() -> list[str]:
    """The command in CXX, or else the first C++ compiler on PATH."""
    chosen = shlex.split(os.environ.get("CXX", ""))
    candidates = [chosen] if chosen else [["g++"], ["clang++"], ["c++"]]
    for command in candidates:
        if shutil.which(command[0]):
            return command
    raise BuildError(
        f"no C++ compiler found (tried {', '.join(command[0] for command in candidates)}): "
        "install g++ 7.3 or clang 14, or newer, or name one in CXX"
    )


def run(command: Sequence[str | Path]) -> str:
    """Run a compiler command and return what it printed."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        raise BuildError(f"{shlex.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def compile_objects(folder: Path, compiler: Sequence[str], flags: Sequence[str] = ()) -> list[Path]:
    """Compile op_cpu/*.cpp once and op_cpu/kernels/*.cpp once per variant, into `folder`."""
    architecture = run([*compiler, "-dumpmachine"]).split("-")[0]
    variants = {"portable": (), **NATIVE_VARIANTS.get(architecture, {})}
    units: dict[Path, list[str | Path]] = {
        folder / f"{source.stem}.o": [source] for source in sorted(SOURCES.glob("*.cpp"))
    }
    for variant, variant_flags in variants.items():
        defines = [f"-DMS_CAST_V3_VARIANT={variant}", f"-DMS_CAST_V3_VARIANT_{variant.upper()}"]
        for source in sorted(SOURCES.glob("kernels/*.cpp")):
            units[folder / f"{source.stem}.{variant}.o"] = [*variant_flags, *defines, source]

    folder.mkdir(parents=True, exist_ok=True)
    common = [*compiler, *FLAGS, *flags, *REQUIRED_FLAGS, "-c"]
    commands = [[*common, *arguments, "-o", target] for target, arguments in units.items()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, reversed(commands)))  # the kernels take longest, so they start first
    return list(units)


def build_library(target: Path, folder: Path) -> None:
    """Build the shared library with the user's CXX, CXXFLAGS and LDFLAGS."""
    compiler = default_compiler()
    objects = compile_objects(folder, compiler, shlex.split(os.environ.get("CXXFLAGS", "")))
    target.parent.mkdir(parents=True, exist_ok=True)
    link_flags = shlex.split(os.environ.get("LDFLAGS", ""))
    run([*compiler, "-pthread", *LINK_FLAGS, *objects, *link_flags, "-o", target])
