"""scaled_cast through MindSpore: values, scales and blocks, dynamic shapes, gradients, errors."""

import mindspore as ms
import numpy as np
import pytest

from ms_cast_v3 import scaled_cast
from ms_cast_v3._mindspore.tensors import to_tensor
from tests.support import inputs, reference
from tests.support.modes import FunctionCell, graph_mode, pullback, run
from tests.support.spec import FLOAT8S, FLOATS, SCALED_SOURCES
from tests.support.tensors import assert_tensor, tensor_of, values


def _draws(dtype, shape, seed=0):
    return inputs.draws(dtype, seed, int(np.prod(shape))).reshape(shape)


def _scales(shape):
    return inputs.bits_of(np.random.default_rng(1).uniform(-2, 2, shape), "float32")


@pytest.mark.parametrize(
    ("src", "as_bytes"),
    [*((src, False) for src in SCALED_SOURCES), *((src, True) for src in FLOAT8S)],
)
def test_every_pair_is_exact(mode, src, as_bytes):
    if not as_bytes and src in FLOAT8S and ms.__version__ == "2.7.0":
        pytest.skip("this MindSpore cannot view bytes as FP8")
    scale = inputs.edge_scales()[:, None]
    row = np.arange(256, dtype=np.uint8) if src in FLOAT8S else _draws(src, 256)
    x, src_type = np.tile(row, (scale.size, 1)), src if as_bytes else None
    requests = tuple((dst, saturate) for dst in FLOATS for saturate in (False, True))

    def cast_all(x, scale):
        return [scaled_cast(x, scale, dst, src_type=src_type, saturate=s) for dst, s in requests]

    tensors = to_tensor(x, "uint8" if as_bytes else src), to_tensor(scale, "float32")
    for (dst, saturate), result in zip(requests, run(mode, cast_all, *tensors)):
        assert_tensor(result, reference.scaled_cast(x, src, scale, dst, None, saturate), dst, x)


def test_scales_broadcast_and_blocks_may_be_ragged(mode):
    layouts = (
        ((), None),
        ((7,), None),
        ((5, 1), (1, 1)),
        ((2, 1, 7), None),
        ((2, 5, 7), None),
        ((3, 2), (2, 4)),
        ((3, 2), [2, 5]),  # The same shapes as the last: only the block tells the two apart.
        ((2, 5, 3), (1, 3)),
        ((1, 1, 1), (128, 2**31 - 1)),
    )
    x, scales = _draws("bfloat16", (2, 5, 7)), [_scales(shape) for shape, _ in layouts]

    def cast_all(x, *scales):
        return [scaled_cast(x, s, "fp32", block=layouts[i][1]) for i, s in enumerate(scales)]

    results = run(
        mode, cast_all, to_tensor(x, "bfloat16"), *(to_tensor(s, "float32") for s in scales)
    )
    for result, scale, (_, block) in zip(results, scales, layouts):
        expected = reference.scaled_cast(x, "bfloat16", scale, "float32", block and tuple(block))
        assert_tensor(result, expected, "float32", x)


def test_a_scale_of_any_float_type_is_taken_as_float32(mode):
    types = (*FLOATS, "float64")
    scales = [_draws(dtype, 50) for dtype in types]
    x = _draws("float16", (3, 50))

    def cast_all(x, *scales):
        return [scaled_cast(x, scale, "float32") for scale in scales]

    results = run(mode, cast_all, to_tensor(x, "float16"), *map(to_tensor, scales, types))
    for result, scale, dtype in zip(results, scales, types):
        wide = reference.cast(scale, dtype, "float32")
        assert_tensor(result, reference.scaled_cast(x, "float16", wide, "float32"), "float32", x)


def test_a_number_is_rounded_once(mode):
    numbers = (-0.0, 1e-10, 2e-10, 0.1, 3, 1e-40, 1e39, 2**60 + 2**36 + 1, np.float16(0.5))

    def cast_all(x):
        return [scaled_cast(x, number, "float32") for number in numbers]

    expected = [*numbers[:-2], 2**60 + 2**37, 0.5]
    for result, number in zip(run(mode, cast_all, tensor_of(1, "int8")), expected):
        assert_tensor(result, inputs.bits_of(number, "float32"), "float32")


def test_zeros_of_either_sign_are_different_scales():
    results = [scaled_cast(tensor_of(1, "int8"), zero, "float32") for zero in (0.0, -0.0, 0)]
    assert repr([values(each) for each in results]) == "[0.0, -0.0, 0.0]"


