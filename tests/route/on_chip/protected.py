"""Products, convolutions, pooling and attention from MindSpore, on a 310P with bfloat16 enabled.

tests/route/test_protected.py runs these. Every row, sample or channel has a size of its own, far
outside float16's range, and each is judged alone.
"""

import mindspore as ms
import ml_dtypes
import numpy as np
import pytest
from mindspore import mint, nn, ops
from mindspore.mint.nn import functional

from ms_cast_v3 import enable_bfloat16
from ms_cast_v3._mindspore.tensors import to_bits, to_tensor
from simulator.counting import count
from tests.support import windows
from tests.support.modes import pullback, run

FLOATS = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16, "float16": np.float16}
ERRORS = {"float32": 0.002, "bfloat16": 0.006, "float16": 0.002}


@pytest.fixture(autouse=True, scope="module")
def _enabled():
    enable_bfloat16()


@pytest.fixture(params=["float32", "bfloat16"])
def dtype(request):
    return request.param


def _draw(shape, *exponents, seed=0):
    """Values that bfloat16 holds, times ten to a ramp from -e to e along each leading axis."""
    values = np.random.default_rng([seed, *shape]).normal(size=shape)
    for axis, exponent in enumerate(exponents):
        ramp = 10.0 ** np.linspace(-exponent, exponent, shape[axis])
        values *= ramp.reshape(-1, *[1] * (len(shape) - axis - 1))
    return values.astype(ml_dtypes.bfloat16).astype(np.float64)


def _tensor(values, dtype):
    stored = np.ascontiguousarray(values).astype(FLOATS[dtype])
    return to_tensor(stored.view(f"u{stored.itemsize}"), dtype)


def _values(tensor, dtype):
    assert tensor.dtype == getattr(ms, dtype)
    return to_bits(tensor).view(FLOATS[dtype]).astype(np.float64)


def _assert_close(tensor, expected, dtype, kept_axes):
    """By the norm of each part that an index of the first `kept_axes` axes picks."""
    __tracebackhide__ = True
    assert tensor.shape == expected.shape
    others = tuple(range(kept_axes, expected.ndim))
    squares = [
        np.square(each).sum(others) for each in (_values(tensor, dtype) - expected, expected)
    ]
    assert np.sqrt(np.max(squares[0] / np.maximum(squares[1], 1e-300))) < ERRORS[dtype]


def _both_passes(mode, function, dtype, *arrays):
    """The result and the inputs' gradients. The last array is the result's."""
    tensors = [_tensor(each, dtype) for each in arrays]
    return run(mode, function, *tensors[:-1]), *run(mode, pullback(function), *tensors)


def matmul(a, b):
    return mint.matmul(a, b)


@pytest.mark.parametrize("mode", ["pynative", "graph"])
@pytest.mark.parametrize("batches", [((), ()), ((3,), (3,)), ((2, 3), ()), ((2, 1), (3,))], ids=str)
def test_a_product_and_both_its_gradients(batches, dtype, mode):
    if mode == "graph" and batches != ((2, 3), ()):
        pytest.skip("one graph is enough")
    # Tokens a million times too large have gradients as much smaller, as in real models.
    a, b = _draw((*batches[0], 21, 40)) * 1e9, _draw((*batches[1], 40, 19), seed=1) * 1e-12
    dy = _draw((a @ b).shape, seed=2) * 1e-9
    a[..., 3, :] *= 2.0**20
    dy[..., 3, :] /= 2.0**20
    a, b, dy = (each.astype(ml_dtypes.bfloat16).astype(np.float64) for each in (a, b, dy))
    y, da, db = _both_passes(mode, matmul, dtype, a, b, dy)
    _assert_close(y, a @ b, dtype, y.ndim - 1)
    for found, x, terms in [(da, a, dy @ b.swapaxes(-1, -2)), (db, b, a.swapaxes(-1, -2) @ dy)]:
        terms = terms.sum(tuple(range(terms.ndim - x.ndim)))
        repeated = tuple(axis for axis, length in enumerate(x.shape) if length == 1)
        _assert_close(found, terms.sum(repeated, keepdims=True), dtype, x.ndim - 1)


