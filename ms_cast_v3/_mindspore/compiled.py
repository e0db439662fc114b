"""A compiled graph as plain nodes, read from the descriptions that MindSpore exports."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .internals import ANF_FLOAT64, AnfModelProto, ModelProto


class Node(NamedTuple):
    #: The name of a primitive, or of the graph that the node calls.
    kind: str
    inputs: list[str]
    output: str
    gives_float64: bool


class Graph(NamedTuple):
    name: str
    inputs: list[str]
    nodes: list[Node]


def read_graphs(export: Callable[[str], bytes]) -> list[Graph] | None:
    """The main graph, and then its branches and loops. None if they cannot all be exported."""
    try:
        return _from_mindir(ModelProto.FromString(export("mind_ir")))
    except RuntimeError:  # MindIR cannot hold a node that calls back into Python.
        main = _from_anf(AnfModelProto.FromString(export("anf_ir")).graph)
    # This other format has the main graph alone, and shows a call as a node with no kind.
    return [main] if all(node.kind for node in main.nodes) else None


def _from_mindir(model: Any) -> list[Graph]:
    kinds = {each.name: each.op_type for each in model.primitives}

    def read_node(node: Any) -> Node:
        kind, *inputs = (name.removeprefix("REF::") for name in (node.op_type, *node.input))
        results = (each for attribute in node.attribute for each in attribute.tensors)
        gives_float64 = any(each.data_type == each.DOUBLE for each in results)
        return Node(kinds.get(kind, kind), inputs, node.output[0], gives_float64)

    return [
        Graph(graph.name, [each.name for each in graph.input], list(map(read_node, graph.node)))
        for graph in (model.graph, *model.functions)
    ]


def _from_anf(graph: Any) -> Graph:
    def read_node(node: Any) -> Node:
        inputs, element = [each.name for each in node.input], node.output_type.tensor_type.elem_type
        return Node(node.op_type, inputs, node.name, element == ANF_FLOAT64)

    nodes = list(map(read_node, graph.node))
    return Graph(graph.name, [each.name for each in graph.parameters], nodes)
