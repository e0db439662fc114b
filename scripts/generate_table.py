"""Write op_table.h from op_proto/operators.yaml, and rows.inc from the bfloat16 table."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from ms_cast_v3._bfloat16.row import Row, c_parameter
from ms_cast_v3._bfloat16.table import ROWS
from ms_cast_v3._core import table

REPOSITORY = Path(__file__).resolve().parents[1]


def enumerator(name: str) -> str:
    return "k" + "".join(word.capitalize() for word in name.split("_"))


def row_macro(name: str, columns: str, rows: Iterable[Iterable[object]]) -> str:
    body = "".join(f" \\\n  X({', '.join(map(str, row))})" for row in rows)
    return f"// X({columns})\n#define MS_CAST_V3_{name}(X){body}\n"


def enum(name: str, values: dict[str, int]) -> str:
    body = "".join(f"  {enumerator(key)} = {value},\n" for key, value in values.items())
    return f"enum class {name} : int {{\n{body}}};\n"


def mode_mask(src: str, dst: str) -> str:
    modes = table.accepted_round_modes(src, dst)
    return f"0x{sum(1 << table.ROUND_MODES[mode].cann for mode in modes):02X}"


def cast_rows(pairs: Iterable[tuple[str, ...]]) -> Iterable[tuple[str, str, str]]:
    return ((enumerator(src), enumerator(dst), mode_mask(src, dst)) for src, dst in pairs)


def type_row(row: table.ElementType) -> tuple[object, ...]:
    names = enumerator(row.name), f'"{row.name}"', enumerator(row.kind)
    return (*names, row.bytes, row.digits, row.bias, enumerator(row.specials), row.c_type)


def capabilities() -> list[str]:
    chips = table.CHIPS.values()
    return list(dict.fromkeys(name for chip in chips for name in chip.capabilities))


def chip_condition(capability: str, chips: Iterable[table.Chip]) -> str:
    condition = " || ".join(f"(aicore) == {chip.aicore}" for chip in chips)
    return f"#define MS_CAST_V3_{capability.upper()}_ON(aicore) ({condition})\n"


def render() -> str:
    types, modes = table.TYPES.values(), table.ROUND_MODES.values()
    sections = [
        "// Generated from op_proto/operators.yaml by scripts/generate_table.py. Do not edit.\n"
        "// clang-format off\n#ifndef MS_CAST_V3_OP_TABLE_H\n#define MS_CAST_V3_OP_TABLE_H\n",
        "namespace ms_cast_v3 {\n",
        "// Numbered as ge::DataType and aclDataType.\n"
        + enum("DType", {row.name: row.cann for row in types}),
        "enum class Kind : int { kBool, kSigned, kUnsigned, kFloat };\n",
        "enum class Specials : int { kNone, kIeee, kNanOnly };\n",
        "// Numbered as AscendC::RoundMode.\n"
        + enum("Rounding", {"default": table.DEFAULT_ROUND_MODE} | {m.name: m.cann for m in modes}),
        "".join(
            f"constexpr Rounding kDefaultTo{kind.capitalize()} = Rounding::{enumerator(rule)};\n"
            for kind, rule in table.DEFAULT_RULES.items()
        ),
        f"constexpr unsigned kMaxRank = {table.MAX_RANK};\n",
        "}  // namespace ms_cast_v3\n",
        row_macro(
            "TYPES",
            "DType, name, Kind, bytes, digits, bias, Specials, the spelling in DTYPE_<TENSOR>",
            map(type_row, types),
        ),
        row_macro(
            "ROUND_MODES",
            "Rounding, name, the name as a token for entry names, the Rounding of its rule",
            ((enumerator(m.name), f'"{m.name}"', m.name, enumerator(m.rule)) for m in modes),
        ),
        row_macro("RULES", "Rounding", ([enumerator(name)] for name in table.RULES)),
        row_macro(
            "INTEGER_RULES",
            "Rounding, for the rules that can round to an integer",
            ([enumerator(m.name)] for m in modes if m.name == m.rule and "integer" in m.targets),
        ),
        row_macro("CHIPS", "name", ([f'"{name}"'] for name in table.CHIPS)),
        "// For chip.h. Kernels need these in #if, as a chip's compiler lacks the other's API.\n"
        + chip_condition("kernels", table.CHIPS.values())
        + "".join(
            chip_condition(name, (c for c in table.CHIPS.values() if name in c.capabilities))
            for name in capabilities()
        ),
        row_macro(
            "CAST_COMBINATIONS",
            "source, target, accepted modes: bit n stands for Rounding n; kDefault is always taken",
            cast_rows(table.COMBINATIONS),
        ),
        row_macro(
            "CAST_INTERNAL_PAIRS",
            "the same columns",
            cast_rows(table.INTERNAL_PAIRS),
        ),
        row_macro(
            "CAST_BINARIES",
            "the same columns, for each device binary",
            cast_rows(table.SIGNATURES["CastV3"]),
        ),
        row_macro(
            "CARRIED_TYPES",
            "DType, name, the name as a token for entry names, the DType that carries it",
            (
                (enumerator(t.name), f'"{t.name}"', t.name, enumerator(t.carrier))
                for t in types
                if t.carrier is not None
            ),
        ),
        row_macro(
            "WIDENED_TYPES",
            "DType, the DType that the device decodes it to",
            ((enumerator(t.name), enumerator(t.widens_to)) for t in types if t.widens_to),
        ),
        row_macro(
            "SCALED_CASTS", "source, target", (map(enumerator, row) for row in table.SCALED_PAIRS)
        ),
        row_macro(
            "SCALED_CAST_BINARIES",
            "x, scale, y",
            (map(enumerator, row) for row in table.SIGNATURES["ScaledCast"]),
        ),
        row_macro("MOD_TYPES", "DType", ([enumerator(name)] for name in table.MOD_TYPES)),
        row_macro(
            "NARROWED_TYPES",
            "x, for each binary of NarrowOperand",
            ([enumerator(row[0])] for row in table.SIGNATURES["NarrowOperand"]),
        ),
        row_macro(
            "WIDENED_PRODUCTS",
            "product, y, for each binary of WidenProduct",
            ((enumerator(row[0]), enumerator(row[-1])) for row in table.SIGNATURES["WidenProduct"]),
        ),
        "#endif  // MS_CAST_V3_OP_TABLE_H\n",
    ]
    return "\n".join(sections)


def bfloat16_row(row: Row) -> str:
    if row.call:
        return f"SINGLE({row.name}, {row.rule.value}, {sum(1 << at for at in row.updated)})\n"
    return f"ROW({', '.join([row.name, row.rule.value, *map(c_parameter, row.arguments)])})\n"


def render_bfloat16_rows() -> str:
    return (
        "// Generated from ms_cast_v3/_bfloat16/table/ by scripts/generate_table.py. Do not edit.\n"
        '// ROW(entry without "aclnn", rule, parameters...)\n'
        "// SINGLE(operator, rule, a bit for each input that it updates)\n"
    ) + "".join(sorted(bfloat16_row(row) for row in ROWS if row.rule.is_generated))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    only_checks = parser.parse_args().check
    for name, text in {
        "op_kernel/op_table.h": render(),
        "op_host/op_api/bfloat16/rows.inc": render_bfloat16_rows(),
    }.items():
        if not only_checks:
            (REPOSITORY / name).write_text(text, encoding="utf-8")
        elif (REPOSITORY / name).read_text(encoding="utf-8") != text:
            sys.exit(f"{name} is out of date: run python scripts/generate_table.py")


if __name__ == "__main__":
    main()
