"""Fits an operator's node to the backend for which a graph is being compiled."""

from __future__ import annotations

from collections.abc import Sequence

import mindspore as ms
from mindspore import ops

from .._core import nodes
from . import ascend
from .graph import Abstract
from .internals import jit_config
from .tensors import TYPE_NAMES


def context_selects_ge() -> bool:
    return _backend(ms.context.get_jit_config()) == "GE"


def compiling_for_ge() -> bool:
    """The settings of the `jit` or the Cell come before the context's."""
    return (_backend(jit_config()) or _backend(ms.context.get_jit_config())) == "GE"


def _backend(config: dict[str, str]) -> str | None:
    level = config.get("jit_level")
    return config.get("backend") or (level and ("GE" if level == "O2" else "ms_backend"))


class Node:
    """Both backends read `reg_op_name`: the default one as an aclnn entry, GE as an op type.

    So the name is set as each node is inferred. MindSpore gives the node a copy of the primitive,
    with the attributes that were set meanwhile.
    """

    def __init__(self, primitive: ops.Custom, entry: str, on_ascend: bool) -> None:
        self._entry, self._on_ascend = entry, on_ascend
        names = ("reg_op_name", "pure_input_names")
        self._own_names = {name: primitive.attrs[name] for name in names}

    def require(self, dtypes: Sequence[ms.Type], dst: str) -> None:
        """Refuse types that came after the installed vendor package was built."""
        if self._on_ascend:
            ascend.require(self._entry, (*(TYPE_NAMES[each] for each in dtypes), dst))

    def fit(self, primitive: ops.Custom, inputs: Sequence[Abstract], result: ms.Type) -> None:
        dst, names = TYPE_NAMES[result], self._own_names
        dtypes = [each["dtype"].element_type() for each in inputs]
        self.require(dtypes, dst)
        if self._on_ascend and compiling_for_ge():
            names = nodes.ge_names(self._entry)
            nodes.check_ge_types(self._entry, tuple(TYPE_NAMES[each] for each in dtypes), dst)
        block = tuple(inputs[2]["shape"][1:]) if inputs[2:] else (1, 1)
        # The prototype's attributes are always there, for whoever relocates the graph later.
        for name, value in {**nodes.attributes(self._entry, dst, block), **names}.items():
            primitive.add_prim_attr(name, value)
