"""Tells a cast to float32 itself from a cast to some tensor's type, in a float32 network.

Neither does anything there. Yet once the network is in float16, the first keeps a norm's squares
safe and the second does not. So while a network is watched, a tensor that would be float16 gives
as its `dtype` an object of our own, which equals float32. The cast is then judged by the object
that it is handed, however that was come by.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import mindspore as ms
from mindspore import Tensor, ops

from .watcher import leaves

_WOULD_BE_FLOAT16 = type(ms.float32)(32)
_METHODS = ("astype", "float", "to", "type", "type_as")


@contextmanager
def watching_casts(watcher: Any) -> Iterator[None]:
    """`watcher.is_wide(x)` says if `x` would stay float32, and `watcher.cast` is told of casts."""
    true_type = Tensor.dtype.__get__

    def dtype(x: Tensor) -> ms.Type:
        found = true_type(x)
        if found != ms.float32 or watcher.is_busy:
            return found
        with watcher.unwatched():
            return ms.float32 if watcher.is_wide(x) else _WOULD_BE_FLOAT16

    with ExitStack() as stack:
        stack.enter_context(patch.object(Tensor, "dtype", property(dtype)))
        for owner, name in (*((Tensor, each) for each in _METHODS), (ops.Cast, "__call__")):
            stack.enter_context(patch.object(owner, name, _watched(getattr(owner, name), watcher)))
        yield


def _watched(cast: Callable[..., Any], watcher: Any) -> Callable[..., Any]:
    def watched(*arguments: Any, **keywords: Any) -> Any:
        given = list(leaves((arguments, keywords)))
        tensors = [each for each in given if isinstance(each, Tensor)]
        if watcher.is_busy or not (watcher.running and tensors):
            return cast(*arguments, **keywords)
        source, *models = tensors
        with watcher.unwatched():  # One cast may be written with another.
            result = cast(*arguments, **keywords)
            if not isinstance(result, Tensor) or result.dtype != ms.float32:
                watcher.launched("Cast", (source,), result)
                return result
            follows = any(each is _WOULD_BE_FLOAT16 for each in given)
            follows |= not all(map(watcher.is_wide, models))
            return watcher.cast(source, result, not follows)

    return watched
