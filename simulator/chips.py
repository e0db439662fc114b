"""The records of chips.yaml, for Python, for the runtime and for the kernel compiler."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

#: Each chip's name to its record.
SOCS: dict[str, dict[str, Any]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def require_soc(soc: str) -> None:
    if soc not in SOCS:
        raise ValueError(f"the simulator has {' and '.join(SOCS)}, not {soc!r}")


def compiler_macros(soc: str) -> list[str]:
    require_soc(soc)
    has_bfloat16 = "bfloat16" in SOCS[soc]["capabilities"]
    return [f"-D__CCE_AICORE__={SOCS[soc]['aicore']}", f"-DSIM_HAS_BFLOAT16={has_bfloat16:d}"]


def _assignments(record: dict[str, Any]) -> Iterator[str]:
    figures = dict(record)
    yield from (f"{name} = true" for name in figures.pop("capabilities"))
    for source, targets in figures.pop("conversions").items():
        for target, modes in targets.items():
            yield f'conversions.push_back({{Type::k{source}, Type::k{target}, "{modes}"}})'
    yield from (f"{name} = {json.dumps(value)}" for name, value in figures.items())


def definition_lines() -> Iterator[str]:
    """C++ that defines ListChips of chip/spec.h. A name that ChipSpec lacks does not compile."""
    yield "std::vector<ms_cast_v3::sim::ChipSpec> ms_cast_v3::sim::ListChips() {"
    yield "std::vector<ChipSpec> chips;"
    for soc, record in SOCS.items():
        yield f'chips.emplace_back().soc = "{soc}";'
        yield from (f"chips.back().{assignment};" for assignment in _assignments(record))
    yield "return chips; }"
