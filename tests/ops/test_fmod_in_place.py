"""fmod_ changes the very tensor it is given, in every execution mode."""

import importlib.util
import sys

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import fmod_
from ms_cast_v3._core.table import MOD_TYPES
from ms_cast_v3._mindspore import internals
from ms_cast_v3._mindspore.internals import device_target
from ms_cast_v3._mindspore.tensors import to_tensor
from ms_cast_v3._ops import in_place
from tests.support import inputs, reference
from tests.support.modes import graph_mode, run
from tests.support.tensors import assert_tensor, tensor_of, values


def _on_device(x):
    """A graph works on a copy of any argument that is still in host memory."""
    return x if device_target() == "CPU" else x.to(device_target())


@pytest.mark.parametrize("dtype", MOD_TYPES)
def test_the_caller_sees_the_change(mode, dtype):
    x, other = inputs.fmod_operands(dtype, count=200)
    tensor = _on_device(to_tensor(x, dtype))
    result = run(mode, fmod_, tensor, to_tensor(other, dtype))
    for each in (result, tensor):
        assert_tensor(each, reference.fmod(x, other, dtype), dtype, x, other)


def test_it_returns_x_itself():
    x = tensor_of([7], "int32")
    assert fmod_(x, 4) is x


def test_later_uses_see_the_change_and_earlier_ones_do_not(mode):
    def around(x):
        before = x + x
        fmod_(x, 4)
        return before, x + x

    before, after = run(mode, around, _on_device(tensor_of([5, 7], "float32")))
    assert (values(before), values(after)) == ([10, 14], [2, 6])


def test_a_parameter(mode):
    weight = ms.Parameter(tensor_of([5, -7], "float32"), name="weight")

    def update(other):
        fmod_(weight, other)
        return other

    run(mode, update, tensor_of(4, "float32"))
    assert values(weight) == [1, -3]


def _first_row(x):
    return ms.mint.select(x, 0, 0)


def _row(x):
    return x[1]


def _columns(x):
    return ms.mint.narrow(x, 1, 1, 2)


def _stepped_columns(x):
    return x[:, ::2]


def _transposed(x):
    return ms.mint.transpose(x, 0, 1)  # In a graph, x.T is a copy.


VIEWS = {_first_row: 0, _columns: np.s_[:, 1:3], _stepped_columns: np.s_[:, ::2], _transposed: ...}


