"""The types that a config asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..._core.table import TYPES
from .._formats.json_files import Document, members
from .._quantized.methods import CONFIG_KEYS

#: Any way to say it, in a key, a value or a whole file.
BFLOAT16 = re.compile(r"(?<![a-z0-9])(bfloat16|bf16)(?![a-z0-9])", re.IGNORECASE)

_DTYPE_KEYS = ("torch_dtype", "dtype")
# Qwen's first models, and those derived from them, choose a type with one of these.
_FLAGS = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32"}
_FLOAT_SPELLINGS = {
    spelling: name
    for name, row in TYPES.items()
    if row.is_float and row.bytes > 1
    for spelling in (name, *row.aliases)
}


def _float_type(value: object) -> str | None:
    """The float type that a config value names: "bfloat16", "bf16" or "torch.bfloat16"."""
    if not isinstance(value, str):
        return None
    return _FLOAT_SPELLINGS.get(value.strip().lower().removeprefix("torch."))


def _dtype_settings(config: Document) -> Iterator[tuple[tuple[Any, ...], Document, str]]:
    """Those in a quantization config describe bytes that stay, so they are left out."""
    for trail, parent, value in members(config):
        dtype = _float_type(value) if trail[-1] in _DTYPE_KEYS else None
        if dtype and not any(key in trail for key in CONFIG_KEYS):
            yield trail, parent, dtype


def _dotted(trail: tuple[Any, ...]) -> str:
    return ".".join(map(str, trail))


def declared_dtypes(config: Document) -> dict[str, str]:
    """The float type that each `torch_dtype` or `dtype` names, by its dotted path."""
    return {_dotted(trail): dtype for trail, _, dtype in _dtype_settings(config)}


def set_dtypes(config: Document, dtype: str) -> None:
    """Change every `torch_dtype` and `dtype` that names a float type, and the flags for types."""
    for trail, parent, _ in _dtype_settings(config):
        parent[trail[-1]] = dtype
    for node in (config, *(value for *_, value in members(config) if isinstance(value, dict))):
        flags = [flag for flag in _FLAGS.values() if isinstance(node.get(flag), bool)]
        # A flag without the others may mean anything, and gets a note instead.
        if len(flags) > 1 and _FLAGS[dtype] in flags and any(node[flag] for flag in flags):
            node.update({flag: flag == _FLAGS[dtype] for flag in flags})


def remove_quantization(config: Document) -> None:
    for trail, parent, _ in list(members(config)):
        if trail[-1] in CONFIG_KEYS:
            del parent[trail[-1]]


def bfloat16_settings(config: Document) -> list[str]:
    """What still asks for bfloat16, such as `compute_dtype` or `use_bf16`, as phrases."""
    found = []
    for trail, _, value in members(config):
        key = str(trail[-1])
        if isinstance(value, str) and BFLOAT16.search(value) and "name_or_path" not in key:
            found.append(f"{_dotted(trail)} to {value[:40]}")
        elif BFLOAT16.search(key) and _is_on(value):
            found.append(_dotted(trail))
    return found


def _is_on(value: object) -> bool:
    if isinstance(value, dict):
        value = value.get("enabled", value)
    return bool(value) and str(value).lower() != "false"
