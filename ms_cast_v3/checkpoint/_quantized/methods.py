"""What a folder's JSON files say about how its model is quantized."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._formats.json_files import Document, members
from .encodings import DEQUANTIZED_METHODS, Block

#: A config's keys for its quantization, at any depth.
CONFIG_KEYS = ("quantization_config", "compression_config")
MODELOPT_FILE = "hf_quant_config.json"
#: The files beside a config that can declare a method.
SIDE_FILE = re.compile(r"(hf_quant_config|quant(ize)?_config|quant_model_description.*)\.json")

# Methods whose layers can be told by their tensors' names and types.
_KEPT_METHODS = frozenset(
    {"aqlm", "ascend", "auto-round", "awq", "bitnet", "bitsandbytes", "eetq", "gptq", "hqq"}
    | {"mlx", "quanto", "quark", "torchao"}
)
# ModelOpt's algorithms whose weights are a code times a scale, and nothing more.
_PLAIN_ALGORITHM = re.compile(
    r"FP8(_PER_CHANNEL_PER_TOKEN|_PB_WO)?|MXFP8|(W4A16_)?NVFP4|MIXED_PRECISION"
)
_INTEGER_ALGORITHM = re.compile(r"INT\d.*|W\dA\d+(_AWQ|_GPTQ|_SQ.*)?")
USUAL_BLOCK = (128, 128)


class Method(NamedTuple):
    name: str
    #: Whether its FP8 or FP4 weights are to become plain ones.
    is_float: bool = False
    #: Why they cannot become plain, as a phrase.
    obstacle: str | None = None
    blocks: frozenset[Block] = frozenset()
    #: Whether a matrix of scales must be a grid of those blocks, or have one scale a row.
    has_only_blocks: bool = False
    has_cache_scales: bool = False
    #: The tensors that an Ascend description calls quantized.
    listed: frozenset[str] = frozenset()

    @property
    def is_known(self) -> bool:
        return self.name in _KEPT_METHODS or self.name in DEQUANTIZED_METHODS


def declared_method(config: Document, side_files: Mapping[str, Document]) -> Method | None:
    for name, description in side_files.items():
        if name.startswith("quant_model_description"):
            return _ascend(description)
    found = [value for trail, _, value in members(config) if trail[-1] in CONFIG_KEYS and value]
    found = found or [side_files[name] for name in sorted(side_files)[:1]]
    if not found:
        return None
    settings = found[0] if isinstance(found[0], dict) else {"quant_method": found[0]}
    name = _name(settings)
    if name == "ascend":
        return _ascend(settings)
    if name not in DEQUANTIZED_METHODS:
        return Method(name)
    return _float_method(name, [*found, side_files.get(MODELOPT_FILE)])


def _name(settings: Document) -> str:
    name = str(settings.get("quant_method") or "").lower()
    if name.startswith("modelopt") or (not name and any(_values([settings], "quant_algo"))):
        return "modelopt"
    if name:
        return name.replace("compressed_tensors", "compressed-tensors")
    # Older configs, and MLX's, name no method.
    signs = {
        "bitsandbytes": ("load_in_4bit", "load_in_8bit", "bnb_4bit_compute_dtype"),
        "ascend": ("model_quant_type",),
        "compressed-tensors": ("config_groups",),
        "awq": ("w_bit",),
        "gptq": ("desc_act", "sym"),
        "mlx": ("bits",),
    }
    return next((name for name, keys in signs.items() if settings.keys() & keys), "unnamed")


def _ascend(description: Document) -> Method:
    listed = (name for name, kind in description.items() if kind != "FLOAT")
    return Method("ascend", listed=frozenset(listed))


def _values(settings: list[Any], *keys: str) -> Iterator[Any]:
    """Whatever is set under one of these keys, at any depth."""
    return (value for trail, _, value in members(settings) if trail[-1] in keys and value)


def _float_method(name: str, settings: list[Any]) -> Method:
    algorithms = {str(value).upper() for value in _values(settings, "quant_algo")}
    groups = [group for group in _values(settings, "weights") if isinstance(group, dict)]
    is_integer = [group.get("type") == "int" for group in groups]
    is_integer += [_INTEGER_ALGORITHM.fullmatch(each) is not None for each in algorithms]
    if is_integer and all(is_integer):
        return Method(name)
    obstacles = [
        *(
            f"{each} needs more than a scale"
            for each in algorithms
            if not _PLAIN_ALGORITHM.fullmatch(each)
        ),
        *(
            "they need the rotations in transform_config"
            for _ in _values(settings, "transform_config")
        ),
        *(["some layers are quantized to integers"] if any(is_integer) else []),
    ]
    blocks = [*_values(settings, "weight_block_size", "block_structure")]
    obstacles += [
        f"the config's block size, {str(block)[:40]}, is not two whole numbers"
        for block in blocks
        if not _is_block(block)
    ]
    blocks += [[1, group.get("group_size")] for group in groups]
    if "FP8_PB_WO" in algorithms:
        blocks.append(list(USUAL_BLOCK))
    return Method(
        name,
        is_float=True,
        obstacle=min(obstacles, default=None),
        blocks=frozenset((int(block[0]), int(block[1])) for block in blocks if _is_block(block)),
        has_only_blocks=any(_values(settings, "weight_block_size")),
        has_cache_scales=any(_values(settings, "kv_cache_scheme", "kv_cache_quant_algo")),
    )


def _is_block(value: object) -> bool:
    return (
        isinstance(value, list)
        and len(value) == 2
        and all(type(n) in (int, float) and n > 0 and n % 1 == 0 for n in value)
    )
