"""Graphs on the Ascend target: moved here from elsewhere, or made for the GE backend."""

from contextlib import contextmanager
from dataclasses import replace

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import CastV3, cast_v3, fmod, load_mindir, scaled_cast
from ms_cast_v3._core.table import OPERATORS
from ms_cast_v3._mindspore import ascend, backend
from ms_cast_v3._mindspore.mindir import relocate
from ms_cast_v3._mindspore.tensors import to_tensor
from ms_cast_v3.ascend import activation
from tests.support.mindir import RELEASED, assert_released_results, our_nodes
from tests.support.modes import FunctionCell, graph_mode

X = ms.Tensor(np.float32([1.99, -7e4, 12.5]))
EXPECTED = [np.fmod(value, 7) for value in (1.984375, -65504, 12.5)]


class Network(ms.nn.Cell):
    def __init__(self):
        super().__init__()
        self.narrow = CastV3("fp16", saturate=True)
        self.divisor = ms.Tensor(np.float16([7]))

    def construct(self, x):
        return fmod(self.narrow(cast_v3(x, "bf16", "floor")), self.divisor)


@contextmanager
def on_ge():
    ms.set_context(jit_config={"jit_level": "O2"})
    try:
        yield
    finally:
        ms.set_context(jit_config={"jit_level": "O0"})


def exported(network, file, *inputs):
    ms.export(network, *inputs, file_name=str(file), file_format="MINDIR")
    return our_nodes(file)


def prototypes(found):
    """Each node as MindSpore's adapter hands it to GE. The table is what the OpDefs say."""
    for node in found:
        row = OPERATORS[node["reg_op_name"]]
        assert (node["pure_input_names"], node["output_names"]) == (row["inputs"], row["outputs"])
        for name, attribute in row["attributes"].items():
            assert type(node[name]).__name__ == attribute["type"]
        yield node["reg_op_name"], *(node[name] for name in row["attributes"])


def test_the_chip_is_known_by_a_name_that_mindspore_does_not_map():
    assert ascend.ascend_soc() == "Ascend310P1"
    assert ascend.chip().name == "ascend310p"


def test_a_file_that_the_first_release_exported_on_a_cpu_runs_on_the_chip(tmp_path, monkeypatch):
    monkeypatch.setenv("MS_CAST_V3_SIMULATOR_TRACE", str(tmp_path / "trace"))
    assert_released_results(load_mindir(RELEASED))
    assert {"CastV3", "ModV3"} <= set((tmp_path / "trace").read_text().split())


def test_each_backend_gets_its_own_nodes_from_the_same_primitives(tmp_path):
    with on_ge():
        found = exported(Network(), tmp_path / "ge.mindir", X)
    assert list(prototypes(found)) == [
        ("CastV3", 27, 2, False),
        ("CastV3", 1, -1, True),
        ("ModV3",),
    ]

    assert all(each["_keep_dtype"] == 1 for each in found)  # Or Lite would force float16.

    found = exported(Network(), tmp_path / "default.mindir", X)
    assert all(each["reg_op_name"].startswith("aclnn") for each in found)
    with graph_mode():
        assert Network()(X).tolist() == EXPECTED
        assert ms.nn.GraphCell(load_mindir(tmp_path / "ge.mindir"))(X).tolist() == EXPECTED


class Dequantizer(ms.nn.Cell):
    def construct(self, codes, scale):
        by_block = scaled_cast(codes, scale, "fp16", block=(2, 3), src_type="float8_e4m3fn")
        return scaled_cast(by_block, 0.5, "fp32", saturate=True)


def test_the_scaled_cast_is_a_node_with_its_block_as_attributes(tmp_path):
    codes, scale = ms.Tensor(np.full((2, 4), 0x38, np.uint8)), ms.Tensor(np.float32([[2, 6]]))
    expected = [("ScaledCast", 1, 36, 2, 3, False), ("ScaledCast", 0, -1, 1, 1, True)]
    with on_ge():
        found = exported(Dequantizer(), tmp_path / "ge.mindir", codes, scale)
    assert list(prototypes(found)) == expected

    exported(Dequantizer(), tmp_path / "default.mindir", codes, scale)
    relocate(tmp_path / "default.mindir", tmp_path / "lite.mindir", for_ge=True)
    assert list(prototypes(our_nodes(tmp_path / "lite.mindir"))) == expected
    with graph_mode():
        loaded = ms.nn.GraphCell(load_mindir(tmp_path / "lite.mindir"))
        assert loaded(codes, scale).tolist() == [[1, 1, 1, 3]] * 2


def test_what_ge_cannot_do_is_refused(tmp_path):
    def plain(codes):
        return cast_v3(codes, "fp16", src_type="float8_e5m2")

    def typed(codes):
        return scaled_cast(codes, 2.0, "fp16")

    codes = np.uint8([0x3C])
    with on_ge(), pytest.raises(TypeError, match="no plain cast from FP8"):
        exported(FunctionCell(plain), tmp_path / "a.mindir", ms.Tensor(codes))
    with on_ge(), pytest.raises(TypeError, match="hold FP8 values as uint8"):
        exported(FunctionCell(typed), tmp_path / "a.mindir", to_tensor(codes, "float8_e5m2"))
    exported(FunctionCell(plain), tmp_path / "a.mindir", ms.Tensor(codes))
    with pytest.raises(TypeError, match="no plain cast from FP8"):
        relocate(tmp_path / "a.mindir", tmp_path / "b.mindir", for_ge=True)


@pytest.mark.parametrize(("chosen", "is_ge"), [("GE", True), ("ms_backend", False)])
def test_the_backend_of_a_jit_is_seen(chosen, is_ge):
    class Seen(Exception):
        pass

    @ms.ops.constexpr(reuse_result=False)
    def stop():  # GE itself cannot start here.
        seen.append(backend.compiling_for_ge())
        raise Seen

    def function(x):
        return x + stop()

    seen = []
    with pytest.raises(Exception):  # noqa: B017, PT011
        ms.jit(function, backend=chosen)(X)
    assert seen[0] is is_ge


def test_a_pair_that_the_installed_package_lacks_asks_for_a_reinstall(monkeypatch):
    folder, built = activation.in_use("ascend310p")
    older = replace(built, signatures={"CastV3": ["float32 int8"]})
    monkeypatch.setattr(activation, "in_use", lambda *_: (folder, older))
    ascend.require.cache_clear()

    def to_int16(x):
        return cast_v3(x, "int16", "ceil")

    assert cast_v3(X, "int8", saturate=True).tolist() == [1, -128, 12]
    for call in (to_int16, ms.jit(to_int16)):
        with pytest.raises(RuntimeError, match=r"lacks CastV3 from float32 to int16\. Reinstall"):
            call(X)
    ascend.require.cache_clear()
