"""Reads the nodes of a MindIR file, and runs the one that release 0.1.0 wrote."""

import mindspore as ms
from mindspore.train.mind_ir_pb2 import ModelProto

from tests.release.stored import FIXTURES
from tests.support.modes import graph_mode

RELEASED = FIXTURES / "casts.mindir"


def our_nodes(file):
    """The attributes of each Custom node, as Python values."""
    model = ModelProto.FromString(file.read_bytes())
    custom = {f"REF::{each.name}": each for each in model.primitives if each.op_type == "Custom"}
    return [
        {each.name: _value(each) for each in custom[node.op_type].attribute}
        for graph in (model.graph, *model.functions)
        for node in graph.node
        if node.op_type in custom
    ]


def _value(attribute):
    """Only the kinds that MindSpore's adapter can hand to GE."""
    return {
        attribute.STRING: attribute.s.decode(),
        attribute.BOOL: bool(attribute.i),
        attribute.INT64: attribute.i,
        attribute.LIST: [text.decode() for each in attribute.values for text in each.strings],
    }[attribute.type]


def assert_released_results(graph):
    x, wide = ms.Tensor([-0.5, 2.5, 301, -7.25], ms.float32), ms.Tensor([3, 2, 7, 0.5], ms.float64)
    with graph_mode():
        results = ms.nn.GraphCell(graph)(x, wide)
    assert [(each.dtype, each.tolist()) for each in results] == [
        (ms.int32, [-1, 2, 301, -8]),  # cast_v3(x, "int32", "floor")
        (ms.int8, [0, 2, 127, -7]),  # cast_v3(x, "int8", saturate=True)
        (ms.float32, [-0.5, 2.5, 300, -7.25]),  # To bfloat16 and back.
        (ms.float32, [-0.5, 0.5, 1, -1.25]),  # fmod(x, 2.0)
        (ms.float64, [-0.5, 0.5, 0, -0.25]),  # fmod(x, wide)
    ]