@pytest.mark.parametrize(
    ("shape", "scale", "block"), [((0, 4), (4,), None), ((3, 0), (2, 0), (2, 2))], ids=str
)
def test_an_empty_tensor(mode, shape, scale, block):
    def cast(x, scale):
        return scaled_cast(x, scale, "float16", block=block)

    operands = tensor_of(np.ones(shape), "int8"), tensor_of(np.ones(scale), "float32")
    assert_tensor(run(mode, cast, *operands), np.zeros(shape, np.uint16), "float16")


def test_both_operands_may_be_views():
    x, scale = _draws("float32", (6, 9)), _scales((3, 4))
    views = to_tensor(x, "float32").T[1:], to_tensor(scale, "float32").T
    expected = reference.scaled_cast(x.T[1:], "float32", scale.T, "bfloat16", (2, 2))
    assert_tensor(scaled_cast(*views, "bfloat16", block=(2, 2)), expected, "bfloat16")


def _dequantised(x, scale):
    return scaled_cast(x, scale, "float16", block=(2, 3), src_type="float8_e4m3fn")


def test_fp8_weights_are_held_in_uint8_parameters(mode):
    codes, scale = _draws("uint8", (4, 6)), _scales((2, 2))
    weight = ms.Parameter(to_tensor(codes, "uint8"), "weight", requires_grad=False)
    factors = ms.Parameter(to_tensor(scale, "float32"), "factors", requires_grad=False)

    def read():
        return _dequantised(weight, factors)

    expected = reference.scaled_cast(codes, "float8_e4m3fn", scale, "float16", (2, 3))
    assert_tensor(run(mode, read), expected, "float16")


@pytest.mark.parametrize("signature", [[None, None], None], ids=["shape", "rank"])
def test_dynamic_inputs(signature):
    with graph_mode():
        cell = FunctionCell(_dequantised)
        cell.set_inputs(
            *(ms.Tensor(shape=signature, dtype=each) for each in (ms.uint8, ms.float32))
        )
        for shape, grid in (((4, 6), (2, 2)), ((5, 70), (3, 24))):
            x, scale = _draws("uint8", shape), _scales(grid)
            expected = reference.scaled_cast(x, "float8_e4m3fn", scale, "float16", (2, 3))
            assert_tensor(
                cell(to_tensor(x, "uint8"), to_tensor(scale, "float32")), expected, "float16"
            )


@pytest.mark.cpu_only
def test_a_number_that_a_graph_learns_as_it_runs():
    def by_length(x):
        return scaled_cast(x, x.shape[0], "float16")

    with graph_mode():
        cell = FunctionCell(by_length)
        cell.set_inputs(ms.Tensor(shape=[None], dtype=ms.float32))
        assert values(cell(tensor_of([1, 2, 3], "float32"))) == [3, 6, 9]


@pytest.mark.parametrize(("src", "dst"), [("bfloat16", "float16"), ("float16", "float32")])
def test_the_gradient_is_scaled_and_the_scale_gets_none(mode, src, dst):
    x, scale, dout = _draws(src, (3, 5)), _scales((2, 2)), _draws(dst, (3, 5), seed=1)

    def forward(x, scale):
        return scaled_cast(x, scale, dst, block=(2, 3))

    tensors = to_tensor(x, src), to_tensor(scale, "float32"), to_tensor(dout, dst)
    dx, dscale = run(mode, pullback(forward), *tensors)
    assert_tensor(dx, reference.scaled_cast(dout, dst, scale, src, (2, 3)), src, dout)
    assert values(dscale) == [[0, 0], [0, 0]]


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", [ms.float32, ms.float16], ids=str)
def test_not_even_zeros_flow_back_through_the_scale(mode, dtype):
    def forward(x):  # A zero times the infinite slope of the root at 0 would be NaN.
        return scaled_cast(x, ms.ops.sqrt(x).astype(dtype), "float32")

    x = tensor_of([0, 4], "float32")
    assert values(run(mode, pullback(forward), x, tensor_of([1, 1], "float32"))[0]) == [0, 2]


def test_the_gradient_is_zero_where_the_product_was_clamped(mode):
    def forward(x, scale):
        return scaled_cast(x, scale, "float16", saturate=True)

    x, scale = (
        tensor_of([1e6, 1, -2, 1], "bfloat16"),
        tensor_of([0.03125, 65519, 4e4, np.inf], "float32"),
    )
    dx, _ = run(mode, pullback(forward), x, scale, tensor_of([1, 0.5, 1, 1], "float16"))
    assert values(dx) == [0.03125, 32768, 0, 0]


