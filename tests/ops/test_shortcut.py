"""The compiled route of a small eager cast takes only the calls that it can serve."""

import sys

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import CastV3, cast_v3
from tests.support.modes import pullback
from tests.support.tensors import tensor_of, values

pytestmark = [pytest.mark.cpu_only, pytest.mark.usefixtures("after_2_7")]


def python_frames(function, *arguments):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return names


@pytest.fixture
def x():
    """A matrix whose cast to int8 has been made once, so that the route is open."""
    matrix = tensor_of([[1.5, 2.5], [3.5, 4.5]], "float32")
    cast_v3(matrix, ms.int8)
    return matrix


def test_a_warm_cast_runs_no_other_python_of_the_package(x):
    assert python_frames(cast_v3, x, ms.int8) == ["cast_v3", "jit_context"]


def test_other_tensors_still_give_their_values(x):
    assert values(cast_v3(x.T, ms.int8)) == [[1, 3], [2, 4]]
    assert values(cast_v3(x[1], ms.int8)) == [3, 4]
    assert values(cast_v3(x[:0], ms.int8)) == []
    assert values(cast_v3(x[1, 1], ms.int8)) == 4
    assert values(cast_v3(x + x, ms.int8)) == [[3, 5], [7, 9]]
    assert values(cast_v3(ms.Parameter(x), ms.int8)) == [[1, 2], [3, 4]]
    with pytest.raises(RuntimeError, match="uninitialized"):
        cast_v3(ms.common.initializer.initializer("ones", (2,), ms.float32), ms.int8)


def test_a_warm_cast_is_still_recorded(x):
    def narrow(x):
        return cast_v3(x, ms.float16)

    assert values(pullback(narrow)(x, narrow(x))[0]) == values(x)


def test_options_that_are_equal_but_not_the_same_are_told_apart(x):
    assert cast_v3(x, 1).dtype == ms.float16
    with pytest.raises(TypeError):
        cast_v3(x, True)
    for _ in range(50):  # Each name is a new object, which may take a dropped one's address.
        for name, dtype in [("INT16", ms.int16), ("INT32", ms.int32)]:
            assert cast_v3(x, name.lower()).dtype == dtype


def test_no_reference_is_lost_or_kept(x):
    operator, transposed = CastV3("int8"), x.T
    operator(x)
    watched = x, transposed, operator, ms.int8, ms.float32, np.dtype("int8")
    before = [sys.getrefcount(each) for each in watched], sys.getallocatedblocks()
    for _ in range(2000):
        cast_v3(x, ms.int8), operator(x), operator(transposed)
    assert [sys.getrefcount(each) for each in watched] == before[0]
    assert sys.getallocatedblocks() - before[1] < 500
