"""Runs a row of the table on the device, in each way that a framework may call it."""

from __future__ import annotations

from collections.abc import Iterator

from . import aclnn, primitives
from .host import Array
from .row import Row
from .samples import Sample, trials

_Outcome = tuple[str, Sample, list[Array]]


def first_fault(row: Row, library: aclnn.Library) -> str | None:
    """Raises RuntimeError if a call fails."""
    samples = [Sample(row, trial) for trial in trials(row)]
    outcomes = _of_single_operator(samples) if row.call else _of_entry(samples, library)
    for way, sample, results in outcomes:
        if fault := sample.fault(results):
            return f"with {sample.trial}{way}, {fault}"
    return None


def _of_single_operator(samples: list[Sample]) -> Iterator[_Outcome]:
    return (("", sample, primitives.run(sample)) for sample in samples)


def _of_entry(samples: list[Sample], library: aclnn.Library) -> Iterator[_Outcome]:
    with library.stream() as stream, library.stream() as other:
        # Each size has a layout, which keeps the whole table to seconds.
        layouts = list(aclnn.LAYOUTS.items())
        for index in range(max(len(samples), len(layouts))):
            sample, (name, layout) = samples[index % len(samples)], layouts[index % len(layouts)]
            with aclnn.Call(library, sample, layout) as call:
                yield f" in {name} tensors", sample, call.run(stream)
        with aclnn.Call(library, samples[0]) as call:
            for results in call.repeat((stream, other)):
                yield ", repeated at new addresses", samples[0], results
