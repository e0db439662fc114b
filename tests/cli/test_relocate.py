"""MindIR files that move: load_mindir and `ms-cast-v3 relocate`, on the CPU."""

import os
from unittest import mock

import mindspore as ms
import numpy as np
import pytest
from mindspore.train import serialization
from mindspore.train.mind_ir_pb2 import ModelProto

import ms_cast_v3
from tests.support.host import snapshot
from tests.support.mindir import RELEASED, assert_released_results, our_nodes
from tests.support.modes import graph_mode


class Weighted(ms.nn.Cell):
    def __init__(self):
        super().__init__()
        self.weight = ms.Parameter(np.float32([0.5, 1.5, 300]))

    def construct(self, x):
        return ms_cast_v3.cast_v3(x * self.weight, "int8", "round", True)


def test_a_file_of_the_first_release_loads_though_its_library_is_gone():
    assert {each["func_name"].partition("/ms_cast_v3/")[0] for each in our_nodes(RELEASED)} == {
        "/opt/release"
    }
    assert_released_results(ms_cast_v3.load_mindir(RELEASED))


def test_the_command_writes_a_file_for_plain_mindspore(host):
    copy = host.root / "a copy.mindir"
    assert host.run("relocate", RELEASED, copy, "--device", "cpu").status == 0
    assert_released_results(ms.load(str(copy)))
    assert "add --force" in host.run("relocate", RELEASED, copy).err
    assert host.run("relocate", copy, copy, "--force").status == 0


def test_a_file_for_ge_has_the_prototypes_and_no_path_and_can_come_back(host):
    copy = host.root / "lite.mindir"
    assert host.run("relocate", RELEASED, copy, "--ge").status == 0
    found = our_nodes(copy)
    options = ("dst_type", "round_mode", "saturate")
    assert {(each["reg_op_name"], *map(each.get, options)) for each in found} == {
        ("CastV3", 3, 2, False),
        ("CastV3", 2, -1, True),
        ("CastV3", 27, -1, False),
        ("CastV3", 0, -1, False),
        ("CastV3", 11, -1, False),
        ("ModV3", None, None, None),
    }
    assert b"/opt/release" not in copy.read_bytes()
    assert not any("primitive_target" in each for each in found)
    assert_released_results(ms_cast_v3.load_mindir(copy))


def test_weights_in_files_of_their_own_are_found(host, monkeypatch):
    monkeypatch.setattr(serialization, "TOTAL_SAVE", 0)
    x = ms.Tensor(np.float32([1, 1, 1]))
    ms.export(Weighted(), x, file_name=str(host.root / "big"), file_format="MINDIR")
    file = host.root / "big_graph.mindir"
    before = snapshot(host.root)
    for writable in (True, False):
        with graph_mode(), mock.patch.object(os, "access", return_value=writable):
            assert ms.nn.GraphCell(ms_cast_v3.load_mindir(file))(x).tolist() == [1, 2, 127]
    assert snapshot(host.root) == before
    assert "same folder" in host.run("relocate", file, host.home / "big.mindir").err
    assert host.run("relocate", file, host.root / "beside.mindir").status == 0


def test_files_that_cannot_be_relocated(host):
    whole, file = RELEASED.read_bytes(), host.root / "bad.mindir"
    later = ModelProto.FromString(whole)
    for attribute in (each for primitive in later.primitives for each in primitive.attribute):
        attribute.s = attribute.s.replace(b"_floor", b"_dithered")
    for content, words in (
        (b"", "not a whole MindIR"),
        (whole[:-9], "not a whole MindIR"),
        (later.SerializeToString(), "CastV3_dithered, which needs a later"),
    ):
        file.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            ms_cast_v3.load_mindir(file)
        result = host.run("relocate", file, host.root / "out.mindir")
        assert (result.status, words in result.err) == (1, True)
    assert host.run("relocate", host.root / "absent.mindir", host.root / "out.mindir").status == 1
    assert not (host.root / "out.mindir").exists()
