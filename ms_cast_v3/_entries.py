"""The tensor-only aclnn entries that MindSpore calls, and their headers. No MindSpore import.

op_host/op_api/mindspore_entries.cpp defines them. Exported MindIR files hold these names.
"""

from __future__ import annotations

import re
from pathlib import Path

from ._table import OPERATORS, ROUND_MODES

MOD_ENTRY = "aclnnModV3Tensor"

_HEADER = """\
// For MindSpore, which reads an entry's parameter types from a file named after the entry.
#include "aclnn/acl_meta.h"

extern "C" {{
aclnnStatus {entry}GetWorkspaceSize({tensors}, uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus {entry}(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);
}}
"""


def cast_entry(round_mode: str | None, saturate: bool) -> str:
    """The entry for one set of options: PyNative can pass nothing but tensors."""
    return f"aclnnCastV3_{round_mode or 'default'}{'_saturate' if saturate else ''}"


def write_headers(folder: Path) -> list[Path]:
    """Writes one header for each entry into `folder`, and returns their paths."""
    operators = {
        cast_entry(mode, saturate): OPERATORS["CastV3"]
        for mode in (None, *ROUND_MODES)
        for saturate in (False, True)
    }
    operators[MOD_ENTRY] = OPERATORS["ModV3"]
    paths = []
    for entry, operator in operators.items():
        tensors = [f"const aclTensor* {name}" for name in operator["inputs"]]
        tensors += [f"aclTensor* {name}" for name in operator["outputs"]]
        path = folder / (re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", entry).lower() + ".h")
        path.write_text(_HEADER.format(entry=entry, tensors=", ".join(tensors)), encoding="utf-8")
        paths.append(path)
    return paths
