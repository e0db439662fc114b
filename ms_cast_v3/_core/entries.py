"""The tensor-only aclnn entries that MindSpore calls, and their headers. No MindSpore import.

op_host/op_api/ defines them, in mindspore_entries.cpp and product/. Exported MindIR files hold
these names.
"""

from __future__ import annotations

from pathlib import Path

from .table import CARRIED_TYPES, OPERATORS, ROUND_MODES, file_stem

FLOAT64_ENTRY = "aclnnCastV3_float64"
MOD_ENTRY = "aclnnModV3Tensor"
PRODUCT_ENTRY = "aclnnProtectedProduct_default"
KEEPING_ENTRY = "aclnnProtectedProduct_keeping"
NARROW_ENTRY = "aclnnNarrowOperand_default"
WIDEN_ENTRY = "aclnnWidenProduct_default"

#: What stands for the op type of the four entries above, which are no single node for GE.
PRODUCT = "ProtectedProduct"

_HEADER = """\
// For MindSpore, which reads an entry's parameter types from a file named after the entry.
#include "aclnn/acl_meta.h"

extern "C" {{
aclnnStatus {entry}GetWorkspaceSize({tensors}, uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus {entry}(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);
}}
"""


def _entry(op_type: str, option: str | None, saturate: bool) -> str:
    """Each set of options has an entry of its own: PyNative can pass nothing but tensors."""
    return f"aclnn{op_type}_{option or 'default'}{'_saturate' if saturate else ''}"


def cast_entry(option: str | None, saturate: bool) -> str:
    """The entry (x, y). `option` is a round mode, or the FP8 format that a uint8 x holds."""
    return _entry("CastV3", option, saturate)


def scaled_cast_entry(src_type: str | None, saturate: bool) -> str:
    """The entry (x, scale, block, y). `src_type` is the FP8 format that a uint8 x holds."""
    return _entry("ScaledCast", src_type, saturate)


_OPTIONS = {"CastV3": (*ROUND_MODES, *CARRIED_TYPES), "ScaledCast": CARRIED_TYPES}

#: Tensors that follow an operator's own inputs, and whose shapes hold options.
_OPTION_INPUTS = {"ScaledCast": ["block"]}

_PRODUCT_TENSORS = {
    PRODUCT_ENTRY: (["a", "b", "b_units", "bias", "options"], ["y"]),
    KEEPING_ENTRY: (["x", "w", "bias"], ["y", "x_values", "x_units", "w_values", "w_units"]),
    NARROW_ENTRY: (["x"], ["values", "units"]),
    WIDEN_ENTRY: (["values", "units", "options"], ["y"]),
}

#: Every entry that Python calls, and its op type. A CastV3 entry launches ScaledCast for FP8.
ENTRIES = {
    **{
        _entry(op_type, option, saturate): op_type
        for op_type, options in _OPTIONS.items()
        for option in (None, *options)
        for saturate in (False, True)
    },
    FLOAT64_ENTRY: "CastV3",
    MOD_ENTRY: "ModV3",
    **dict.fromkeys(_PRODUCT_TENSORS, PRODUCT),
}

#: The names of each entry's inputs, and of its outputs.
TENSORS: dict[str, tuple[list[str], list[str]]] = {
    entry: _PRODUCT_TENSORS.get(entry)
    or (
        [*OPERATORS[op_type]["inputs"], *_OPTION_INPUTS.get(op_type, ())],
        OPERATORS[op_type]["outputs"],
    )
    for entry, op_type in ENTRIES.items()
}


def write_headers(folder: Path) -> None:
    """Writes one header for each entry into `folder`."""
    for entry, (inputs, outputs) in TENSORS.items():
        tensors = [f"const aclTensor* {name}" for name in inputs]
        tensors += [f"aclTensor* {name}" for name in outputs]
        path = folder / f"{file_stem(entry)}.h"
        path.write_text(_HEADER.format(entry=entry, tensors=", ".join(tensors)), encoding="utf-8")