SPELLINGS = {
    "mv": (lambda t, a, b: mint.mv(a[0], b[0, :, 0]), lambda t, a, b: a[0] @ b[0, :, 0]),
    "vector first": (lambda t, a, b: mint.matmul(a[0, 0], b), lambda t, a, b: a[0, 0] @ b),
    "bmm": (lambda t, a, b: mint.bmm(a, b), lambda t, a, b: a @ b),
    "linear": (lambda t, a, b: functional.linear(a, b[0].T, t[0]), lambda t, a, b: a @ b[0] + t[0]),
    "addmm": (
        lambda t, a, b: mint.addmm(t, a[0], b[0], beta=2, alpha=-3),
        lambda t, a, b: 2 * t - 3 * a[0] @ b[0],
    ),
    "addmm_": (lambda t, a, b: t.addmm_(a[0], b[0]), lambda t, a, b: t + a[0] @ b[0]),
    "addmv": (
        lambda t, a, b: mint.addmv(t[:, 0], a[0], b[0, :, 0], beta=2, alpha=-3),
        lambda t, a, b: 2 * t[:, 0] - 3 * a[0] @ b[0, :, 0],
    ),
    "baddbmm": (lambda t, a, b: mint.baddbmm(t, a, b, alpha=2), lambda t, a, b: t + 2 * a @ b),
    "addbmm": (lambda t, a, b: mint.addbmm(t, a, b), lambda t, a, b: t + (a @ b).sum(0)),
    "einsum": (
        lambda t, a, b: mint.einsum("bik,bkj->ij", a, b),
        lambda t, a, b: np.einsum("bik,bkj->ij", a, b),
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_product(name, dtype):
    if (name, dtype) == ("addmv", "bfloat16"):
        pytest.skip("MindSpore refuses bfloat16 here on every chip")
    ours, reference = SPELLINGS[name]
    arrays = _draw((9, 12)) * 2.0**60, _draw((3, 9, 20)) * 2.0**90, _draw((3, 20, 12)) * 2.0**-32
    _assert_close(ours(*[_tensor(each, dtype) for each in arrays]), reference(*arrays), dtype, 0)


def test_an_outer_product_is_exact():
    positions = np.arange(100_000, 100_064, dtype=np.float32).reshape(1, 1, -1)
    frequencies = (1e4 ** -np.linspace(0, 1, 16)).astype(np.float32).reshape(1, -1, 1)
    angles = mint.matmul(ms.Tensor(frequencies), ms.Tensor(positions))
    np.testing.assert_array_equal(angles.asnumpy(), frequencies * positions)


def test_a_product_is_four_launches_and_a_transposed_weight_is_not_copied():
    x, weight = _tensor(_draw((5, 40)), "bfloat16"), _tensor(_draw((24, 40)), "bfloat16")
    mint.matmul(x, weight.T)
    names = [each.name.split()[0] for each in count(lambda: mint.matmul(x, weight.T))]
    assert names == ["NarrowOperand", "NarrowOperand", "Matmul", "WidenProduct"]


#: The shapes of a convolution's input and weight, and the sides of its output.
LINE = (3, 4, 31), (6, 4, 3), (16,)
PLANE = (3, 4, 8, 8), (6, 4, 3, 3), (4, 4)
VOLUME = (2, 3, 6, 8, 8), (4, 3, 3, 3, 3), (3, 4, 4)
GROUPS = (3, 4, 6, 6), (6, 2, 3, 3), (4, 4)
DEPTHWISE = (3, 4, 4, 4), (4, 1, 3, 3), (4, 4)

#: The shapes; the stride, the padding in front and the dilation; and the function.
CONVOLUTIONS = {
    "mint 1-D": (LINE, (2, 1), lambda x, w: functional.conv1d(x, w, None, 2, 1)),
    "mint 2-D": (PLANE, (1, 0, 2), lambda x, w: functional.conv2d(x, w, None, 1, 0, 2)),
    "mint groups": (GROUPS, (1, 0), lambda x, w: functional.conv2d(x, w, groups=2)),
    "mint 3-D": (VOLUME, (2, 1), lambda x, w: functional.conv3d(x, w, None, 2, 1)),
    "mint transposed": (
        PLANE,
        (2, 1),
        lambda x, w: functional.conv_transpose2d(x, w, None, 2, 1, 1),
    ),
    "nn 2-D": (PLANE, (2, 0), ops.Conv2D(6, 3, pad_mode="same", stride=2)),
    "nn depthwise": (DEPTHWISE, (1, 1), ops.Conv2D(4, 3, pad_mode="same", group=4)),
    "nn 3-D": (VOLUME, (2, 0), ops.Conv3D(4, 3, pad_mode="same", stride=2)),
    "nn transposed": (
        PLANE,
        (2, 0),
        lambda x, w: ops.Conv2DTranspose(6, 3, "same", stride=2)(x, w, PLANE[0]),
    ),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_convolution_and_both_its_gradients(name, dtype):
    (x_shape, w_shape, places), geometry, operator = CONVOLUTIONS[name]
    if dtype == "bfloat16" and name in ("nn 3-D", "nn transposed"):
        pytest.skip("MindSpore refuses bfloat16 here on every chip")

    def function(x, w):
        return operator(x, w)

    x, w = _draw(x_shape, 8, 5), _draw(w_shape, 4, -5, seed=1)
    dy = _draw((x_shape[0], w_shape[0], *places), -8, -4, seed=2)
    y, dx, dw = windows.convolution(x, w, dy, *geometry)
    arrays, expected = (
        ((dy, w, x), (dx, y, dw)) if "transposed" in name else ((x, w, dy), (y, dx, dw))
    )
    for found, wanted in zip(_both_passes("pynative", function, dtype, *arrays), expected):
        _assert_close(found, wanted, dtype, 2)


def test_a_convolution_adds_its_bias_and_gives_its_gradient(dtype):
    x, w, bias, dy = _draw((2, 3, 5, 5)), _draw((4, 3, 3, 3)), _draw((4,)), _draw((2, 4, 3, 3))
    x, bias, dy = x * 2.0**40, bias * 2.0**42, dy * 2.0**-60
    y, _, _, dbias = _both_passes(
        "pynative", lambda *each: functional.conv2d(*each), dtype, x, w, bias, dy
    )
    _assert_close(y, windows.convolution(x, w, dy, 1, 0)[0] + bias[:, None, None], dtype, 2)
    _assert_close(dbias, dy.sum((0, 2, 3)), dtype, 0)


#: The function, what it takes, its size, stride and padding, and the output's side for one of 8.
POOLS = {
    "mint average": (lambda x: functional.avg_pool2d(x, 3, 2, 1), "mean", (3, 2, 1), 4),
    "mint adaptive": (lambda x: functional.adaptive_avg_pool2d(x, 2), "mean", (4, 4, 0), 2),
    "mint maximum": (lambda x: functional.max_pool2d(x, 3, 2, 1), "max", (3, 2, 1), 4),
    "nn average": (nn.AvgPool2d(3, 1), "mean", (3, 1, 0), 6),
    "nn padded average": (nn.AvgPool2d(3, 2, "pad", 1), "mean", (3, 2, 1), 4),
    "nn maximum": (nn.MaxPool2d(3, 2, "same"), "max", (3, 2, 0), 4),
}


@pytest.mark.parametrize("name", POOLS)
def test_pooling_keeps_its_range(name, dtype):
    function, kind, geometry, side = POOLS[name]
    if dtype == "bfloat16" and (name.startswith("nn") or kind == "max"):
        pytest.skip("MindSpore refuses bfloat16 here on every chip")
    x, dy = _draw((2, 3, 8, 8), 20, 10), _draw((2, 3, side, side), -20, 5)
    if kind == "max":
        x[:, :, 1::3] = float(ml_dtypes.finfo(ml_dtypes.bfloat16).min)  # A mask.
    y, dx = _both_passes("pynative", function, dtype, x, dy)
    expected = windows.pooling(kind, x, dy, *geometry)
    _assert_close(y, expected[0], dtype, 4 if kind == "max" else 2)
    _assert_close(dx, expected[1], dtype, 2)


LAYOUTS = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (2, 0, 1, 3)}


def _attend(layout, dtype, query, key, value, mask, **options):
    def stored(x):
        x = x.transpose(LAYOUTS[layout])
        return x.reshape(*x.shape[:2], -1) if "H" in layout else x

    operator = ops.operations.nn_ops.FlashAttentionScore(
        query.shape[1], scale_value=0.25, input_layout=layout, **options
    )
    operands = [_tensor(stored(each), dtype) for each in (query, key, value)]
    given = None if mask is None else ms.Tensor(mask)
    largest, total, _, y = operator(*operands, None, None, None, given)
    expected, logarithms = windows.attention(
        query, key, value, False if mask is None else mask, 0.25
    )
    _assert_close(y, stored(expected), dtype, 2)
    found = largest.asnumpy() + np.log(total.asnumpy())
    np.testing.assert_allclose(found, logarithms[..., None].repeat(8, -1), atol=0.01)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_flash_attention_with_shared_keys_and_a_mask(layout, dtype):
    query, key, value = _draw((2, 4, 9, 16)), _draw((2, 2, 13, 16)), _draw((2, 2, 13, 16), seed=1)
    size = 2.0 ** (30 if dtype == "bfloat16" else 4)
    mask = np.triu(np.ones((9, 13), np.bool_), 5) if layout != "BSH" else None
    _attend(layout, dtype, query * size, key / size, value * size, mask)


def test_flash_attention_works_in_parts_when_extended():
    query, key = _draw((1, 2, 4100, 16)), _draw((1, 1, 4100, 16))
    _attend("BSND", "bfloat16", query, key, key, np.triu(np.ones((4100, 4100), np.bool_), 1))


@pytest.mark.parametrize(
    "option", [{"keep_prob": 0.5}, {"sparse_mode": 2}, {"next_tokens": 0}], ids=str
)
def test_other_forms_of_flash_attention_are_refused(option):
    x = _draw((1, 2, 8, 16))
    with pytest.raises(RuntimeError, match="a 310P has no FlashAttentionScore"):
        _attend("BNSD", "bfloat16", x, x, x, np.zeros((8, 8), np.bool_), **option)
