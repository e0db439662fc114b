"""A row added to the table does not compile until the CPU kernels have its rule."""

import subprocess

import pytest

from tests.cpu.toolchains import BUILD, HOST, ROOT

TABLE = (ROOT / "op_kernel" / "op_table.h").read_text()


def compile_with(folder, *, pair, edits=()):
    """The compiler's complaints about the cast loops of one pair, under an edited table."""
    table = TABLE
    for opening, addition in edits:
        assert opening in table
        table = table.replace(opening, opening + addition)
    for rows, text in [("COMBINATIONS", f"X({pair}, 0x3FF)"), ("INTERNAL_PAIRS", "")]:
        table += f"#undef MS_CAST_V3_CAST_{rows}\n#define MS_CAST_V3_CAST_{rows}(X) {text}\n"
    (folder / "table.h").write_text(table)  # Its include guard keeps the real one out.
    flags = [*BUILD["REQUIRED_FLAGS"], "-fsyntax-only", "-DMS_CAST_V3_VARIANT=portable"]
    source = ROOT / "op_cpu" / "kernels" / "cast_loops.cpp"
    command = [*HOST.compiler, *flags, "-include", folder / "table.h", source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stderr if result.returncode else ""


def test_the_table_as_it_is_compiles(tmp_path):
    assert compile_with(tmp_path, pair="kFloat32, kFloat16") == ""


@pytest.mark.parametrize("target", ["kInt32", "kFloat16", "kBfloat16"])
def test_a_mode_needs_its_rule(tmp_path, target):
    edits = [("enum class Rounding : int {", "kNew = 9,"), ("MS_CAST_V3_RULES(X)", " X(kNew)")]
    complaints = compile_with(tmp_path, pair=f"kFloat32, {target}", edits=edits)
    assert [line for line in complaints.splitlines() if "Rule<" in line and "kNew" in line]


@pytest.mark.parametrize("pair", ["kNew, kBool", "kFloat32, kNew"])
@pytest.mark.parametrize("record", ["kFloat, 1, 4, 8, kNanOnly", "kUnsigned, 2, 16, 0, kNone"])
def test_a_type_needs_its_format(tmp_path, pair, record):
    row = f' X(kNew, "new", {record}, new_t)'
    edits = [("enum class DType : int {", "kNew = 99,"), ("define MS_CAST_V3_TYPES(X)", row)]
    complaints = compile_with(tmp_path, pair=pair, edits=edits)
    assert [line for line in complaints.splitlines() if "Format<" in line and "kNew" in line]
