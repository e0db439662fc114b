"""Notices where a network asks for float32 by name, as most norms do before they square.

In a float32 network such a cast does nothing and launches no operator. Yet it is what keeps that
arithmetic safe once the network is in float16, so `check_float16` has to see it.
"""

from __future__ import annotations

import linecache
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

#: (the tensor, its cast to float32, whether the caller named that type) -> the tensor to return.
Listener = Callable[[Tensor, Tensor, bool], Tensor]

_CASTS = (*((Tensor, name) for name in ("astype", "to", "float", "type")), (ops.Cast, "__call__"))
# `x.to(ms.float32)` and `x.to(weight.dtype)` pass the very same object. Only the text differs.
_NAMES_FLOAT32 = re.compile(r"float32|\.float\(\)")


@contextmanager
def watching_upcasts(listener: Listener) -> Iterator[None]:
    with ExitStack() as stack:
        for owner, name in _CASTS:
            if name in vars(owner):
                stack.callback(setattr, owner, name, vars(owner)[name])
            else:
                stack.callback(delattr, owner, name)
            setattr(owner, name, _watched(getattr(owner, name), listener))
        yield


def _watched(cast: Callable[..., Any], listener: Listener) -> Callable[..., Any]:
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
        line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
        return listener(source, result, bool(_NAMES_FLOAT32.search(line)))

    return watched
