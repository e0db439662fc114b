"""Pairs a model's FP8 and FP4 weights with their scales: all of them, or none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from .._errors import CheckpointError, Option, fault
from .._formats.ranges import Readers
from .._formats.weights import StoredTensor, WeightFile
from .comfyui import weight_formats
from .encodings import FLOAT8
from .fitting import readings, unscaled
from .methods import Method
from .packed import SMALL_FLOATS, holds_codes, is_scale, packed_names, split
from .scaled import Scaled

MAX_COLUMNS = 1 << 21

# The last parts of names that only a quantized layer needs, at run time.
_RUN_TIME = re.compile(
    r"(.*_)?(input|activation|output)_(global_)?(scale(_ub)?|zero_point)"
    r"|qscale_act|weight_shape|[kv]_bias|scale_input|scaled_fp8|comfy_quant"
)
_CACHE_SCALE = re.compile(r"([qkv]|kv|prob)_(scale|zero_point)")


class UnknownLayoutError(CheckpointError):
    """Weights cannot be dequantized."""


class Weights(Protocol):
    """Files that are loaded together."""

    path: Path
    files: list[WeightFile]
    method: Method | None

    def tensors(self) -> Iterator[StoredTensor]: ...


@dataclass
class Quantized:
    """What becomes of a set's quantized layers. Tensors go by their stored names."""

    scaled: dict[str, Scaled] = field(default_factory=dict)
    #: The scales of those, and whatever else a plain model has no place for.
    dropped: set[str] = field(default_factory=set)
    #: The tensors that keep their bytes instead.
    packed: set[str] = field(default_factory=set)


def find_quantized(weights: Weights, dequantize: bool) -> Quantized:
    method, tensors = weights.method, {tensor.name: tensor for tensor in weights.tensors()}
    packed = packed_names(tensors, method)
    if dequantize and method and not method.is_known:
        raise _unknown(weights.path, f"the quantization method '{method.name}' is not known")
    if not (dequantize and packed) or (method and not method.is_float):
        return Quantized(packed=packed)
    _apply_formats(weights, tensors)
    members = [tensor for name, tensor in tensors.items() if name in packed]
    scaled = _pair(members, tensors, method)
    has_small_floats = any(tensor.dtype.startswith(SMALL_FLOATS) for tensor in members)
    # Bytes that pair with nothing, and that no config calls floats, are integers.
    if not (scaled or has_small_floats or (method and any(map(holds_codes, members)))):
        return Quantized(packed=packed)
    if method and method.obstacle:
        raise _unknown(weights.path, f"the weights cannot be dequantized: {method.obstacle}")
    if not all(file.can_change for file in weights.files):
        raise _unknown(weights.path, "the weights in a .ckpt cannot be dequantized")

    scales = {t.name for each in scaled.values() for t in (each.scale, each.global_scale) if t}
    left = [tensor for tensor in members if tensor.name not in scaled and tensor.name not in scales]
    for tensor in sorted(left, key=lambda tensor: (not holds_codes(tensor), tensor.name)):
        if not _is_needless(tensor, method):
            raise _unknown(tensor.path, _unpaired(tensor, method))
    return Quantized(scaled, packed - scaled.keys()) if scaled else Quantized(packed=packed)


def _apply_formats(weights: Weights, tensors: dict[str, StoredTensor]) -> None:
    """Gives FP8 codes that ComfyUI stored as bytes their type, and refuses its other floats."""
    formats = weight_formats(weights.files, tensors)
    if all(form.startswith("int") for form in formats.values()):
        return
    for name, form in formats.items():
        if form not in FLOAT8:
            raise _unknown(weights.path, f"ComfyUI's format for '{name}' is not known: {form[:80]}")
        if name in tensors and tensors[name].dtype == "uint8":
            tensors[name] = tensors[name]._replace(dtype=form)


def _pair(
    members: Sequence[StoredTensor], tensors: Mapping[str, StoredTensor], method: Method | None
) -> dict[str, Scaled]:
    if method is None and _is_cast_whole(members):
        found = {tensor.name: [unscaled(tensor)] for tensor in members}
    else:
        found = {t.name: ways for t in members if (ways := readings(t, tensors, method))}
    for name, (scaled, *others) in found.items():
        path = scaled.codes.path
        if others:
            raise _unknown(path, f"the scales of {_described(tensors[name])} fit it in two ways")
        if scaled.name != name and scaled.name in tensors:
            raise _unknown(path, f"'{name}' and '{scaled.name}' are the same weight")
        if scaled.stack[2] > MAX_COLUMNS:
            limit = f"the limit of {MAX_COLUMNS:,} values"
            raise _unknown(path, f"a row of {_described(tensors[name])} is longer than {limit}")
    return {name: ways[0] for name, ways in found.items()}


def _is_cast_whole(members: Sequence[StoredTensor]) -> bool:
    """Whether a model was simply cast to FP8. No scheme with scales does that to a bias."""
    return any(split(tensor.name)[1] == "bias" for tensor in members) and all(
        tensor.dtype in FLOAT8 and not is_scale(tensor.name) for tensor in members
    )


def _unknown(path: Path, cause: str) -> CheckpointError:
    return fault(
        path,
        f"{cause}. To leave quantized layers as they are and cast the rest, add ",
        Option("keep_quantized"),
        ".",
        kind=UnknownLayoutError,
    )


def _described(tensor: StoredTensor) -> str:
    return f"tensor '{tensor.name}' ({tensor.dtype} {list(tensor.shape)})"


def _unpaired(tensor: StoredTensor, method: Method | None) -> str:
    is_weight = holds_codes(tensor) and "scale" not in split(tensor.name)[1]
    lack = "no scale that fits it" if is_weight else "no place"
    cause = f"{_described(tensor)} has {lack} in any known layout"
    if method is None:
        cause += ", and no config names the method. If the model has a folder, convert that"
    return cause


def _is_needless(tensor: StoredTensor, method: Method | None) -> bool:
    leaf = split(tensor.name)[1]
    if leaf == "weight_zero_point":
        with Readers() as readers:
            return not tensor.read(readers).any()
    if _CACHE_SCALE.fullmatch(leaf):
        return tensor.size == 1 or bool(method and method.has_cache_scales)
    return _RUN_TIME.fullmatch(leaf) is not None
