"""What only the Ascend route can get wrong. tests/ops has the tests that both routes share."""

import itertools
import os

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import CastV3, cast_v3, fmod
from tests.route.on_chip import acl
from tests.support.modes import MODES, run
from tests.support.spec import NINE_TYPES
from tests.support.tensors import tensor_of, values


def test_the_default_target_is_the_simulated_chip():
    assert ms.get_context("device_target") == "Ascend"
    assert ms._c_expression.MSContext.get_instance().get_ascend_soc_version() == acl.SOC


@pytest.mark.parametrize("mode", MODES)
def test_only_our_kernels_run(mode, launches):
    def chain(x, other):
        return fmod(cast_v3(x, "float16", "floor", True), other)

    x, other = tensor_of([7.5, 1e9], "bfloat16"), tensor_of([5], "int8")
    assert values(run(mode, chain, x, other)) == [2.5, 4]
    assert launches() == ["CastV3", "CastV3", "ModV3"]


def _widen(x):
    return cast_v3(x, "float32")


@pytest.mark.parametrize("wrap", [lambda function: function, ms.jit], ids=["pynative", "jit"])
@pytest.mark.parametrize("shape", [(3,), (2, 3)], ids=["dense", "broadcast"])
def test_repeated_calls_use_their_own_addresses(wrap, shape):
    """MindSpore keeps an executor if CANN can repeat it, and it cannot for the broadcast."""
    widen = wrap(_widen)
    sources = [tensor_of([n, n + 1, n + 2], "bfloat16").broadcast_to(shape) for n in range(3)]
    results = [widen(source) for source in sources]
    for n, result in enumerate(results):
        assert values(result) == np.broadcast_to([n, n + 1, n + 2], shape).tolist()


@pytest.mark.parametrize("rank", [3, 4, 5])
def test_the_formats_that_mindspore_gives_by_rank_are_taken(rank):
    assert values(_widen(tensor_of(np.ones((1,) * rank), "int8"))) == np.ones((1,) * rank).tolist()


def test_the_working_directory_is_neither_written_nor_needed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    operator = CastV3("int16", "ceil", True)
    assert not os.listdir()
    monkeypatch.chdir("/")

    def cast(x):
        return operator(x)

    assert values(run("jit", cast, tensor_of([0.5, 1e9], "float32"))) == [1, 32767]


def test_the_built_in_cast_lacks_34_pairs_on_the_310p():
    def refused(src, dst):
        try:
            values(
                ms.ops.cast(tensor_of([1], src), ms.dtype.__dict__[dst.replace("bool", "bool_")])
            )
        except RuntimeError:
            return True
        return False

    lacking = [pair for pair in itertools.permutations(NINE_TYPES, 2) if refused(*pair)]
    assert len(lacking) == (34 if acl.SOC == "ascend310p" else 0)


def test_mindspore_s_own_fmod_is_replaced_only_under_cann_s_names(launches):
    x = tensor_of([2147483647], "int32")
    results = [values(ms.mint.fmod(x, other)) for other in (10, tensor_of([10], "int32"))]
    if hasattr(acl.api, "ms_cast_v3_cann_fmod_names"):
        assert (results, launches()) == ([[7], [7]], ["ModV3", "ModV3"])
    else:
        assert launches() == ["built-in FmodScalar", "built-in FmodTensor"]


def test_a_transposed_bfloat16_tensor_is_ours_to_read_but_not_cann_s_on_the_310p():
    x = tensor_of([[1, 2], [3, 4]], "bfloat16")
    assert values(_widen(x.T)) == [[1, 3], [2, 4]]
    if acl.SOC == "ascend310p":
        with pytest.raises(RuntimeError, match="bfloat16 is not supported"):
            values(x.T.contiguous())
