"""A row of the table that the kernels have no rule for does not compile."""

import shutil
import subprocess

import pytest

from simulator import build

NEW_MODE = {
    "  kOdd = 6,": "  kOdd = 6, kAway = 7,",
    "#define MS_CAST_V3_RULES(X)": "#define MS_CAST_V3_RULES(X) X(kAway)",
}
ODD_TO_INTEGERS = {
    "#define MS_CAST_V3_INTEGER_RULES(X)": "#define MS_CAST_V3_INTEGER_RULES(X) X(kOdd)"
}
NEW_TYPE = {
    "  kBool = 12,": "  kBool = 12, kUint16 = 7,",
    "#define MS_CAST_V3_TYPES(X)": "#define MS_CAST_V3_TYPES(X) "
    'X(kUint16, "uint16", kUnsigned, 2, 16, 0, kNone, uint16_t)',
}


@pytest.fixture
def errors_of(tmp_path):
    """What the compiler says of one binary, built from a copy with these edits to the table."""

    def compile_copy(edits, entry, *macros):
        copy = shutil.copytree(build.REPOSITORY / "op_kernel", tmp_path / "op_kernel")
        table = (copy / "op_table.h").read_text()
        for old, new in edits.items():
            assert old in table
            table = table.replace(old, new)
        (copy / "op_table.h").write_text(table)
        command = ["g++", "-std=c++17", "-fsyntax-only", "-D__CCE_AICORE__=200", *macros]
        command += [f"-I{build.SIMULATOR / 'ascendc'}", f"-I{build.REPOSITORY}", copy / entry]
        return subprocess.run(command, capture_output=True, text=True, check=False).stderr

    return compile_copy


@pytest.mark.parametrize(
    ("edits", "x", "y", "message"),
    [
        (NEW_MODE, "float", "half", "incomplete type"),
        (ODD_TO_INTEGERS, "float", "int32_t", "only the chip's own modes"),
        (NEW_TYPE, "uint16_t", "float", "no rule for this source"),
        (NEW_TYPE, "float", "uint16_t", "no rule for this target"),
    ],
)
def test_a_cast_without_a_rule(errors_of, edits, x, y, message):
    assert message in errors_of(edits, "cast_v3.cpp", f"-DDTYPE_X={x}", f"-DDTYPE_Y={y}")


def test_a_remainder_without_a_rule(errors_of):
    assert "no rule for this type" in errors_of(NEW_TYPE, "mod_v3.cpp", "-DDTYPE_X1=uint16_t")


def test_a_chip_without_a_record(errors_of):
    errors = errors_of({}, "chip.h", "-U__CCE_AICORE__", "-D__CCE_AICORE__=310")
    assert "no record of this chip" in errors


def test_one_header_reads_the_chip_macro():
    files = (path for path in (build.REPOSITORY / "op_kernel").rglob("*") if path.is_file())
    assert [path.name for path in files if "__CCE_AICORE__" in path.read_text()] == ["chip.h"]


def test_a_type_whose_name_is_a_macro(errors_of):
    """As half is in some releases of CANN 8.2."""
    assert (
        errors_of({}, "cast_v3.cpp", "-Dhalf=__cce_half", "-DDTYPE_X=half", "-DDTYPE_Y=float") == ""
    )
