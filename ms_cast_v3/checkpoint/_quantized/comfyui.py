"""What a ComfyUI file says about its own quantized layers, since it comes with no config."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._formats.ranges import Readers
from .._formats.weights import StoredTensor, WeightFile

#: The key of a file's metadata that describes all its layers.
METADATA_KEY = "_quantization_metadata"
#: The ending of a tensor that describes one layer, in JSON.
_MARKER = ".comfy_quant"
_MAX_MARKER_BYTES = 1 << 16
# Any other setting, such as a rotation, may change what the codes stand for.
_HARMLESS_SETTINGS = ("format", "full_precision_matrix_mult", "orig_dtype", "orig_shape")


def weight_formats(
    files: Iterable[WeightFile], tensors: Mapping[str, StoredTensor]
) -> dict[str, str]:
    """The format of each described weight, with any setting that may change it as a phrase."""
    try:
        return {
            f"{layer}.weight": " with ".join(
                [
                    str(settings["format"]),
                    *(key for key in settings if settings[key] and key not in _HARMLESS_SETTINGS),
                ]
            )
            for layer, settings in _layers(files, tensors)
        }
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return {METADATA_KEY: "unreadable"}


def _layers(
    files: Iterable[WeightFile], tensors: Mapping[str, StoredTensor]
) -> Iterator[tuple[str, Any]]:
    for file in files:
        if file.metadata and METADATA_KEY in file.metadata:
            yield from json.loads(file.metadata[METADATA_KEY])["layers"].items()
    with Readers() as readers:
        for name, tensor in tensors.items():
            if name.endswith(_MARKER):
                text = tensor.read(readers).tobytes() if tensor.nbytes <= _MAX_MARKER_BYTES else b""
                yield name.removesuffix(_MARKER), json.loads(text)
