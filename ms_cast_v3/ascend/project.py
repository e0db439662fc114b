"""Lays out the CMake project that builds the vendor package: CANN's template, or one of ours."""

from __future__ import annotations

import shutil
from pathlib import Path

from .._core import entries
from . import sources
from .locations import VENDOR
from .toolkit import Toolkit

_USE_OUR_API = """
include(${CMAKE_CURRENT_SOURCE_DIR}/op_api/op_api.cmake)
ms_cast_v3_use_op_api(cust_opapi)
"""

_ASC_PROJECT = """\
cmake_minimum_required(VERSION 3.16)
project(opp)
find_package(ASC REQUIRED)
include(${CMAKE_SOURCE_DIR}/op_host/op_api/op_api.cmake)
file(GLOB host_sources ${CMAKE_SOURCE_DIR}/op_host/*.cpp)

npu_op_package(${vendor_name} TYPE RUN CONFIG INSTALL_PATH ${CMAKE_BINARY_DIR})
npu_op_code_gen(SRC ${host_sources} PACKAGE ${vendor_name} OUT_DIR ${ASCEND_AUTOGEN_PATH})
npu_op_library(cust_optiling TILING ${host_sources})
npu_op_library(cust_op_proto GRAPH ${host_sources} ${ASCEND_AUTOGEN_PATH}/op_proto.cc)
npu_op_library(cust_opapi ACLNN ${MS_CAST_V3_OP_API_SOURCES})
ms_cast_v3_configure_op_api(cust_opapi)
npu_op_kernel_sources(kernels KERNEL_DIR ./)
npu_op_kernel_library(kernels SRC_BASE ${CMAKE_SOURCE_DIR}/op_kernel TILING_LIBRARY cust_optiling)
npu_op_package_add(${vendor_name} LIBRARY cust_optiling cust_op_proto cust_opapi kernels)
npu_op_package_add(${vendor_name} FILES ${MS_CAST_V3_OP_API_HEADERS} TYPE ACLNN)
"""


def lay_out(toolkit: Toolkit, project: Path) -> str:
    """Create the project, and return the fingerprint of the sources in it."""
    if toolkit.template:
        _copy_template(toolkit.template, project)
        with (project / "op_host/CMakeLists.txt").open("a", encoding="utf-8") as file:
            file.write(_USE_OUR_API)
    else:
        project.mkdir()
        (project / "CMakeLists.txt").write_text(_ASC_PROJECT, encoding="utf-8")
    fingerprint = sources.stage(project)
    entries.write_headers(project / "op_host/op_api")
    return fingerprint


def configure_command(
    toolkit: Toolkit,
    project: Path,
    output: Path,
    soc: str,
    cann_fmod_names: bool,
    cann_cast_names: bool = False,
) -> list[str]:
    """The template's own build.sh is passed over, because it carries on after errors."""
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": output,
        "ASCEND_CANN_PACKAGE_PATH": toolkit.home,
        "ASCEND_COMPUTE_UNIT": soc,
        "vendor_name": VENDOR,
        "ENABLE_SOURCE_PACKAGE": True,
        "ENABLE_BINARY_PACKAGE": True,
        "ENABLE_CROSS_COMPILE": False,
        "MS_CAST_V3_CANN_FMOD_NAMES": cann_fmod_names,
        "MS_CAST_V3_CANN_CAST_NAMES": cann_cast_names,
        **({} if toolkit.template else {"ASC_DIR": toolkit.asc_modules}),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    return ["cmake", "-S", str(project), "-B", str(output), "-G", "Unix Makefiles", *definitions]


def _copy_template(template: Path, project: Path) -> None:
    """Follows links, which lead out of the template, and drops its read-only permissions."""
    project.mkdir()
    for source in template.iterdir():
        if source.is_dir():
            _copy_template(source, project / source.name)
        elif source.exists():  # Some releases link to helpers that they no longer ship.
            shutil.copyfile(source, project / source.name).chmod(0o755)
