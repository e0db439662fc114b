"""cast_v3 through MindSpore: values, shapes, ways of calling it, and errors."""

import copy
import pickle

import mindspore as ms
import numpy as np
import pytest
from mindspore.nn.utils import no_init_parameters

import ms_cast_v3
from ms_cast_v3 import CastV3, cast_v3
from ms_cast_v3._mindspore.internals import device_target
from ms_cast_v3._mindspore.tensors import to_tensor
from tests.support import inputs, reference
from tests.support.cases import CAST_CASES
from tests.support.modes import FunctionCell, graph_mode, pullback, run
from tests.support.spec import ALL_PAIRS, FLOAT8S, FLOATS, INTEGERS, ROUND_MODES, TYPES
from tests.support.tensors import assert_tensor, tensor_of, values


def _check_casts(mode, src, x, requests):
    """Runs all (dst, round_mode, saturate) requests in one function, and so in one graph."""

    def cast_all(x):
        return [cast_v3(x, dst, round_mode, saturate) for dst, round_mode, saturate in requests]

    for request, result in zip(requests, run(mode, cast_all, to_tensor(x, src))):
        assert_tensor(result, reference.cast(x, src, *request), request[0], x)


def _targets(src):
    if src in FLOAT8S and ms.__version__ == "2.7.0":
        pytest.skip("this MindSpore cannot view bytes as FP8")
    return [dst for dst in TYPES if (src, dst) in ALL_PAIRS]


@pytest.mark.parametrize("src", TYPES)
def test_every_combination_is_exact(mode, src):
    requests = tuple((dst, None, False) for dst in _targets(src))
    _check_casts(mode, src, inputs.patterns(src), requests)


@pytest.mark.cpu_only
@pytest.mark.parametrize("src", TYPES)
def test_every_option_on_every_combination(src):
    requests = tuple((dst, *each) for dst in _targets(src) for each in inputs.option_sets(src, dst))
    _check_casts("pynative", src, inputs.edges(src)[:: 23 if src == "float64" else 1], requests)


@pytest.mark.parametrize("src", FLOAT8S)
def test_src_type_reads_bytes_as_fp8(mode, src):
    codes = inputs.patterns(src)
    requests = (("float16", None, False), ("bfloat16", "floor", True), ("float32", None, False))

    def cast_all(x):
        return [cast_v3(x, dst, m, saturate, src_type=src) for dst, m, saturate in requests]

    for request, result in zip(requests, run(mode, cast_all, to_tensor(codes, "uint8"))):
        assert_tensor(result, reference.cast(codes, src, *request), request[0], codes)


def test_src_type_survives_a_copy_and_needs_bytes():
    operator = _pickled(copy.deepcopy(CastV3("fp16", src_type="e5m2")))
    assert repr(operator).endswith("saturate=False, src_type='float8_e5m2')")
    assert values(operator(tensor_of([60], "uint8"))) == [1]
    with pytest.raises(TypeError, match="format of a uint8 input, but this one has dtype int8"):
        operator(tensor_of([60], "int8"))
    with pytest.raises(
        ValueError, match="int8 is not supported from float8_e5m2; use one of float16"
    ):
        cast_v3(tensor_of([60], "uint8"), "int8", src_type="e5m2")


def test_every_option_reaches_the_kernel(mode):
    pairs = [("float16", each) for each in inputs.option_sets("float32", "float16")]
    pairs += [("int8", each) for each in inputs.option_sets("float32", "int8")]
    requests = tuple((dst, *each) for dst, each in pairs)
    _check_casts(mode, "float32", inputs.edges("float32")[::5], requests)


@pytest.mark.parametrize("case", CAST_CASES, ids=lambda case: case.name)
def test_known_hard_cases(mode, case):
    def cast(x):
        return cast_v3(x, case.dst)

    assert_tensor(run(mode, cast, to_tensor(case.x, case.src)), case.expected, case.dst, case.x)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2), (2, 1, 2, 1, 2, 1, 2, 3)], ids=str)
def test_the_result_has_the_input_s_shape(mode, shape):
    x = inputs.draws("bfloat16", 0, int(np.prod(shape))).reshape(shape)
    _check_casts(mode, "bfloat16", x, (("float32", None, False), ("int8", None, False)))


def test_only_ascend_limits_the_rank():
    x = tensor_of(np.ones((1,) * 9), "float32")
    if device_target() == "CPU":
        assert cast_v3(x, "int8").shape == x.shape
    else:
        with pytest.raises(ValueError, match="ranks up to 8"):
            cast_v3(x, "int8")


def _column(x):
    return x[:, 1]


def _inner_block(x):
    return x[1:, 2:5]


def _last_row(x):
    return x[3]


def _transposed(x):
    return x.T


@pytest.mark.parametrize("view", [_column, _inner_block, _last_row, _transposed])
@pytest.mark.parametrize("src", ["int64", "bfloat16"])
def test_a_view_passed_in_is_read_by_its_strides(mode, src, view):
    def cast(x):
        return cast_v3(x, "float32")

    x = np.arange(24).reshape(4, 6)
    assert values(run(mode, cast, view(tensor_of(x, src)))) == view(x).tolist()


