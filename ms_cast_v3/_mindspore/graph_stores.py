"""Refuses a graph whose in-place change would reach only a copy of the caller's tensor.

The compiler gives no sign of that, so the compiled graph is read before it runs or is exported.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from mindspore import Tensor

from . import internals
from .compiled import Graph, Node, read_graphs
from .graph import Abstract, CompileTime

#: These give a view in PyNative, and a copy in a graph.
_COPYING = {
    *("BroadcastTo", "Chunk", "ExpandDims", "Flatten", "FlattenExt", "Narrow", "Reshape", "Slice"),
    *("SliceExt", "Split", "SplitTensor", "SplitWithSize", "Squeeze", "StridedSlice", "Transpose"),
    "Unstack",
}
_PASSING = {"Depend", "Load", "TupleGetItem"}

#: Whether the graph that is being compiled has a store.
_has_store = False
#: The keys of the graphs that have one.
_storing: set[str] = set()
#: For each of those that has passed, the positions of the inputs that it changes.
_changed_inputs: dict[str, list[int]] = {}


class _ExpectStore(CompileTime):
    def in_graph(self, *arguments: Abstract) -> bool:
        global _has_store
        _watch_graphs()
        _has_store = True
        return True

    def __call__(self) -> bool:
        raise ValueError(
            'a graph made with capture_mode="trace" drops a change in place after its first run; '
            "write x = fmod(x, other), and return x"
        )


#: Call it beside an in-place copy in compiled or traced code.
expect_store = _ExpectStore("ExpectStore")


@cache
def _watch_graphs() -> None:
    internals.wrap_compilers(_noting_stores)
    internals.before_using_graphs(_check)


def _noting_stores(compile_once: Callable[..., Any]) -> Callable[..., Any]:
    def compile_graph(*arguments: Any, **keywords: Any) -> Any:
        global _has_store
        earlier, _has_store = _has_store, False
        try:
            result = compile_once(*arguments, **keywords)
            if _has_store:
                _storing.add(result if isinstance(result, str) else result[0])
            return result
        finally:
            _has_store = earlier

    return compile_graph


def _check(key: str, export: Callable[[str], bytes], arguments: Sequence[Any]) -> None:
    global _has_store
    # The first graph with a store began to compile unwatched, so its key was never noted.
    may_be_the_first = _has_store and key not in _storing
    if key not in _changed_inputs and (may_be_the_first or key in _storing):
        graphs = read_graphs(export)
        if may_be_the_first and (graphs is None or any(map(_stores, graphs))):
            _has_store = False
            _storing.add(key)
        if key in _storing:
            _require_exact_copies(graphs or [])
        _changed_inputs[key] = _inputs_changed_by(graphs)
    if key in _changed_inputs and internals.device_target() == "Ascend":
        for index, argument in enumerate(arguments):
            if index in _changed_inputs[key] and _is_on_host(argument):
                raise ValueError(
                    "this graph changes an argument in place, but that tensor is in host memory, "
                    'so only a copy would change; move it first, with x = x.to("Ascend")'
                )


def _require_exact_copies(graphs: list[Graph]) -> None:
    """The compiler copies a changed tensor for its readers, and the CPU's copy narrows float64."""
    copies = (node for graph in graphs for node in graph.nodes if node.kind == "TensorMove")
    if internals.device_target() == "CPU" and any(node.gives_float64 for node in copies):
        raise ValueError(
            "this graph changes a float64 tensor in place, and MindSpore would round it to float32 "
            "for the operators that read it; write x = fmod(x, other), and return x"
        )


def _is_on_host(argument: object) -> bool:
    return isinstance(argument, Tensor) and argument.device.startswith("CPU")


def _inputs_changed_by(graphs: list[Graph] | None) -> list[int]:
    if graphs is None:
        raise ValueError(
            "this graph has a branch or a loop and also calls back into Python, as a returned dict "
            "does, so a change in place cannot be checked; write x = fmod(x, other), and return x"
        )
    passed, changed = _passed(graphs), []
    for origin in (origin for graph in graphs for origin in _origins(graph)):
        sources, waiting = set(), list(passed[origin])
        while waiting:
            if (source := waiting.pop()) not in sources:
                sources.add(source)
                waiting += passed[source]
        reached = [at for at, name in enumerate(graphs[0].inputs) if name in {origin, *sources}]
        if reached and origin in sources:
            raise ValueError(
                "a compiled loop works on a copy of the graph's argument, so a change in place "
                "would not reach the caller; write x = fmod(x, other), and return x"
            )
        changed += reached
    return changed


def _passed(graphs: list[Graph]) -> dict[str, list[str]]:
    """For each input of a branch or of a loop's body, the tensors that its callers give it."""
    inputs = {graph.name: graph.inputs for graph in graphs}
    passed: dict[str, list[str]] = defaultdict(list)
    for node in (node for graph in graphs for node in graph.nodes):
        callee, *given = node.inputs if node.kind == "Partial" else (node.kind, *node.inputs)
        for parameter, name in zip(inputs.get(callee, ()), given):
            passed[parameter].append(name)
    return passed


def _stores(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.kind == "InplaceCopy"]


def _origins(graph: Graph) -> Iterator[str]:
    """The tensor that each store reaches. Raises if one stops at a copy of a tensor in use."""
    makers = {node.output: node for node in graph.nodes}
    users = Counter(name for node in graph.nodes for name in set(node.inputs))
    for store in _stores(graph):
        name, copier = store.inputs[0], None
        while name in makers:
            kind = makers[name].kind
            if kind not in _COPYING | _PASSING and not kind.endswith("View"):
                break
            name, copier = makers[name].inputs[0], kind if kind in _COPYING else copier
            if copier and (name not in makers or users[name] > 1):
                raise ValueError(
                    f"in compiled code {copier} gives a copy, so a change in place would not reach "
                    "its source; write x[i] = fmod(x[i], other), and return x"
                )
        yield name