@pytest.mark.parametrize("src", ["int8", "float8_e5m2"])
def test_a_quantised_weight_does_not_stop_the_other_gradients(mode, src):
    if src in FLOAT8S and ms.__version__ == "2.7.0":
        pytest.skip("this MindSpore cannot view bytes as FP8")
    weight = to_tensor(np.uint8([60, 64]), src)

    def forward(x, scale, weight):
        return scaled_cast(x, scaled_cast(weight, scale, "float32"), "float32")

    gradients = ms.ops.GradOperation(sens_param=True)

    def pulled_back(*arguments):
        return gradients(forward)(*arguments)

    x, scale, dout = (tensor_of(each, "float32") for each in ([1, 1], 0.5, [1, 3]))
    dx = run(mode, pulled_back, x, scale, weight, dout)
    assert values(dx) == ([30, 96] if src == "int8" else [0.5, 3])


@pytest.mark.cpu_only
def test_second_order_and_jvp(second_order_mode):
    def square(x):
        y = scaled_cast(x, 3, "float32")
        return y * y

    def derivatives(x):
        return ms.grad(ms.grad(square))(x), ms.jvp(square, x, x)[1]

    results = run(second_order_mode, derivatives, tensor_of([2], "float32"))
    assert [values(each) for each in results] == [[18], [72]]


def _ones(shape, dtype="float32"):
    return tensor_of(np.ones(shape), dtype)


X = _ones((4, 6))


@pytest.mark.parametrize(
    ("x", "scale", "options", "error", "message"),
    [
        (2.0, 1, {}, TypeError, "x must be a mindspore.Tensor, got [fF]loat"),
        (_ones(2, "int32"), 1, {}, TypeError, "x has dtype int32; .* are int8, float16"),
        (_ones(2, "uint8"), 1, {}, TypeError, "needs src_type: float8_e4m3fn or float8_e5m2"),
        (_ones(2, "int8"), 1, {"src_type": "e5m2"}, TypeError, "uint8 input, .* dtype int8"),
        (X, 1, {"src_type": "fp16"}, ValueError, r"src_type 'fp16' .*float8_e4m3fn \(36\)"),
        (X, 1, {"dst_type": "int8"}, ValueError, r"dst_type 'int8' .* one of float16 \(1\)"),
        (X, "2", {}, TypeError, "scale must be a mindspore.Tensor or a real number, got str"),
        (X, _ones(6, "int32"), {}, TypeError, "scale has dtype int32; .* float32, float64"),
        (X, _ones((2, 2)), {}, ValueError, r"\(2, 2\), does not broadcast .* \(4, 6\); .*block="),
        (X, _ones((1, 4, 6)), {}, ValueError, "does not broadcast"),
        (X, _ones((1, 2)), {"block": (2, 4)}, ValueError, r"shape \(1, 2\), .* must be \(2, 2\)"),
        (X, _ones((3, 2, 2)), {"block": (2, 4)}, ValueError, r"others must broadcast to \(\)"),
        (X, 2.0, {"block": (2, 4)}, ValueError, r"scale has shape \(\), .* must be \(2, 2\)"),
        (_ones(4), _ones(2), {"block": (1, 2)}, ValueError, r"rank 2 or more, got shape \(4,\)"),
        (_ones((1,) * 9), 1, {}, ValueError, "ranks up to 8"),
        (X, 1, {"block": (2, 0)}, ValueError, r"two positive integers.*got \(2, 0\)"),
        (X, 1, {"block": (2,)}, ValueError, "two positive integers"),
        (X, 1, {"block": 128}, TypeError, "two positive integers.*got 128"),
        (X, 1, {"block": (1.0, 1.0)}, TypeError, "two positive integers"),
        (X, 1, {"block": (True, True)}, TypeError, "two positive integers"),
        (X, 1, {"saturate": 1}, TypeError, "saturate must be True or False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("mode", ["pynative", "graph"])
def test_bad_input_raises_at_the_call(mode, x, scale, options, error, message):
    options = {"dst_type": "fp16", "block": None, "src_type": None, "saturate": False} | options
    dst, block, src_type, saturate = options.values()

    def cast():
        return scaled_cast(x, scale, dst, block=block, src_type=src_type, saturate=saturate)

    with pytest.raises(error, match=message):
        run(mode, cast)


@pytest.mark.cpu_only
def test_a_block_that_depends_on_the_data_is_refused_rather_than_dropped():
    def cast(x):
        return scaled_cast(x, x, "float16", block=(2 if x.sum() > 0 else 3, 1))

    with pytest.raises(TypeError, match="block must be"):
        run("jit", cast, X)
