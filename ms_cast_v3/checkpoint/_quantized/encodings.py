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

    #: The values of `quant_method` under which it is looked for.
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
    #: The codes' last axis is split into blocks, and the plain weight's last two are swapped.
    is_transposed: bool = False


_FP8, _CT, _MODELOPT = ("fp8", "mxfp8"), ("compressed-tensors",), ("modelopt",)
_NVFP4 = Encoding(_MODELOPT, NIBBLES, ("float8_e4m3fn",), "_scale", block=(1, 16))

ENCODINGS = (
    # DeepSeek-V3 and Qwen3. The scale is multiplied, despite its name.
    Encoding(_FP8, FLOAT8, FLOATS + E8M0, "_scale_inv"),
    # DeepSeek-V4, and its FP4 experts.
    Encoding(_FP8, FLOAT8, FLOATS + E8M0, ".scale", ".weight", ".weight"),
    Encoding(_FP8, NIBBLES, E8M0, ".scale", ".weight", ".weight", (1, 32)),
    Encoding(_FP8, NIBBLES, E8M0, "_scale_inv", block=(1, 32)),
    # Mistral.
    Encoding(_FP8, FLOAT8, FLOATS, ".qscale_weight", ".weight", ".weight"),
    # FP8 by tensor, channel, group or block.
    Encoding((*_FP8, *_CT, *_MODELOPT, "fbgemm_fp8"), FLOAT8, FLOATS, "_scale"),
    # MXFP8.
    Encoding(_FP8 + _CT + _MODELOPT, FLOAT8, E8M0, "_scale", block=(1, 32)),
    Encoding(_FP8, FLOAT8, E8M0, "_scale_inv", block=(1, 32)),
    # MXFP4: gpt-oss, and compressed-tensors.
    Encoding(("mxfp4",), NIBBLES, E8M0, "_scales", "_blocks", block=(1, 32), is_transposed=True),
    Encoding(_CT, NIBBLES, E8M0, "_scale", "_packed", block=(1, 32)),
    # NVFP4: ModelOpt multiplies by the global scale, and compressed-tensors divides.
    replace(_NVFP4, global_scale="_scale_2"),
    replace(_NVFP4, methods=_CT, codes="_packed", global_scale="_global_scale", combine=np.divide),
)

#: The methods whose models become plain ones.
DEQUANTIZED_METHODS = frozenset(method for row in ENCODINGS for method in row.methods)
