"""What the device multiplies in, and how its operators are launched."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._mindspore import internals


def multiplies_only_float16() -> bool:
    """Whether the device would run a float32 product in float16, as a 310P does."""
    if internals.device_target() != "Ascend":
        return False
    from .._mindspore import ascend

    return ascend.chip().products == "float16"


def default_compute() -> str:
    return "float16" if multiplies_only_float16() else "float32"


def protect_products() -> None:
    """From now on, every product has bfloat16's range, however it is written."""
    if multiplies_only_float16():
        from .. import enable_bfloat16

        enable_bfloat16()


@contextmanager
def blocking(*, on_any_device: bool = False) -> Iterator[None]:
    """Launches block inside, as after `launch_blocking`.

    On the CPU, a cast first waits for MindSpore's queue of operators, and it waits by spinning, on
    a core that the queued convolution needs.
    """
    if internals.launches_block() or not (on_any_device or internals.device_target() == "CPU"):
        yield
        return
    internals.synchronize()
    internals.set_launches_block(True)
    try:
        yield
    finally:
        internals.set_launches_block(False)


def block_until_the_backward_pass_ends() -> None:
    """As `blocking`, for a whole backward pass, in which MindSpore queues its own gradients.

    After a pass that raises, launches go on blocking, which changes no result.
    """
    if internals.device_target() == "CPU" and not internals.launches_block():
        internals.synchronize()
        internals.after_backward_pass(_unblock)
        internals.set_launches_block(True)


def _unblock() -> None:
    """This is no closure, since a pass that raises frees its callbacks without Python's lock."""
    internals.set_launches_block(False)