@pytest.mark.parametrize("dtype", ["int32", "bfloat16"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_writes_through_to_its_base(mode, view, dtype):
    if view is _columns and ms.__version__ == "2.7.0":
        pytest.skip("this MindSpore has no narrow on the CPU")
    if mode != "pynative" and (device_target() == "CPU" or view is _stepped_columns):
        pytest.skip("in a graph, indexing copies, and on the CPU so does every other slice")
    if (
        mode != "pynative"
        and (view, dtype) == (_transposed, "bfloat16")
        and internals.ascend_soc() == "ascend310p"
    ):
        pytest.skip("a graph stores it with CANN's Transpose, which has no bfloat16 on this chip")

    def update(x):
        fmod_(view(x), 5)
        return x

    expected = np.arange(10, 22).reshape(3, 4)
    x = _on_device(tensor_of(expected, dtype))
    expected[VIEWS[view]] %= 5
    assert values(run(mode, update, x)) == expected.tolist()
    assert values(x) == expected.tolist()


@pytest.mark.parametrize(
    "copy",
    ["x[0]", "x.T", "x[:, ::2]", "x.reshape(-1)", "x.unsqueeze(0)[0]", "x.split(1)[1]", "y[1]"],
)
@pytest.mark.parametrize("compiled", ["jit", "graph"])
def test_a_graph_refuses_to_change_a_copy(compiled, copy, tmp_path):
    lines = ["def update(x):", "y = x + x", f"fmod_({copy}, 5)", "return x, y"]
    (tmp_path / "update.py").write_text("from ms_cast_v3 import fmod_\n" + "\n    ".join(lines))
    spec = importlib.util.spec_from_file_location(tmp_path.name, tmp_path / "update.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"gives a copy.*x\[i\] = fmod"):
            run(compiled, module.update, _on_device(tensor_of([[10, 11], [12, 13]], "float32")))


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="MindSpore captures no newer bytecode")
def test_a_graph_from_bytecode_changes_only_arguments_and_parameters():
    kept = ms.Parameter(tensor_of([7], "float32"))

    @ms.jit(capture_mode="bytecode")
    def whole(x):
        fmod_(kept, 4)
        return fmod_(x, 4) + 1

    @ms.jit(capture_mode="bytecode")
    def flat(x):
        fmod_(x.reshape(-1), 4)
        return x

    if ms.__version__.startswith("2.7"):
        with pytest.raises(ValueError, match="only a Parameter"):
            whole(tensor_of([[5, 6]], "float32")[0])
        return
    for _ in range(2):
        x = tensor_of([[5, 6]], "float32")
        with pytest.raises(ValueError, match="only an argument or a Parameter"):
            flat(x)
        assert (whole(x).tolist(), x.tolist(), kept.tolist()) == ([[2, 3]], [[1, 2]], [3])
    assert fmod_(x + x, 3).tolist() == [[2, 1]]


@pytest.mark.cpu_only
@pytest.mark.parametrize("calls_python", [False, True])
def test_a_graph_that_would_round_float64_is_refused(calls_python):
    def update(x, other):
        product, total = x * other, x + other
        fmod_(x, other)
        results = x, product, total, x * x
        return {"results": results} if calls_python else results

    for _ in range(2):
        with pytest.raises(ValueError, match="round it to float32"):
            ms.jit(update)(tensor_of([5.1], "float64"), tensor_of([1.3], "float64"))
    if not calls_python:
        results = ms.jit(update)(tensor_of([5], "float32"), tensor_of([3], "float32"))
        assert [each.item() for each in results] == [2, 15, 8, 4]


@pytest.mark.parametrize("as_cell", [True, False])
def test_a_graph_that_would_change_a_copy_is_not_exported(as_cell, tmp_path):
    def update(x):
        y = x + x
        fmod_(y.reshape(-1), 5)
        return y

    class Update(ms.nn.Cell):
        def construct(self, x):
            return update(x)

    network, x = Update() if as_cell else ms.jit(update), tensor_of([[10, 11]], "float32")
    with pytest.raises(ValueError, match="gives a copy"):
        ms.export(network, x, file_name=str(tmp_path / "model"), file_format="MINDIR")
    assert not list(tmp_path.iterdir())


@pytest.mark.cpu_only
def test_a_graph_s_branch_changes_an_argument_and_its_loop_refuses_to():
    def branch(x):
        if x.sum() > 0:
            fmod_(x, 5)
        return x

    def loop(x):
        while x.sum() > 5:
            fmod_(x, 5)
        return x

    def on_a_temporary(x):
        return loop(x + x)

    x = tensor_of([7], "float32")
    with pytest.raises(ValueError, match="loop works on a copy"):
        run("jit", loop, x)
    assert values(run("jit", on_a_temporary, x)) == [4]
    assert values(run("jit", branch, x)) == values(x) == [2]


@pytest.mark.cpu_only
def test_a_graph_that_calls_back_into_python_is_checked_or_refused():
    def whole(x):
        return {"result": fmod_(x, 5)}

    def row(x):
        fmod_(x[0], 5)
        return {"result": x}

    def row_in_a_branch(x):
        if x.sum() > 0:
            fmod_(x[0], 5)
        return {"result": x}

    def fails_to_compile(x):
        return fmod_(x, 5).reshape(7)

    def no_store(x):
        if x.sum() > 0:
            x = x + 1
        return {"result": x}

    x = tensor_of([[7], [8]], "float32")
    for function, message in ((row, "gives a copy"), (row_in_a_branch, "cannot be checked")):
        compiled = ms.jit(function)
        for _ in range(2):
            with pytest.raises(ValueError, match=message):
                compiled(x)
    assert values(run("jit", whole, x)["result"]) == values(x) == [[2], [3]]
    with pytest.raises(ValueError, match="Reshape"):
        run("jit", fails_to_compile, x)
    assert values(run("jit", no_store, x)["result"]) == [[3], [4]]


@pytest.mark.cpu_only
def test_graphs_that_are_compiled_before_any_runs_are_each_checked():
    class Whole(ms.nn.Cell):
        def construct(self, x):
            return fmod_(x, 5)

    class Row(ms.nn.Cell):
        def construct(self, x):
            fmod_(x[0], 5)
            return x

    x, whole, row = tensor_of([[7], [8]], "float32"), Whole(), Row()
    with graph_mode():
        whole.compile(x)
        row.compile(x)
        assert values(whole(x)) == [[2], [3]]
        with pytest.raises(ValueError, match="gives a copy"):
            row(x)


def test_a_part_of_a_temporary_may_be_changed(mode):
    def update(x):
        return fmod_((x + x).reshape(-1), 5)

    assert values(run(mode, update, tensor_of([[3], [4]], "float32"))) == [1, 3]


def test_an_argument_in_host_memory_changes_or_is_refused(mode):
    x = tensor_of([7], "float32")
    if mode == "pynative" or device_target() == "CPU":
        run(mode, fmod_, x, 4)
        assert values(x) == [3]
    else:
        run(mode, fmod_, _on_device(tensor_of([7], "float32")), 4)
        with pytest.raises(ValueError, match="in host memory"):
            run(mode, fmod_, x, 4)


def test_a_view_of_a_result_that_is_still_being_computed():
    base = tensor_of(np.arange(4096).reshape(2, -1), "float32")
    doubled = base + base
    fmod_(doubled[1], 6)
    assert values(doubled) == [list(range(0, 4096, 2)), [2 * n % 6 for n in range(2048, 4096)]]


@pytest.mark.cpu_only
@pytest.mark.parametrize("view", [lambda x: x, _first_row, _row, _transposed])
@pytest.mark.usefixtures("after_2_7")
def test_a_backward_pass_that_holds_the_tensor_notices(view):
    held = tensor_of([[10, 11], [12, 13]], "float32") + 0
    y, backward = ms.vjp(lambda w: w * held, tensor_of(np.ones((2, 2)), "float32"))
    fmod_(view(held), 7)
    with pytest.raises(RuntimeError, match=r"inplace|in-place"):
        backward(y)[0].asnumpy()


@pytest.mark.cpu_only
@pytest.mark.usefixtures("after_2_7")
def test_without_mindspore_s_counter_only_a_whole_tensor_is_changed(monkeypatch):
    monkeypatch.setattr(internals, "INTERNALS", {})
    monkeypatch.setattr(in_place, "set_versions", internals._name("mindspore:_gone", "to count"))
    x = tensor_of([[10], [12]], "float32") + 0
    with pytest.raises(RuntimeError, match="needs to count"):
        fmod_(x[1], 5)
    assert values(fmod_(x, 7)) == [[3], [5]]


@pytest.mark.cpu_only
@pytest.mark.parametrize("view", [lambda x: x, _row])
@pytest.mark.usefixtures("after_2_7")
def test_read_only_memory_is_refused(view):
    np.save("x.npy", np.full((2, 4), 9, np.float32))
    x = ms.from_numpy(np.load("x.npy", mmap_mode="r"))
    with pytest.raises(ValueError, match="read-only memory"):
        fmod_(view(x), 7)
    assert values(x) == [[9] * 4] * 2


def test_a_broadcast_view_is_refused():
    with pytest.raises(ValueError, match=r"strides \(0, 1\).*share memory"):
        fmod_(tensor_of([5, 6], "int32").broadcast_to((3, 2)), 4)


@pytest.mark.parametrize("shape", [(), (0, 2)])
def test_zero_dimensional_and_empty(mode, shape):
    x = _on_device(tensor_of(np.full(shape, 7), "int32"))
    run(mode, fmod_, x, 4)
    assert_tensor(x, np.full(shape, 3, np.uint32), "int32")


def test_other_may_be_x(mode):
    def update(x):
        return fmod_(x, x)

    result = run(mode, update, _on_device(tensor_of([3, -3, 0], "float32")))
    assert_tensor(result, inputs.bits_of([0.0, -0.0, np.nan], "float32"), "float32")


def test_other_may_overlap_x(mode):
    def update(x):
        return fmod_(x, x[0])

    x = _on_device(tensor_of([[3, 4], [7, 9]], "int32"))
    assert values(run(mode, update, x)) == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("dtype", "other_type"),
    [
        ("int8", "int64"),
        ("uint8", "int8"),
        ("float16", "float32"),
        ("bfloat16", "int32"),
        ("float32", "float64"),
        ("float16", "float64"),
    ],
)
def test_a_wider_result_is_cast_back(mode, dtype, other_type):
    wide = {"int8": "int16", "int32": "bfloat16"}.get(other_type, other_type)
    x, other = inputs.draws(dtype, 0, 500), inputs.draws(other_type, 1, 500)
    remainder = reference.fmod(
        reference.cast(x, dtype, wide), reference.cast(other, other_type, wide), wide
    )
    result = run(mode, fmod_, _on_device(to_tensor(x, dtype)), to_tensor(other, other_type))
    assert_tensor(result, reference.cast(remainder, wide, dtype), dtype, x, other)


@pytest.mark.parametrize(("dtype", "half_unit"), [("float16", 2**-11), ("bfloat16", 2**-8)])
def test_a_float64_result_is_rounded_once(mode, dtype, half_unit):
    # The remainder lies just above a tie, and on it once rounded to float32.
    other = tensor_of([3 - half_unit - 2**-40], "float64")
    x = _on_device(tensor_of([4], dtype))
    assert values(run(mode, fmod_, x, other)) == [1 + 2 * half_unit]


@pytest.mark.parametrize(
    ("dtype", "other", "promoted"),
    [("int32", 2.5, "float32"), ("int8", tensor_of(2, "float16"), "float16"), ("bool", 2, "int64")],
    ids=["float", "float tensor", "bool"],
)
def test_a_result_of_a_higher_kind_is_refused_and_x_is_kept(mode, dtype, other, promoted):
    x = tensor_of([1], dtype)
    with pytest.raises(TypeError, match=f"cannot store a {promoted} result in x, which is {dtype}"):
        run(mode, fmod_, x, other)
    assert values(x) == [1]
