"""Runs the rows of the bfloat16 table on a 310P, and times them."""

from __future__ import annotations

from functools import cached_property
from time import perf_counter

from mindspore import Tensor

from .._bfloat16 import aclnn, checks
from .._bfloat16.row import Row
from .._bfloat16.samples import Sample, Trial
from .._bfloat16.switch import enable_bfloat16
from .._bfloat16.table import ROWS
from .._mindspore.ascend import chip
from .._mindspore.internals import device_id
from ..ascend import activation

_BY_NAME = {str(row): row for row in ROWS}
_TIMED_CALLS = 3
_BESIDE_FLOAT16 = ("aclnnMul", "aclnnMatmul")


class RowChecker:
    def __init__(self) -> None:
        #: For each entry that is right, the time of its sample call. The AI CPU shows as slow.
        self.microseconds: dict[str, float] = {}

    @cached_property
    def _library(self) -> aclnn.Library:
        enable_bfloat16()
        (Tensor([1.0]) * 2).asnumpy()  # MindSpore starts the device and aclnn.
        library = aclnn.Library(activation.bfloat16_library(chip().name))
        library.check(library.runtime.aclrtSetDevice(device_id()))
        return library

    def first_fault(self, name: str) -> str | None:
        row = _BY_NAME[name]
        fault = checks.first_fault(row, self._library)
        if not (fault or row.call):
            self.microseconds[name] = self._time(row, "bfloat16")
        return fault

    def timings(self) -> list[str]:
        times = self.microseconds
        slowest = (f"{name} {times[name]:.0f}" for name in sorted(times, key=times.__getitem__))
        lines = [f"The slowest rows, in microseconds: {', '.join(list(slowest)[:-6:-1])}"]
        for name in filter(times.get, _BESIDE_FLOAT16):
            plain = self._time(_BY_NAME[name], "float16")
            lines.append(f"A small {name} takes {times[name]:.0f}, and {plain:.0f} in float16")
        return lines if times else []

    def _time(self, row: Row, dtype: str) -> float:
        library, sample = self._library, Sample(row, Trial(None, dtype))
        with library.stream() as stream, aclnn.Call(library, sample) as call:
            call.run(stream)
            start = perf_counter()
            for _ in range(_TIMED_CALLS):
                call.launch(stream)
            library.check(library.runtime.aclrtSynchronizeStream(stream))
            return (perf_counter() - start) / _TIMED_CALLS * 1e6
