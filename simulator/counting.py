"""Counts the launches of a program under on_simulator.sh, and the bytes that they move.

A launch is a kernel inside an aclnn entry, a single operator, or a copy to or from the host. The
copies that CANN's products and convolutions make of their operands are launches too. The count
misses the copies inside CANN's other operators, a kernel that reads a tensor twice or is bound by
arithmetic, the L2 cache and the host's time.
"""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import mindspore as ms

#: These read only the elements that they pick from their first tensor.
_PICKING = ("Embedding", "Gather", "GatherV2", "Index", "IndexSelect", "Slice", "StridedSlice")


class Launch(NamedTuple):
    name: str
    bytes: int


class Count(list[Launch]):
    @property
    def bytes(self) -> int:
        return sum(launch.bytes for launch in self)

    @property
    def names(self) -> Counter[str]:
        return Counter(launch.name for launch in self)


def count(step: Callable[[], object]) -> Count:
    """The launches of one call of `step`."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        with _setting("MS_CAST_V3_SIMULATOR_COUNT", log.name):
            step()
        return Count(map(_parse, log))


@contextmanager
def only_counting() -> Iterator[None]:
    """Skips the work of every launch, so that tensors may have their real size."""
    with _setting("MS_CAST_V3_SIMULATOR_ONLY_COUNTS", "1"):
        yield


@contextmanager
def _setting(variable: str, value: str) -> Iterator[None]:
    ms.runtime.synchronize()
    os.environ[variable] = value
    try:
        yield
        ms.runtime.synchronize()
    finally:
        del os.environ[variable]


def _parse(line: str) -> Launch:
    name, *fields = line.rstrip("\n").split("\t")
    name, sizes = name.removeprefix("built-in "), [int(each) for each in fields]
    if name in _PICKING:
        sizes[0] = min(sizes[0], sizes[-1])
    return Launch(name, sum(sizes))
