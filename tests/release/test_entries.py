"""The symbols that release 0.1.0 exported. C++ programs link to them and MindIR files name them."""

import subprocess
from pathlib import Path

import ms_cast_v3
from simulator.cann.package import package
from simulator.cann.toolkit import INCLUDE_FLAGS
from tests.release.stored import FIXTURES

CASTS = [
    f"CastV3_{mode}{saturate}"
    for mode in ("default", "none", "rint", "floor", "ceil", "round", "trunc", "odd")
    for saturate in ("", "_saturate")
]
FORMS = ("aclnn{}Tensor", "aclnn{}Scalar", "aclnnInplace{}Tensor", "aclnnInplace{}Scalar")


def with_suffixes(names, *suffixes):
    return {name + suffix for name in names for suffix in ("", *suffixes)}


CPU_SYMBOLS = with_suffixes([*CASTS, "CastV3", "CastFloat64", "ModV3"], "InferShape")
ACLNN_SYMBOLS = {
    *with_suffixes([f"aclnn{name}" for name in CASTS], "GetWorkspaceSize", "InferShape"),
    *with_suffixes(["aclnnCastV3_float64", "aclnnModV3Tensor"], "GetWorkspaceSize", "InferShape"),
    *with_suffixes(["aclnnCastV3", "aclnnCastV3WithOptions"], "GetWorkspaceSize"),
    *with_suffixes([form.format("ModV3") for form in FORMS], "GetWorkspaceSize"),
}
CANN_FMOD_SYMBOLS = with_suffixes([form.format("Fmod") for form in FORMS], "GetWorkspaceSize")


def exported(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def test_the_cpu_library_has_its_name_and_its_38_symbols():
    library = Path(ms_cast_v3.__file__).with_name("libms_cast_v3_cpu.so")
    assert len(CPU_SYMBOLS) == 38
    assert not CPU_SYMBOLS - exported(library)


def test_the_vendor_package_has_its_64_symbols():
    symbols = exported(package("ascend310p", True) / "op_api/lib/libcust_opapi.so")
    assert len(ACLNN_SYMBOLS) == 64
    assert not ACLNN_SYMBOLS - symbols
    assert not CANN_FMOD_SYMBOLS - symbols


def test_the_package_s_headers_declare_the_released_parameters():
    headers = package("ascend310p", True) / "op_api" / "include"
    command = ["g++", "-std=c++11", "-fsyntax-only", f"-I{headers}", *INCLUDE_FLAGS]
    subprocess.run([*command, FIXTURES / "aclnn_declarations.cpp"], check=True)