@pytest.mark.cpu_only
def test_a_view_is_read_after_the_queued_operators_that_write_its_base():
    base = tensor_of(np.zeros((512, 512)), "float32")
    view, ones = base.T[1:, ::3], tensor_of(np.ones((512, 512)), "float32")
    base.copy_(ms.ops.matmul(ones, ones))
    assert np.array_equal(cast_v3(view, "int16").asnumpy(), np.full((511, 171), 512))


@pytest.mark.cpu_only
@pytest.mark.usefixtures("after_2_7")
def test_a_parameter_whose_data_was_replaced_by_a_view():
    weight = ms.Parameter(tensor_of([1, 2], "float32"), name="weight")
    assert values(cast_v3(weight, "int8")) == [1, 2]
    weight.data = tensor_of([[3, 4], [5, 6]], "float32")[1]
    assert values(cast_v3(weight, "int8")) == [5, 6]


@pytest.mark.cpu_only
def test_a_large_result_s_memory_is_reused_only_when_nothing_refers_to_it():
    def result(value):
        return cast_v3(tensor_of(value, "int8").broadcast_to((2, 1 << 19)), "int64")

    holders = [result(1), result(2)[1], result(3).asnumpy()[1:], ms.Parameter(result(4))]
    dropped = result(5).asnumpy().ctypes.data
    later = [result(6) for _ in holders]
    assert later[0].asnumpy().ctypes.data == dropped
    for value, holder in enumerate(holders, start=1):
        assert (np.asarray(holder) == value).all()


def test_a_broadcast_view():
    x = tensor_of([1, 2], "bfloat16").broadcast_to((3, 2))
    assert values(cast_v3(x, "int32")) == [[1, 2]] * 3


def test_a_parameter_is_read_afresh_on_each_call(mode):
    weight = ms.Parameter(tensor_of([1.5, -2], "bfloat16"), name="weight")

    def cast():
        return cast_v3(weight, ms.float16)

    assert values(run(mode, cast)) == [1.5, -2]
    weight.set_data(tensor_of([3, 4], "bfloat16"))
    assert values(run(mode, cast)) == [3, 4]


@pytest.mark.cpu_only
def test_a_same_type_cast_is_a_copy():
    x = tensor_of([1, 2], "int32")
    y = cast_v3(x, "int32")
    x.asnumpy()[:] = 0
    assert (values(x), values(y)) == ([0, 0], [1, 2])


def _to_half(x):
    return cast_v3(x, "float16")


@pytest.mark.parametrize(
    ("signature", "shapes"),
    [([None, 2], [(3, 2), (70, 2), (1, 2)]), (None, [(5,), (2, 3, 4), (1, 1)])],
    ids=["shape", "rank"],
)
@pytest.mark.parametrize("in_graph", [False, True])
def test_dynamic_inputs(in_graph, signature, shapes):
    def check():
        cell = FunctionCell(_to_half)
        cell.set_inputs(ms.Tensor(shape=signature, dtype=ms.float32))
        for shape in shapes:
            x = inputs.draws("float32", 0, int(np.prod(shape))).reshape(shape)
            expected = reference.cast(x, "float32", "float16")
            assert_tensor(cell(to_tensor(x, "float32")), expected, "float16", x)

    (graph_mode()(check) if in_graph else check)()


@pytest.mark.cpu_only
def test_a_shape_that_depends_on_the_data(mode):
    def positives(x):
        return cast_v3(ms.ops.masked_select(x, x > 0), "int8")

    assert values(run(mode, positives, tensor_of([1, -2, 3], "float32"))) == [1, 3]


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "options",
    [{"capture_mode": "bytecode"}, {"jit_level": "O1"}, {"dynamic": 1}],
    ids=str,
)
def test_other_ways_to_compile(options):
    def forward(x):
        return ms_cast_v3.fmod(cast_v3(x, "int32", "ceil"), 4) + 1

    compiled = ms.jit(forward, **options)
    assert values(compiled(tensor_of([4.5, 6.5], "float32"))) == [2, 4]
    assert values(compiled(tensor_of([1.5, 7.5], "float32"))) == [3, 1]


@pytest.mark.parametrize(
    "dst_type", [ms.float16, np.float16, np.dtype("float16"), "FP16", 1, np.int64(1)], ids=repr
)
def test_every_form_of_dst_type_is_compiled_and_differentiated(mode, dst_type):
    def forward(x):
        return ms_cast_v3.cast_v3(x, dst_type=dst_type)

    x, dout = tensor_of([0.1], "float32"), tensor_of([3], "float16")
    assert_tensor(run(mode, forward, x), inputs.bits_of([0.1], "float16"), "float16")
    assert values(run(mode, pullback(forward), x, dout)[0]) == [3]


def test_types_and_primitives_may_be_written_inside_compiled_code(mode):
    def forward(x):
        return cast_v3(x, np.int8), cast_v3(x, np.dtype("int16")), CastV3(ms.int32, "ceil")(x)

    results = run(mode, forward, tensor_of([1.5], "float32"))
    assert [(each.dtype, values(each)) for each in results] == [
        (ms.int8, [1]),
        (ms.int16, [1]),
        (ms.int32, [2]),
    ]


