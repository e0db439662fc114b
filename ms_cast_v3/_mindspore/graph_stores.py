"""Refuses to run a graph whose in-place change would reach only a copy of the caller's tensor.

The compiler gives no sign of that, so the compiled graph is read once, before its first run.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from mindspore import Tensor

from . import internals
from .graph import Abstract, CompileTime

#: These give a view in PyNative, and a copy in a graph.
_COPYING = {
    *("BroadcastTo", "Chunk", "ExpandDims", "Flatten", "FlattenExt", "Narrow", "Reshape", "Slice"),
    *("SliceExt", "Split", "SplitTensor", "SplitWithSize", "Squeeze", "StridedSlice", "Transpose"),
    "Unstack",
}
_PASSING = {"Depend", "Load", "TupleGetItem"}

#: For each graph that has been read, the positions of the arguments that it changes.
_changed_arguments: dict[str, list[int]] = {}
_is_one_unread = False


class _ExpectStore(CompileTime):
    def in_graph(self, *arguments: Abstract) -> bool:
        global _is_one_unread
        _watch_runs()
        _is_one_unread = True
        return True

    def __call__(self) -> bool:
        return True


#: Call it beside an in-place copy in compiled code.
expect_store = _ExpectStore("ExpectStore")


@cache
def _watch_runs() -> None:
    internals.before_running_graphs(_check)


def _check(phase: str, read_model: Any, arguments: Sequence[Any]) -> None:
    if phase not in _changed_arguments:
        try:
            model = read_model() if _is_one_unread else None
        except RuntimeError:  # MindIR cannot hold a node that calls back into Python.
            model = None
        _changed_arguments[phase] = [] if model is None else _read(model)
    if internals.device_target() == "Ascend":
        for argument in (arguments[index] for index in _changed_arguments[phase]):
            if isinstance(argument, Tensor) and argument.device.startswith("CPU"):
                raise ValueError(
                    "this graph changes an argument in place, but that tensor is in host memory, "
                    'so only a copy would change; move it first, with x = x.to("Ascend")'
                )


def _read(model: Any) -> list[int]:
    global _is_one_unread
    types = {f"REF::{each.name}": each.op_type for each in model.primitives}
    inputs, passed = [each.name for each in model.graph.input], _passed(model, types)
    changed = []
    for graph in (model.graph, *model.functions):
        for origin in _origins(graph, types):
            _is_one_unread = False
            sources, waiting = set(), list(passed[origin])
            while waiting:
                if (source := waiting.pop()) not in sources:
                    sources.add(source)
                    waiting += passed[source]
            arguments = [index for index, name in enumerate(inputs) if name in {origin, *sources}]
            if arguments and origin in sources:
                raise ValueError(
                    "a compiled loop works on a copy of the graph's argument, so a change in place "
                    "would not reach the caller; write x = fmod(x, other), and return x"
                )
            changed += arguments
    return changed


def _passed(model: Any, types: dict[str, str]) -> dict[str, list[str]]:
    """For each input of a branch or of a loop's body, the tensors that its callers give it."""
    functions = {each.name: each for each in model.functions}
    passed: dict[str, list[str]] = defaultdict(list)
    for node in (node for graph in (model.graph, *model.functions) for node in graph.node):
        is_partial = types.get(node.op_type) == "Partial"
        callee, *given = node.input if is_partial else (node.op_type, *node.input)
        if function := functions.get(callee.removeprefix("REF::")):
            for parameter, name in zip(function.input, given):
                passed[parameter.name].append(name)
    return passed


def _origins(graph: Any, types: dict[str, str]) -> Iterator[str]:
    """The tensor that each store reaches. Raises if one stops at a copy of a tensor in use."""
    makers = {node.output[0]: node for node in graph.node}
    users = Counter(name for node in graph.node for name in set(node.input))
    for store in (node for node in graph.node if types.get(node.op_type) == "InplaceCopy"):
        name, copier = store.input[0], None
        while name in makers:
            kind = types.get(makers[name].op_type, "")
            if kind not in _COPYING | _PASSING and not kind.endswith("View"):
                break
            name, copier = makers[name].input[0], kind if kind in _COPYING else copier
            if copier and (name not in makers or users[name] > 1):
                raise ValueError(
                    f"in compiled code {copier} gives a copy, so a change in place would not reach "
                    "its source; assign the result instead, as in x[i] = fmod(x[i], other)"
                )
        yield name
