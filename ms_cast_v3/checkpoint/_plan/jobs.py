"""What is to be done with each tensor."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .._cast import Cast
from .._formats.weights import BITS, StoredTensor
from .._model.weight_set import WeightSet
from .._quantized.scaled import Scaled

#: What `keep` stores a tensor as.
KEPT_TYPE = "float32"
# The reasons for which a tensor is not cast to the target type.
WIDE = "wide"
OPTIMIZER = "optimizer"
SCALAR = "scalar"
PACKED = "quantized"
COPIED = "copy"
TINY = "tiny"


class Job(NamedTuple):
    """A tensor of the result. Without a cast, it is a copy."""

    tensor: StoredTensor | Scaled
    cast: Cast | None
    #: Why it is not cast to the target type, if it might have been.
    kept: str | None = None

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor.shape

    @property
    def stored(self) -> StoredTensor:
        return self.tensor.codes if isinstance(self.tensor, Scaled) else self.tensor

    @property
    def new_dtype(self) -> str:
        return self.cast.dst if self.cast else self.tensor.dtype

    @property
    def new_nbytes(self) -> int:
        if self.cast is None:
            return self.tensor.nbytes
        return math.prod(self.tensor.shape) * BITS[self.cast.dst] // 8


@dataclass
class Plan:
    """The jobs that make the copy of each file of a set."""

    weights: WeightSet
    jobs: dict[Path, list[Job]]
    is_dequantized: bool

    def all_jobs(self) -> Iterator[Job]:
        return (job for jobs in self.jobs.values() for job in jobs)


def new_dtype(plan: Plan, to: str) -> str | None:
    """The type that the set's config should name afterwards; None if it stays as it is."""
    targets = {job.cast.dst for job in plan.all_jobs() if job.cast}
    if not targets and any(job.kept for job in plan.all_jobs()):
        return None
    return KEPT_TYPE if targets == {KEPT_TYPE} else to
