"""Builds the programs in native/ with the kernels, for other compilers and processors too."""

from __future__ import annotations

import fcntl
import hashlib
import platform
import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

from ms_cast_v3._core.paths import CPU_LIBRARY

ROOT = Path(__file__).resolve().parents[2]
NATIVE = Path(__file__).resolve().parent / "native"
BUILD = runpy.run_path(str(ROOT / "op_cpu" / "build.py"))
SOURCE_FOLDERS = ("op_cpu", "tests/cpu/native")
TABLE_HEADERS = (
    "op_kernel/op_table.h",
    "op_kernel/op_types.h",
    "op_proto/type_queries.h",
    "op_proto/shapes.h",
)


@dataclass(frozen=True)
class Toolchain:
    name: str
    compiler: tuple[str, ...]
    flags: tuple[str, ...] = ()
    #: The command that runs its programs, if they cannot run as they are.
    launcher: tuple[str, ...] = ()
    #: A built library to link to, in place of compiling the kernels.
    library: Path | None = None

    def missing_tools(self) -> list[str]:
        return [tool for tool in (self.compiler[0], *self.launcher[:1]) if not shutil.which(tool)]

    def command(self, program: str) -> list[str]:
        """The command that runs native/<program>.cpp, which is built if the sources changed."""
        folder = ROOT / "build" / "cpu" / f"{self.name}-{self._fingerprint()}"
        folder.mkdir(parents=True, exist_ok=True)
        flags = ["-Werror", *self.flags]
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.library and not (folder / "objects").exists():
                BUILD["compile_objects"](folder / "compiling", self.compiler, flags)
                (folder / "compiling").rename(folder / "objects")
            if not (folder / program).exists():
                kernels = [self.library] if self.library else sorted(folder.glob("objects/*.o"))
                inputs = [NATIVE / f"{program}.cpp", *kernels]
                linking = folder / "linking"
                options = [*BUILD["FLAGS"], "-O3", *flags, *BUILD["REQUIRED_FLAGS"], f"-I{ROOT}"]
                BUILD["run"]([*self.compiler, *options, *inputs, "-o", linking])
                linking.rename(folder / program)
        return [*self.launcher, str(folder / program)]

    def _fingerprint(self) -> str:
        version = BUILD["run"]([*self.compiler, "--version"])
        digest = hashlib.sha256(repr((self.compiler, self.flags, self.library, version)).encode())
        sources = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
        for path in sorted([*sources, *(ROOT / header for header in TABLE_HEADERS)]):
            if path.suffix in (".h", ".cpp", ".py"):
                digest.update(path.read_bytes())
        return digest.hexdigest()[:16]


_OTHER = "x86_64" if platform.machine() == "aarch64" else "aarch64"
_SANITIZING = ("-O1", "-fno-sanitize-recover=all")

HOST = Toolchain("host", tuple(BUILD["default_compiler"]()), library=CPU_LIBRARY)
CLANG = Toolchain("clang", ("clang++",))
EMULATED = Toolchain(
    _OTHER, (f"{_OTHER}-linux-gnu-g++",), ("-static",), (f"qemu-{_OTHER}", "-cpu", "max")
)
ASAN_UBSAN = Toolchain(
    "asan-ubsan",
    ("g++",),
    (
        *_SANITIZING,
        "-fsanitize=address,undefined,float-cast-overflow",
        "--param=asan-instrumentation-with-call-threshold=0",  # Quicker to compile.
    ),
)
# Older ThreadSanitizers cannot start under the address randomisation of newer kernels.
TSAN = Toolchain(
    "tsan",
    ("g++",),
    (*_SANITIZING, "-fsanitize=thread", "-include", str(NATIVE / "few_pairs.h")),
    ("setarch", platform.machine(), "-R"),
)
