"""The symbols that releases exported. C++ programs link to them and MindIR files name them."""

import subprocess
from pathlib import Path

import ms_cast_v3
from simulator.cann.package import package
from simulator.cann.toolkit import INCLUDE_FLAGS
from tests.release.stored import FIXTURES

FP8 = ("float8_e4m3fn", "float8_e5m2")
OPTIONS = {
    "CastV3": ("default", "none", "rint", "floor", "ceil", "round", "trunc", "odd", *FP8),
    "ScaledCast": ("default", *FP8),
}
CASTS = [
    f"{operator}_{option}{saturate}"
    for operator, options in OPTIONS.items()
    for option in options
    for saturate in ("", "_saturate")
]
FORMS = ("aclnn{}Tensor", "aclnn{}Scalar", "aclnnInplace{}Tensor", "aclnnInplace{}Scalar")


def with_suffixes(names, *suffixes):
    return {name + suffix for name in names for suffix in ("", *suffixes)}


CPU_SYMBOLS = with_suffixes([*CASTS, "CastV3", "CastFloat64", "ModV3"], "InferShape")
ACLNN_SYMBOLS = {
    *with_suffixes([f"aclnn{name}" for name in CASTS], "GetWorkspaceSize", "InferShape"),
    *with_suffixes(["aclnnCastV3_float64", "aclnnModV3Tensor"], "GetWorkspaceSize", "InferShape"),
    *with_suffixes(
        ["aclnnCastV3", "aclnnCastV3WithOptions", "aclnnScaledCast"], "GetWorkspaceSize"
    ),
    *with_suffixes([form.format("ModV3") for form in FORMS], "GetWorkspaceSize"),
}
CANN_FMOD_SYMBOLS = with_suffixes([form.format("Fmod") for form in FORMS], "GetWorkspaceSize")


def exported(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def test_the_cpu_library_has_its_name_and_its_58_symbols():
    library = Path(ms_cast_v3.__file__).with_name("libms_cast_v3_cpu.so")
    assert len(CPU_SYMBOLS) == 58
    assert not CPU_SYMBOLS - exported(library)


def test_the_vendor_package_has_its_96_symbols():
    symbols = exported(package("ascend310p", True) / "op_api/lib/libcust_opapi.so")
    assert len(ACLNN_SYMBOLS) == 96
    assert not ACLNN_SYMBOLS - symbols
    assert not CANN_FMOD_SYMBOLS - symbols


def test_the_package_s_headers_declare_the_released_parameters():
    headers = package("ascend310p", True) / "op_api" / "include"
    command = ["g++", "-std=c++11", "-fsyntax-only", f"-I{headers}", *INCLUDE_FLAGS]
    subprocess.run([*command, FIXTURES / "aclnn_declarations.cpp"], check=True)
