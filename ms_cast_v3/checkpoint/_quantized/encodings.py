"""How each family of FP8 and FP4 checkpoints stores a weight. A new one is a new row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._core.bits import Bits

Block = tuple[int, int]

FLOATS = ("float16", "bfloat16", "float32")
FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
FLOAT4 = "float4_e2m1fn"
#: The labels that FP4 codes go by. There are two in a byte, the low nibble first.
NIBBLES = ("uint8", "int8", FLOAT4)
#: The labels of a byte that stands for 2^(byte - 127).
E8M0 = ("uint8", "float8_e8m0fnu")


@dataclass(frozen=True)
class Encoding:
    """A value is its code times its block's scale. Names are endings after a common stem."""

    #: A layer that fits several rows takes the one that has its config's `quant_method` here.
    methods: tuple[str, ...]
    code_types: tuple[str, ...]
    scale_types: tuple[str, ...]
    scale: str
    codes: str = ""
    plain: str = ""
    #: None: one scale a tensor, a row or a column, or the blocks that the config states.
    block: Block | None = None
    global_scale: str | None = None
    combine: Callable[[Bits, Bits], Bits] = np.multiply
    #: Other programs store other values in tensors like these, so a config must name a method.
    needs_config: bool = False
    #: The codes' last axis is split into two: the blocks, and the bytes of a block.
    is_split: bool = False
    #: The plain weight's last two axes are swapped, so its blocks run down its columns.
    is_transposed: bool = False
    #: The stored codes and scales have those axes swapped already.
    is_stored_transposed: bool = False
    #: A stack's scales have the shape of one for each row, but there is one for each column.
    scales_columns: bool = False


_FP8, _CT, _MODELOPT = ("fp8", "mxfp8"), ("compressed-tensors",), ("modelopt",)
_NVFP4 = Encoding(_MODELOPT, NIBBLES, ("float8_e4m3fn",), "_scale", block=(1, 16))
# ComfyUI has ModelOpt's names, but swaps the nibbles and puts the scales in tiles.
_MODELOPT_NVFP4 = replace(_NVFP4, global_scale="_scale_2", needs_config=True)
_MXFP4 = Encoding(_CT, NIBBLES, E8M0, "_scale", "_packed", block=(1, 32))

ENCODINGS = (
    # DeepSeek-V3 and Qwen3. The scale is multiplied, despite its name.
    Encoding(_FP8, FLOAT8, FLOATS + E8M0, "_scale_inv"),
    # DeepSeek-V4, and its FP4 experts. Elsewhere a `scale` may be a divisor, or a parameter.
    Encoding(_FP8, FLOAT8, FLOATS + E8M0, ".scale", ".weight", ".weight", needs_config=True),
    Encoding(_FP8, NIBBLES, E8M0, ".scale", ".weight", ".weight", (1, 32), needs_config=True),
    Encoding(_FP8, NIBBLES, E8M0, "_scale_inv", block=(1, 32)),
    # Mistral, and ComfyUI's older files.
    Encoding(_FP8, FLOAT8, FLOATS, ".qscale_weight", ".weight", ".weight"),
    Encoding((), FLOAT8, FLOATS, ".scale_weight", ".weight", ".weight"),
    # FP8 by tensor, channel, group or block, and the `down_proj` of fbgemm's experts.
    Encoding(_FP8 + _CT + _MODELOPT, FLOAT8, FLOATS, "_scale"),
    Encoding(("fbgemm_fp8",), FLOAT8, FLOATS, "_scale", scales_columns=True),
    # MXFP8. ComfyUI has the first row's names, but puts the scales in tiles.
    Encoding(_FP8 + _CT + _MODELOPT, FLOAT8, E8M0, "_scale", block=(1, 32), needs_config=True),
    Encoding(_FP8, FLOAT8, E8M0, "_scale_inv", block=(1, 32)),
    # MXFP4: compressed-tensors, and gpt-oss.
    _MXFP4,
    replace(
        _MXFP4,
        methods=("mxfp4",),
        scale="_scales",
        codes="_blocks",
        is_split=True,
        is_transposed=True,
    ),
    # NVFP4: ModelOpt multiplies by the global scale, and compressed-tensors divides.
    _MODELOPT_NVFP4,
    replace(_NVFP4, methods=_CT, codes="_packed", global_scale="_global_scale", combine=np.divide),
    # ModelOpt's NVFP4 for the experts of Llama 4 and gpt-oss.
    replace(_MODELOPT_NVFP4, code_types=("uint8",), is_transposed=True, is_stored_transposed=True),
)
#: FP8 codes that are the values themselves.
UNSCALED = Encoding((), FLOAT8, (), "")

#: The methods whose models become plain ones.
DEQUANTIZED_METHODS = frozenset(method for row in ENCODINGS for method in row.methods)
