"""Builds the vendor package for the simulated chip, from the sources that the installer stages."""

from __future__ import annotations

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ms_cast_v3._core import entries
from ms_cast_v3._core.table import OPERATORS
from ms_cast_v3.ascend import manifest, sources

from ..build import HOST_INCLUDE, STRICT, cached_library, kernel_library
from .folders import cached_folder, place
from .toolkit import HERE, INCLUDE_FLAGS, link_flags

_TBE = Path("op_impl/ai_core/tbe")


def package(soc: str, cann_fmod_names: bool = False, cann_cast_names: bool = False) -> Path:
    """A sealed package to put on ASCEND_CUSTOM_OPP_PATH."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        kernels = {op_type: pool.submit(kernel_library, op_type, soc) for op_type in OPERATORS}
        project = Path(scratch)
        fingerprint = sources.stage(project)
        op_api = project / "op_host" / "op_api"
        entries.write_headers(op_api)
        options = {"aclnn_fmod": cann_fmod_names, "aclnn_cann_cast": cann_cast_names}
        api = sorted(path for path in op_api.rglob("*.*") if path.parent.name != "cann_names")
        for stem in filter(options.get, options):
            api += sorted(op_api.glob(f"cann_names/{stem}.*"))
        files = {
            Path(manifest.API_LIBRARY): _api_library(project, api),
            _TBE / "op_tiling" / "libsimulated_host.so": _host_library(project / "op_host"),
        }
        for op_type, kernel in kernels.items():
            files[_TBE / "kernel" / soc / f"{op_type}.so"] = kernel.result()
        for header in (path for path in api if path.match("aclnn_*.h")):
            files[Path("op_api/include") / header.name] = header
        stamp = project / "fingerprint"
        stamp.write_text(fingerprint, encoding="utf-8")

        def fill(folder: Path) -> None:
            for name, source in files.items():
                place(source, folder / name)
            manifest.seal(folder, soc, sources=fingerprint)

        made_from = [*files.values(), stamp, Path(manifest.__file__)]
        return cached_folder(f"package-{soc}", made_from, fill)


def _api_library(project: Path, api: list[Path]) -> Path:
    """Each folder is one translation unit, so that a change rebuilds only its own."""

    def compiled(folder: Path) -> Path:
        unit = project / f"{folder.name}.cpp"
        files = [path for path in api if path.parent == folder and path.suffix == ".cpp"]
        includes = (f'#include "{path.relative_to(project)}"\n' for path in files)
        unit.write_text("".join(includes), encoding="utf-8")
        return cached_library(f"{folder.name}_object", [unit], ["-c", *flags])

    flags = ["-std=c++17", *STRICT, *INCLUDE_FLAGS]
    objects = [compiled(folder) for folder in sorted({path.parent for path in api})]
    return cached_library("cust_opapi", objects, [], link_flags(["ascendcl", "nnopbase"]))


def _host_library(op_host: Path) -> Path:
    """The OpDefs, inference and tiling: op_host/*.cpp as C++11, as CANN builds them."""
    files = [*sorted(op_host.glob("*.cpp")), HERE / "list_operators.cpp"]
    flags = ["-std=c++11", *STRICT, f"-I{HOST_INCLUDE}"]
    return cached_library("simulated_host", files, flags, ["-Wl,-z,defs"])
