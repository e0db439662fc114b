"""Builds the stand-in CANN: the libraries and headers that MindSpore and C++ programs look for."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..build import (
    HOST_INCLUDE,
    REPOSITORY,
    STRICT,
    BuildError,
    cached_library,
    generated_source,
    runtime_library,
)
from .folders import cached_folder, place

HERE = Path(__file__).resolve().parent
INCLUDE_FLAGS = (f"-I{HERE / 'include'}", f"-I{HERE / 'include' / 'aclnn'}", f"-I{HOST_INCLUDE}")
TBE_PYTHON_PATH = "opp/built-in/op_impl/ai_core/tbe"
_FLAGS = ("-std=c++17", "-Og", *STRICT, f"-I{REPOSITORY}", *INCLUDE_FLAGS)
_PLUGIN = "lib/plugin/libmindspore_ascend.so*"

# MindSpore finds the toolkit by looking for this name in the path of libascendcl.so.
_HOME = "latest"

# The release that MindSpore 2.10 was built with; it warns about any other.
_VERSION = "9.1.0"
_ACCEPTED_PACKAGES = 'required_opp_abi_version=">=6.3, <=9.1"'

# MindSpore opens these too, but calls nothing in them that the simulator needs.
_OTHER_LIBRARIES = (
    *("acl_op_compiler", "acl_tdt_channel", "ascend_hal", "ascend_ml", "c_sec", "ge_runner"),
    *("graph", "hccl", "msprofiler", "platform", "runtime"),
)
_UNLISTED_SYMBOLS = ("HcclSetConfig", "aclnnInit", "aclnnFinalize")
_CANN_SYMBOL = re.compile(r"(acl|hal|rt)[A-Za-z]|_Z[A-Z]+2ge")


@functools.cache
def toolkit() -> Path:
    """A folder to use as ASCEND_HOME_PATH, with lib64/ and include/."""
    runtime = _library("ascendcl", "runtime", [], _idle_functions())
    libraries = [
        runtime,
        _library("nnopbase", "nnopbase", ["ascendcl", "ms_cast_v3_sim"]),
        _operator_library(),
        runtime_library(),
    ]

    te = HERE / "te.py"

    def fill(root: Path) -> None:
        folder = root / _HOME
        for library in libraries:
            place(library, folder / "lib64" / library.name)
        for name in _OTHER_LIBRARIES:
            (folder / "lib64" / f"lib{name}.so").symlink_to(runtime.name)
        shutil.copytree(HERE / "include", folder / "include")
        for name, text in {
            "compiler/version.info": f"Version={_VERSION}\n{_ACCEPTED_PACKAGES}\n",
            f"{TBE_PYTHON_PATH}/te.py": te.read_text("utf-8").replace("@VERSION@", _VERSION),
        }.items():
            (folder / name).parent.mkdir(parents=True)
            (folder / name).write_text(text, encoding="utf-8")

    headers = sorted(HERE.glob("include/**/*.h"))
    return cached_folder("toolkit", [*libraries, *headers, te, Path(__file__)], fill) / _HOME


def link_flags(names: Sequence[str]) -> list[str | Path]:
    """Make a library load lib<name>.so at run time, yet not be rebuilt whenever that changes."""
    empty = [generated_source([])]
    stubs = [cached_library("stub", empty, [f"-Wl,-soname,lib{name}.so"]) for name in names]
    return ["-Wl,-z,now,--no-as-needed", *stubs, "-ldl"]


def _library(name: str, folder: str, needs: Sequence[str], *more_sources: Path) -> Path:
    sources = sorted((HERE / folder).glob("*.cpp"))
    # One translation unit parses the standard library only once.
    unit = generated_source(f'#include "{path.relative_to(REPOSITORY)}"' for path in sources)
    return cached_library(
        name,
        [unit, *more_sources],
        _FLAGS,
        _links(name, needs),
    )


def _links(name: str, needs: Sequence[str]) -> list[str | Path]:
    return [f"-Wl,-soname,lib{name}.so,-rpath,$ORIGIN", *link_flags(needs)]


def _operator_library() -> Path:
    """libopapi.so. It is large, so each of its files is compiled and cached alone."""

    def compiled(source: Path) -> Path:
        return cached_library("opapi_object", [source], [*_FLAGS, "-c"])

    sources = [*sorted((HERE / "opapi").glob("*.cpp")), _entries_without_stand_ins()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compiled, sources))
    return cached_library("opapi", [], [], [*objects, *_links("opapi", ["nnopbase", "ascendcl"])])


def _entries_without_stand_ins() -> Path:
    """A source that defines each aclnn entry known to MindSpore as a weak one that fails."""
    kernels = (_mindspore_home() / "lib/plugin").glob("libmindspore_ops_ascend.so")
    entry = re.compile(rb"\0aclnn([A-Z][A-Za-z\d]*?)(?:GetWorkspaceSize)?(?=\0)")
    names = {name.decode() for path in kernels for name in entry.findall(path.read_bytes())}
    lines = (f"NO_STAND_IN({name})" for name in sorted(names - {"Init", "Finalize"}))
    return generated_source(['#include "simulator/cann/opapi/missing.h"', *lines])


def _idle_functions() -> Path:
    """A source that defines each CANN function known to MindSpore as a weak one that returns 0."""
    return generated_source(
        f'__attribute__((weak, visibility("default"))) long Idle{index}() __asm__("{symbol}"); '
        f"long Idle{index}() {{ return 0; }}"
        for index, symbol in enumerate(sorted(_symbols_known_to_mindspore()))
    )


def _mindspore_home() -> Path:
    spec = importlib.util.find_spec("mindspore")
    home = Path(spec.origin).parent if spec and spec.origin else None
    if home is None or not any(home.glob(_PLUGIN)):
        raise BuildError("this Python has no MindSpore with an Ascend plugin")
    return home


def _symbols_known_to_mindspore() -> set[str]:
    """Those that its Ascend plugin links, and those that its headers say it looks up."""
    home = _mindspore_home()
    plugins = sorted(home.glob(_PLUGIN))
    needed = re.findall(r"=> (/.*/plugin/.*) \(0x", _output("ldd", *plugins))
    listing = _output("nm", "-D", "--undefined-only", *plugins, *needed)
    symbols = set(filter(_CANN_SYMBOL.match, listing.split()))
    headers = home / "include/mindspore/ccsrc/plugin/ascend/res_manager/symbol_interface"
    for header in headers.glob("*.h"):
        symbols.update(re.findall(r"^ORIGIN_METHOD\w*\((\w+)", header.read_text("utf-8"), re.M))
    return symbols | set(_UNLISTED_SYMBOLS)


def _output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
