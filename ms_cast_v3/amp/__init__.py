"""Mixed-precision training that stores bfloat16 and computes in a type the device has."""

from typing import TYPE_CHECKING, NoReturn

import mindspore

__all__ = [
    "CellRange",
    "Explanation",
    "Float16Report",
    "ProductRun",
    "auto_mixed_precision",
    "check_float16",
    "explain",
    "load_frozen",
    "matmul",
    "restore",
]

if TYPE_CHECKING or hasattr(mindspore, "saved_tensors_hooks"):
    from ._explain import Explanation, ProductRun, explain
    from ._frozen import load_frozen
    from ._functions import matmul
    from ._prepare import auto_mixed_precision
    from ._range import CellRange, Float16Report, check_float16
    from ._restore import restore
else:
    # Failing here instead would break `from ms_cast_v3 import *` for those who only cast.
    def __getattr__(name: str) -> NoReturn:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        raise ImportError(
            f"amp.{name} needs mindspore.saved_tensors_hooks, which MindSpore "
            f"{mindspore.__version__} lacks; install MindSpore 2.10"
        )
