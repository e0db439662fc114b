"""Calls the C++ launcher, through host/python_bridge.cpp."""

from __future__ import annotations

import ctypes
import functools
import json
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int64, c_uint32, c_uint64, c_void_p
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

from ms_cast_v3._core.table import TYPES

from . import build
from .cost_model import CostModel
from .results import CoreCost, Cost, Tiling


class Violation(RuntimeError):
    """The kernel broke a rule of the chip. The message starts with the call at fault."""


class TilingError(RuntimeError):
    """The tiling function refused the call, or answered with something that cannot be launched."""


class Tensor(NamedTuple):
    shape: Sequence[int]
    dtype: str
    address: int = 0


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("shape", POINTER(c_int64)),
        ("rank", c_int64),
        ("dtype", c_int64),
    )


class _Attribute(ctypes.Structure):
    _fields_ = (("value", c_int64), ("is_bool", c_int64))


class _Call(ctypes.Structure):
    _fields_ = (
        ("tensors", POINTER(_Tensor)),
        ("tensor_count", c_int64),
        ("input_count", c_int64),
        ("attributes", POINTER(_Attribute)),
        ("attribute_count", c_int64),
    )


def _array(item_type: Any, items: Sequence[Any]) -> Any:
    return (item_type * len(items))(*items)


def _pack(tensors: Sequence[Tensor], inputs: int, attributes: Sequence[int] = ()) -> _Call:
    packed = [
        _Tensor(address, _array(c_int64, shape), len(shape), TYPES[dtype].cann)
        for shape, dtype, address in tensors
    ]
    values = [_Attribute(value, isinstance(value, bool)) for value in attributes]
    return _Call(
        _array(_Tensor, packed), len(packed), inputs, _array(_Attribute, values), len(values)
    )


@functools.cache
def _packed_model(model: CostModel) -> Any:
    return _array(c_double, astuple(model))


@functools.cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(str(build.runtime_library()))
    tile, run = library.ms_cast_v3_sim_tile, library.ms_cast_v3_sim_run
    tile.argtypes = (POINTER(_Call), c_char_p, c_uint32, c_uint64, c_void_p)
    run.argtypes = (
        POINTER(_Call),
        c_char_p,
        c_uint32,
        c_uint64,
        c_char_p,
        c_uint64,
        c_uint64,
        c_void_p,
    )
    tile.restype = run.restype = c_char_p
    return library


@functools.cache
def _tiling_function(library: Path) -> c_void_p:
    return c_void_p.in_dll(ctypes.CDLL(str(library)), "ms_cast_v3_tiling")


def _unpack(answer: bytes) -> Any:
    if not answer.startswith(b"!"):
        return json.loads(answer)
    kind, _, message = answer[1:].decode(errors="replace").partition(" ")
    raise {"Violation": Violation, "TilingError": TilingError}.get(kind, ValueError)(message)


def tile(
    library: Path,
    tensors: Sequence[Tensor],
    inputs: int,
    attributes: Sequence[int],
    soc: str,
    cores: int,
    ub_bytes: int,
) -> Tiling:
    block_dim, key, workspace_bytes, data = _unpack(
        _runtime().ms_cast_v3_sim_tile(
            _pack(tensors, inputs, attributes),
            soc.encode(),
            cores,
            ub_bytes,
            _tiling_function(library),
        )
    )
    return Tiling(block_dim, key, workspace_bytes, bytes.fromhex(data))


def run(
    library: Path,
    tensors: Sequence[Tensor],
    inputs: int,
    tiling: Tiling,
    seed: int,
    model: CostModel,
) -> Cost:
    cores, calls = _unpack(
        _runtime().ms_cast_v3_sim_run(
            _pack(tensors, inputs),
            bytes(library),
            tiling.block_dim,
            tiling.key,
            tiling.data,
            len(tiling.data),
            seed,
            _packed_model(model),
        )
    )
    *summed, ub_bytes = zip(*cores)
    totals: list[Any] = [*map(sum, summed), max(ub_bytes)]
    totals += [
        tuple(CoreCost(*core) for core in cores),
        {name: tuple(counts) for name, *counts in calls},
    ]
    return Cost(*totals)
