"""Write op_kernel/op_table.h from op_proto/operators.yaml."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from ms_cast_v3._core import table

HEADER = Path(__file__).resolve().parents[1] / "op_kernel" / "op_table.h"


def enumerator(name: str) -> str:
    return "k" + name.capitalize()


def row_macro(name: str, columns: str, rows: Iterable[Iterable[object]]) -> str:
    body = "".join(f" \\\n  X({', '.join(map(str, row))})" for row in rows)
    return f"// X({columns})\n#define MS_CAST_V3_{name}(X){body}\n"


def enum(name: str, values: dict[str, int]) -> str:
    body = "".join(f"  {enumerator(key)} = {value},\n" for key, value in values.items())
    return f"enum class {name} : int {{\n{body}}};\n"


def mode_mask(src: str, dst: str) -> str:
    modes = table.accepted_round_modes(src, dst)
    return f"0x{sum(1 << table.ROUND_MODES[mode].cann for mode in modes):02X}"


def cast_rows(pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str, str]]:
    return ((enumerator(src), enumerator(dst), mode_mask(src, dst)) for src, dst in pairs)


def render() -> str:
    types, modes = table.TYPES.values(), table.ROUND_MODES.values()
    sections = [
        "// Generated from op_proto/operators.yaml by scripts/generate_table.py. Do not edit.\n"
        "// clang-format off\n#ifndef MS_CAST_V3_OP_TABLE_H\n#define MS_CAST_V3_OP_TABLE_H\n",
        "namespace ms_cast_v3 {\n",
        "// Numbered as ge::DataType and aclDataType.\n"
        + enum("DType", {row.name: row.cann for row in types}),
        "enum class Kind : int { kBool, kSigned, kUnsigned, kFloat };\n",
        "// Numbered as AscendC::RoundMode.\n"
        + enum("Rounding", {"default": table.DEFAULT_ROUND_MODE} | {m.name: m.cann for m in modes}),
        "}  // namespace ms_cast_v3\n",
        row_macro(
            "TYPES",
            "DType, name, Kind, bytes, digits, the spelling in DTYPE_<TENSOR>",
            (
                (enumerator(t.name), f'"{t.name}"', enumerator(t.kind), t.bytes, t.digits, t.c_type)
                for t in types
            ),
        ),
        row_macro(
            "ROUND_MODES", "Rounding, name", ((enumerator(m.name), f'"{m.name}"') for m in modes)
        ),
        row_macro("CAST_TYPES", "DType", ([enumerator(name)] for name in table.CAST_TYPES)),
        row_macro(
            "CAST_COMBINATIONS",
            "source, target, accepted modes: bit n stands for Rounding n; kDefault is always taken",
            cast_rows(table.COMBINATIONS),
        ),
        row_macro(
            "CAST_INTERNAL_PAIRS",
            "the same columns",
            cast_rows(table.OPERATORS["CastV3"]["internal_pairs"]),
        ),
        "#define MS_CAST_V3_CAST_BINARIES(X) \\\n"
        "  MS_CAST_V3_CAST_COMBINATIONS(X) MS_CAST_V3_CAST_INTERNAL_PAIRS(X)\n",
        row_macro("MOD_TYPES", "DType", ([enumerator(name)] for name in table.MOD_TYPES)),
        "#endif  // MS_CAST_V3_OP_TABLE_H\n",
    ]
    return "\n".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the header is out of date")
    if not parser.parse_args().check:
        HEADER.write_text(render(), encoding="utf-8")
    elif HEADER.read_text(encoding="utf-8") != render():
        sys.exit(f"{HEADER.name} is out of date: run python scripts/generate_table.py")


if __name__ == "__main__":
    main()
