"""A stand-in for the build side of a CANN toolkit, to test the installer against.

It really compiles the host and aclnn sources, and writes placeholders for the kernels. It keeps
CANN's traps: a read-only template with links that lead out of it, tools that fail and still exit
with 0, unquoted paths, and a set_env.sh that holds an absolute path.

STAND_IN_CHIP is what its npu-smi reports. STAND_IN_FAULT injects one fault:

    start of opc     python_module, numpy_2
    definitions      op_build
    kernels          kernel, kernel_memory, kernel_empty, kernel_skipped, kernel_hang
    host libraries   exports_hidden, undefined_symbol, undefined_in_tiling, pack, pack_nothing
    the .run file    unpack, unpack_partly
"""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Literal

from ..build import HOST_INCLUDE
from ..cann.toolkit import toolkit as runtime_toolkit

_HERE = Path(__file__).resolve().parent
_SET_ENV = """\
export ASCEND_HOME_PATH={home}
export ASCEND_OPP_PATH=$ASCEND_HOME_PATH/opp
export PATH=$ASCEND_HOME_PATH/bin:$ASCEND_HOME_PATH/compiler/ccec_compiler/bin:$PATH
export LD_LIBRARY_PATH=$ASCEND_HOME_PATH/lib64:$LD_LIBRARY_PATH
"""


def create(root: Path, route: Literal["template", "asc"], *, libraries: bool = True) -> Path:
    """Install a toolkit under `root`, and return its ASCEND_HOME_PATH.

    "template" is laid out like CANN 8.2, and "asc" like 9.1 without its template. Without
    `libraries` and headers it builds nothing, and has no runtime that could name a chip.
    """
    if route == "template":
        home, link = root / "ascend-toolkit/8.2.RC1", root / "ascend-toolkit/latest"
        _write(home / "compiler/version.info", _version_info("8.2.0.0.201", "8.2.RC1"))
        _write(home.parent / "set_env.sh", _SET_ENV.format(home=link))
        _add_template(home / "tools/op_project_templates/ascendc")
    else:
        home, link = root / "cann-9.1.0", root / "cann"
        _write(home / "compiler/version.info", _version_info("9.1.0", "cann"))
        _write(home / "set_env.sh", _SET_ENV.format(home=home))
        modules = shutil.copytree(_HERE / "common", home / "compiler/tikcpp/ascendc_kernel_cmake")
        shutil.copy(_HERE / "asc-config.cmake", modules)
    link.symlink_to(home.name)
    shutil.copytree(_HERE / "bin", home / "bin")
    if route == "asc":
        (home / "bin/opc").rename(home / "bin/asc_opc")
    _write(home / "compiler/ccec_compiler/bin/bisheng", "#!/bin/sh\n").chmod(0o755)
    (home / "tools/opbuild").mkdir(parents=True)
    shutil.copy(_HERE / "op_build.cpp", home / "tools/opbuild")
    (home / "include").mkdir()
    if libraries:
        (home / "lib64").symlink_to(runtime_toolkit() / "lib64")
        for folder in (*HOST_INCLUDE.iterdir(), *(runtime_toolkit() / "include").iterdir()):
            (home / "include" / folder.name).symlink_to(folder)
    else:
        (home / "lib64").mkdir()
    return link


def _version_info(version: str, folder: str) -> str:
    accepted = f">=6.3, <={version[:3]}"
    return f'Version={version}\nversion_dir={folder}\nrequired_opp_abi_version="{accepted}"\n'


def _add_template(folder: Path) -> None:
    shutil.copytree(_HERE / "common", folder / "common", copy_function=shutil.copyfile)
    shutil.copytree(_HERE / "template", folder / "customize")
    (folder / "customize/cmake").mkdir()
    for helper in (folder / "common").iterdir():
        (folder / "customize/cmake" / helper.name).symlink_to(f"../../common/{helper.name}")
    for path in folder.rglob("*"):
        if path.is_file():
            path.chmod(0o444)


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
