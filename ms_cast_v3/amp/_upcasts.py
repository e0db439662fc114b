"""Notices where a network asks for float32 by name, as most norms do before they square.

In a float32 network such a cast does nothing and launches no operator. Yet it is what keeps that
arithmetic safe once the network is in float16, so `check_float16` has to see it.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from types import CodeType
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

#: (the tensor, its cast to float32, whether the caller named that type) -> the tensor to return.
Listener = Callable[[Tensor, Tensor, bool], Tensor]

_CASTS = (*((Tensor, name) for name in ("astype", "to", "float", "type")), (ops.Cast, "__call__"))


@contextmanager
def watching_upcasts(listener: Listener) -> Iterator[None]:
    with ExitStack() as stack:
        for owner, name in _CASTS:
            if name in vars(owner):
                stack.callback(setattr, owner, name, vars(owner)[name])
            else:
                stack.callback(delattr, owner, name)
            setattr(owner, name, _watched(getattr(owner, name), name, listener))
        yield


def _watched(cast: Callable[..., Any], name: str, listener: Listener) -> Callable[..., Any]:
    def watched(*arguments: Any, **keywords: Any) -> Any:
        result = cast(*arguments, **keywords)
        source = next((each for each in arguments if isinstance(each, Tensor)), None)
        if source is None or not isinstance(result, Tensor) or result.dtype != ms.float32:
            return result
        caller = sys._getframe(1)
        if caller.f_globals.get("__name__", "").startswith("mindspore.") and caller.f_back:
            if caller.f_back.f_code is watched.__code__:  # One cast that is written with another.
                return result
            if caller.f_code.co_name == "cast":
                caller = caller.f_back
        is_named = name == "float" or _names_float32(caller.f_code, caller.f_lasti)
        return listener(source, result, is_named)

    return watched


@lru_cache(maxsize=256)
def _names_float32(code: CodeType, offset: int) -> bool:
    """Whether the last name or string among the arguments of the call at `offset` says float32.

    `x.to(ms.float32)` and `x.to(weight.dtype)` pass the very same object. Only the code differs.
    """
    *before, _call = (each for each in dis.get_instructions(code) if each.offset <= offset)
    for each in reversed(before):
        if each.opname.startswith("LOAD_") and isinstance(each.argval, str):
            return "float32" in each.argval
        if each.opname not in ("LOAD_CONST", "KW_NAMES", "PRECALL", "EXTENDED_ARG"):
            break
    return False