def test_the_primitive_is_an_aot_custom_operator():
    operator = CastV3("bf16", "CAST_ODD", saturate=True)
    assert isinstance(operator, ms.ops.Custom)
    assert operator.func_type == "aot"
    assert (operator.infer_dtype(ms.int8), operator.infer_shape((2, 3))) == (ms.bfloat16, (2, 3))
    assert repr(operator) == "CastV3('bfloat16', round_mode='odd', saturate=True)"


class Narrowing(ms.nn.Cell):
    def __init__(self):
        super().__init__()
        self.narrow = CastV3(ms.int8, "ceil", saturate=True)

    def construct(self, x):
        return cast_v3(self.narrow(x), "bfloat16")


def _pickled(cell):
    return pickle.loads(pickle.dumps(cell))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, _pickled])
def test_cells_can_be_copied(mode, duplicate):
    original = Narrowing()
    x = tensor_of([1.25, 300], "float32")
    original(x)
    assert values(run(mode, duplicate(original), x)) == [2, 127]


def _ones(dtype):
    return ms.Tensor(np.ones(2, dtype))


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (_ones("complex64"), ("int8",), TypeError, "x has dtype complex64.*bfloat16, float32"),
        (_ones("uint16"), ("int8",), TypeError, "x has dtype uint16"),
        (3.0, ("int8",), TypeError, "x must be a mindspore.Tensor, got [fF]loat"),
        ((1, 2), ("int8",), TypeError, "x must be a mindspore.Tensor, got [tT]uple"),
        (_ones("int8"), ("float8",), ValueError, r"'float8' is not supported.*float16 \(1\)"),
        (_ones("int8"), (ms.float64,), ValueError, "float64 is not supported from int8"),
        (_ones("float16"), ("float8_e5m2",), ValueError, "'float8_e5m2' is not supported"),
        (_ones("int8"), (True,), TypeError, "dst_type must be .* got True"),
        (_ones("int8"), (["int8"],), TypeError, r"dst_type must be .* got \['int8'\]"),
        (_ones("float32"), ("int8", "up"), ValueError, "'up' is unknown.*'ceil'"),
        (_ones("float32"), ("int8", "odd"), ValueError, "'odd' does not apply.*float32 to int8"),
        (_ones("int32"), ("fp16", "floor"), ValueError, "int32 to float16 takes 'none'.*'rint'"),
        (_ones("int8"), ("int8", None, "yes"), TypeError, "saturate must be True or False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_raises_at_the_call(mode, x, options, error, message):
    def cast():
        return cast_v3(x, *options)

    def apply_primitive():
        return CastV3(*options)(x)

    for function in (cast, apply_primitive):
        with pytest.raises(error, match=message):
            run(mode, function)


@pytest.mark.cpu_only
def test_a_round_mode_that_depends_on_the_data_is_refused_rather_than_dropped():
    def cast(x):
        return cast_v3(x, "int32", "ceil" if x.sum() > 0 else "floor")

    with pytest.raises(TypeError, match="round_mode must be a constant"):
        run("jit", cast, tensor_of([1.5], "float32"))


def test_the_primitive_takes_one_argument(mode):
    operator = CastV3("int8")

    def cast(x):
        return operator(x, ms.int32)

    with pytest.raises(TypeError, match=r"CastV3\('int8'.* with \(x\), but got 2 arguments"):
        run(mode, cast, tensor_of([1], "float32"))


def test_another_library_s_tensor_is_named_with_its_library():
    foreign = type("Tensor", (), {"__module__": "torch"})()
    for x, name in ((np.ones(2, np.float32), "numpy.ndarray"), (foreign, "torch.Tensor")):
        with pytest.raises(TypeError, match=rf"x must be a mindspore\.Tensor, got {name}"):
            cast_v3(x, "int8")


def test_an_uninitialised_parameter_is_refused_and_left_so():
    with no_init_parameters():
        weight = ms.nn.Dense(2, 2).weight
    for call in (cast_v3, ms_cast_v3.fmod, ms_cast_v3.fmod_):
        with pytest.raises(RuntimeError, match=r"'weight', of shape \(2, 2\), is uninitialized"):
            call(weight, 1)
    assert weight.has_init


@pytest.mark.cpu_only
def test_a_mode_is_refused_wherever_it_would_be_ignored():
    """Only a cast that can lose precision refuses modes, and it takes those that it obeys."""
    for src in INTEGERS:
        x = inputs.edges(src)
        for dst in FLOATS:
            exact = np.array_equal(reference.cast(reference.cast(x, src, dst), dst, src), x)
            for round_mode in ROUND_MODES.keys() - {"none", "rint"}:
                if exact:
                    result = cast_v3(to_tensor(x, src), dst, round_mode)
                    assert_tensor(result, reference.cast(x, src, dst), dst, x)
                else:
                    with pytest.raises(ValueError, match="does not apply"):
                        cast_v3(to_tensor(x, src), dst, round_mode)
