"""The child process of `doctor`: starts MindSpore and casts three numbers on its device."""

from __future__ import annotations

import json
from dataclasses import asdict

import numpy as np

from ..ascend import VendorError
from . import _device
from ._common import first_line


def main() -> None:
    try:
        from .._mindspore.internals import support

        _say(support=support()._asdict())
        _say(device=asdict(_device.current()))
        _cast()
    except VendorError as error:
        _say(error=error.problem, fix=error.fix)
    except Exception as error:  # Whatever it is, the doctor reports it.
        _say(error=f"{type(error).__name__}: {first_line(error)}")
    else:
        _say(error=None)


def _say(**facts: object) -> None:
    print(f"\ntrial: {json.dumps(facts)}", flush=True)


def _cast() -> None:
    from .._mindspore.tensors import to_tensor
    from .._ops.cast import cast_v3

    x = to_tensor(np.array([0x3FC0, 0xC020, 0x4780], np.uint16), "bfloat16")
    values = cast_v3(x, "float32").asnumpy().tolist()
    if values != [1.5, -2.5, 65536.0]:
        raise ValueError(f"1.5, -2.5 and 65536 became {values}")
