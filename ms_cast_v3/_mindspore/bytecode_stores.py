"""Refuses a change in place that bytecode capture may have pointed at a copy.

That mode compiles the code before our operator, and then calls the operator eagerly. A view that
such a graph made arrives as a copy, and nothing tells it from any other result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mindspore import Parameter, Tensor

from .internals import before_bytecode_calls, captures_bytecode, present, version

#: The identities of the outermost captured function's arguments, which no graph has made.
_arguments: set[int] = set()


def require_original(x: Tensor) -> None:
    if captures_bytecode() and not (isinstance(x, Parameter) or id(x) in _arguments):
        raise ValueError(
            'under capture_mode="bytecode" a view may be a copy, so only an argument or a '
            "Parameter can change in place, and on MindSpore 2.7 only a Parameter; "
            "write x = fmod(x, other), and return x"
        )


def _note_arguments(given: Sequence[Any]) -> None:
    global _arguments
    if not captures_bytecode():
        _arguments = set(map(id, given))


# MindSpore 2.7, which counts no versions, turns an argument that is a view into a copy.
if present(version):
    before_bytecode_calls(_note_arguments)
