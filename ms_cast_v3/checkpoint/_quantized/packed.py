"""Tells which tensors belong to quantized layers, whatever type they are labelled with."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._formats.weights import StoredTensor
from .methods import Method

# The last parts of names. These mark a quantized layer by themselves:
_STATE = re.compile(
    r"q(weight|zeros)|W_q|weight_packed|deq_scale|SCB|comfy_quant|_weight_qdata"
    r"|weight\.(absmax|quant_map|quant_state\..*|_data.*)"
)
# These do if they hold integers or small floats:
_CODES = ("weight", "codes", "blocks", "compressed")
# These are scales, wherever they are in a quantized model:
_SCALE = re.compile(
    r"(weight|input|activation|smooth|(de|pre_)?quant|[qkv]|kv(_cache)?|prob)_"
    r"(global_)?(scale(_inv|_2|_ub)?|offset|zero_point|zp)|qscale_.*|scale_(weight|input)|scaled_fp8"
)
# The scale of a parameter with another name than `weight`, such as a stack of experts.
_SCALE_OF = re.compile(r"(.+?)_((weight|input|activation)_)?(scales?(_inv|_2)?|zero_point)")
_LONE = re.compile(r"weight|scale|zero|codes")
_QUANTIZED_BIASES = ("quant_bias", "scale_bias", "k_bias", "v_bias")
# What no method that we know of packs.
_SURELY_PLAIN = re.compile(r"(.*\.)?([^.]*norm[^.]*|ln_[^.]*|embed_tokens|wte|lm_head)", re.I)
SMALL_FLOATS = ("float8", "float6_", "float4")


def split(name: str) -> tuple[str, str]:
    """The layer and the rest. bitsandbytes and quanto put their state below `weight`."""
    layer, weight, state = name.partition(".weight.")
    if weight:
        return layer, f"weight.{state}"
    layer, _, leaf = name.rpartition(".")
    return layer, leaf


def is_scale(name: str) -> bool:
    return _SCALE.fullmatch(split(name)[1]) is not None


def holds_codes(tensor: StoredTensor) -> bool:
    return tensor.dtype.startswith(("int", "uint", *SMALL_FLOATS)) and bool(tensor.shape)


def packed_names(tensors: Mapping[str, StoredTensor], method: Method | None) -> set[str]:
    """The weights of quantized layers, and all that decodes them. A layer's bias is plain."""
    if method and not method.is_known:
        return _all_but_the_plain(tensors)
    layers, packed = set(), set()
    for name, tensor in tensors.items():
        layer, leaf = split(name)
        if _STATE.fullmatch(leaf) or (leaf in _CODES and holds_codes(tensor)):
            layers.add(layer)
        elif tensor.dtype.startswith(SMALL_FLOATS):
            packed.add(name)
        if ("_scale" in leaf or "_zero" in leaf) and (match := _SCALE_OF.fullmatch(name)):
            for codes in (match[1], f"{match[1]}_blocks"):
                if codes in tensors and holds_codes(tensors[codes]):
                    packed |= {codes, name}
    if not (layers or packed or method):
        return packed
    for name in tensors:
        layer, leaf = split(name)
        # Names without a layer have nothing in common but what they say.
        is_member = layer in layers and bool(layer or _STATE.match(leaf) or _LONE.search(leaf))
        is_member |= method is not None and name in method.listed
        is_bias = leaf.endswith("bias") and leaf not in _QUANTIZED_BIASES
        if (is_member and not is_bias) or _SCALE.fullmatch(leaf):
            packed.add(name)
    return packed


def _all_but_the_plain(tensors: Mapping[str, StoredTensor]) -> set[str]:
    odd_layers = {
        split(name)[0]
        for name, tensor in tensors.items()
        if holds_codes(tensor) or split(name)[1] not in ("weight", "bias")
    }
    return {
        name
        for name in tensors
        if (layer := split(name)[0]) in odd_layers or not _SURELY_PLAIN.fullmatch(layer)
    }
