"""What the kernels assume of a chip without the vendor's word, and a few calls that test each.

Wrong values alone do not tell: one false assumption spoils many pairs, each in its own way. These
calls go wrong under one assumption, and stay right if only another is false.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from mindspore import Tensor

from .._core.bits import Bits
from .._ops.cast import cast_v3
from .._ops.fmod import fmod

PARTIAL_BLOCKS = "a tensor's ends can be read and written inside a 32-byte block"


def _casts(x: Bits, expected: Bits, saturate: bool = False) -> bool:
    result = cast_v3(Tensor(x), expected.dtype.name, None, saturate)
    return bool(result.asnumpy().tobytes() == expected.tobytes())


def _rounds_to_nearest_even() -> bool:
    # The kernel adds up the parts of an int64 in float32. These lie on and beside ties.
    x = np.array([2**40 + (half << 16) + step for half in (1, 3) for step in (-1, 0, 1)])
    return _casts(x, x.astype(np.float32))


def _integer_zero_is_positive() -> bool:
    return all(_casts(np.zeros(1, dtype), np.zeros(1, np.float32)) for dtype in ("int8", "int32"))


def _float_zero_is_zero() -> bool:
    zeros = np.zeros(128, np.int16)  # Many, as the sign of a computed zero may vary.
    return (
        _casts(np.resize(np.array([0.0, -0.0], np.float32), zeros.size), zeros.astype(np.int32))
        and _casts(zeros.astype(np.int32), zeros.astype(bool))
        and not fmod(Tensor(zeros), Tensor(np.resize(np.array([3, -3], np.int16), zeros.size)))
        .asnumpy()
        .any()
    )


def _int16_saturates() -> bool:
    x = np.array([70000, -70000], np.int32)
    return _casts(x, np.array([32767, -32768], np.int16), saturate=True)


_TESTS: dict[str, Callable[[], bool]] = {
    "float32 addition and multiplication round to nearest, ties to even": _rounds_to_nearest_even,
    "the integer 0 converts to +0": _integer_zero_is_positive,
    "a float zero of either sign converts to the integer 0": _float_zero_is_zero,
    "int32 converts to int16 by saturating": _int16_saturates,
}


def contradicted() -> list[str]:
    """The assumptions that fail on the current device."""
    return [assumption for assumption, holds in _TESTS.items() if not holds()]
