"""The types that a config.json asks for."""

from __future__ import annotations

from .._core.table import TYPES
from ._json_files import Document, members

_DTYPE_KEYS = ("torch_dtype", "dtype")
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


def declared_dtypes(config: Document) -> dict[str, str]:
    """The float type that each `torch_dtype` or `dtype` names, by its dotted path."""
    return {
        ".".join(map(str, trail)): dtype
        for trail, _, value in members(config)
        if trail[-1] in _DTYPE_KEYS and (dtype := _float_type(value))
    }


def other_bfloat16_settings(config: Document) -> list[str]:
    """Settings such as `compute_dtype`, whose meaning is the model's own."""
    return [
        ".".join(map(str, trail))
        for trail, _, value in members(config)
        if trail[-1] not in _DTYPE_KEYS and _float_type(value) == "bfloat16"
    ]


def set_dtypes(config: Document, dtype: str) -> None:
    """Change every `torch_dtype` and `dtype` that names a float type; "int8" or null stays."""
    for trail, parent, value in members(config):
        if trail[-1] in _DTYPE_KEYS and _float_type(value):
            parent[trail[-1]] = dtype
