"""Mixed precision with bfloat16's range, computed in a type that the device has."""

from typing import TYPE_CHECKING, NoReturn

import mindspore

from .._pickles import publish as _publish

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
    from ._frozen.load import load_frozen
    from ._matmul import matmul
    from ._prepare import auto_mixed_precision, restore
    from ._probes.explain import Explanation, ProductRun, explain
    from ._probes.float16 import CellRange, Float16Report, check_float16

    for _name in __all__:
        _publish(globals()[_name], __name__)
else:
    # Failing here instead would break `from ms_cast_v3 import *` for those who only cast.
    def __getattr__(name: str) -> NoReturn:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        raise ImportError(
            f"amp.{name} needs mindspore.saved_tensors_hooks, which MindSpore "
            f"{mindspore.__version__} lacks; install MindSpore 2.10"
        )
