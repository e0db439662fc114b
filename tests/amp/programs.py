"""Networks that are written, patched and changed as real programs are, drawn from a seed.

Inputs lie far above float16's range and gradients far below it, so a product that escapes shows.
"""

import random
import tempfile
from functools import partial
from pathlib import Path
from types import MethodType

import mindspore as ms
import mindspore.numpy as mnp
import numpy as np
from mindspore import mint, nn, ops

from ms_cast_v3 import amp
from tests.amp.networks import normal, pull_back, relative_error, rounded, save_in_bfloat16

WIDTH, STEPS_A_PROGRAM = 8, 4
X, DY = normal(4, WIDTH) * np.float32(1e6), normal(4, WIDTH, seed=1) * np.float32(1e-9)
OFFSETS = ms.Tensor(np.sign(normal(4, WIDTH, seed=2)) * np.float32(2**28))
BY_NAME = {"matmul": ops.matmul}


class Step(nn.Cell):
    """It has a layer, and `function` of itself and its input says what it does."""

    def __init__(self, function, layer=None):
        super().__init__()
        self.function = function
        self.layer = nn.Dense(WIDTH, WIDTH) if layer is None else layer()
        self.product = ops.MatMul(transpose_b=True)

    def construct(self, x):
        return self.function(self, x)


def calls(self, x):
    return self.layer(x)


def at_sign(self, x):
    return x @ self.layer.weight.T


def method(self, x):
    return x.matmul(self.layer.weight)


def from_a_table(self, x):
    return BY_NAME["matmul"](x, self.layer.weight)


def primitive(self, x):
    return self.product(x, self.layer.weight)


def with_a_term(self, x):
    return ops.addmm(self.layer.bias, x, self.layer.weight)


def batched(self, x):
    return ops.bmm(x[None], self.layer.weight[None])[0]


def as_numpy(self, x):
    return mnp.matmul(x, self.layer.weight)


def opted_in(self, x):
    return amp.matmul(x, self.layer.weight)


def as_a_signal(self, x):
    return self.layer(x.T[None])[0].T


def as_an_image(self, x):
    return self.layer(x.reshape(1, 2, 4, 4)).reshape(x.shape)


def attends(self, x):
    return self.layer(x[:, None] * 2e-7, x[:, None] * 2e-7, x[:, None])[0][:, 0]


def off_its_kink(self, x):
    """Rounding may move a value across zero, and that would change a gradient by far more."""
    return self.layer(x + OFFSETS) - self.layer(OFFSETS)


def changed_in_place(change):
    """A layer reads a tensor before the change, and another result of it afterwards."""

    def function(self, x):
        h = x * 1
        with ms._no_grad():
            before = self.layer(h)
            change(h)
        return before + self.layer(h) + self.layer(h * 2)

    return function


def clamp(h):
    h.data.copy_(h.clamp(-5e5, 5e5))


def clear_a_column(h):
    h.data[:, 0] = 0


def assign(h):
    h.data = h * 3


class NamesItsClass(nn.Dense):
    SCALE = 0.5

    def __init__(self):
        super().__init__(WIDTH, WIDTH)

    def construct(self, x):
        own = super(NamesItsClass, self).construct(x)  # noqa: UP008
        return own * NamesItsClass.SCALE + nn.Dense.construct(self, x)


class Adapted(nn.Cell):
    def __init__(self, base):
        super().__init__()
        self.base = base
        self.down, self.up = mint.nn.Linear(WIDTH, 2, False), nn.Dense(2, WIDTH, has_bias=False)

    def construct(self, x):
        return self.base(x) + self.up(self.down(x))


FUNCTIONS = (calls, at_sign, method, from_a_table, primitive, with_a_term, batched, as_numpy)
STEPS = {
    **{each.__name__: partial(Step, each) for each in (*FUNCTIONS, opted_in)},
    "Linear": partial(Step, calls, partial(mint.nn.Linear, WIDTH, WIDTH)),
    "subclass": partial(Step, calls, NamesItsClass),
    "ReLU": partial(Step, off_its_kink, nn.ReLU),
    "GELU": partial(Step, off_its_kink, nn.GELU),
    "idle Dropout": partial(Step, calls, partial(nn.Dropout, p=0.5)),
    "Conv1d": partial(Step, as_a_signal, partial(nn.Conv1d, WIDTH, WIDTH, 3)),
    "Conv2d": partial(Step, as_an_image, partial(nn.Conv2d, 2, 2, 3, has_bias=True)),
    "Conv2dTranspose": partial(Step, as_an_image, partial(nn.Conv2dTranspose, 2, 2, 3)),
    "attention": partial(Step, attends, partial(nn.MultiheadAttention, WIDTH, 2)),
}
EAGER_STEPS = {
    each.__name__: partial(Step, changed_in_place(each)) for each in (clamp, clear_a_column, assign)
}


def _halved(self, x):
    return ops.matmul(x, self.weight) / 2


def patch(network):
    network.spare.construct = MethodType(_halved, network.spare)


def adapt(network):
    network.spare = Adapted(network.spare)
    network.spare.update_parameters_name("adapted.")
    _fill(network.spare.down, network.spare.up)


def merge(network):
    ops.assign_add(network.spare.weight, ms.Tensor(normal(WIDTH, WIDTH, seed=5) / 2))


def overwrite(network):
    network.spare.weight.set_data(ms.Tensor(normal(WIDTH, WIDTH, seed=6) / 2))


def thaw(network):
    for each in network.get_parameters():
        each.requires_grad = True


def hook(network):
    network.spare.register_forward_hook(_mixes_rows)


def _mixes_rows(cell, inputs, y):
    return ops.matmul(ops.ones((4, 4)) + ops.eye(4), y)


CHANGES = (patch, adapt, merge, overwrite, thaw, hook)


class Program(nn.Cell):
    def __init__(self, steps):
        super().__init__()
        self.steps, self.spare = nn.SequentialCell(steps), nn.Dense(WIDTH, WIDTH)

    def construct(self, x):
        return self.spare(self.steps(x))


def _fill(*cells):
    for seed, each in enumerate(each for cell in cells for each in cell.get_parameters()):
        scale = np.float32(each.size / each.shape[0]) ** -0.5
        each.set_data(ms.Tensor(rounded(normal(*each.shape, seed=seed) * scale)))


def results(seed, mode, compute=None, *, mixed):
    """The output and all gradients. Six seeds in a row cover every step and every change."""
    steps = STEPS | EAGER_STEPS if mode == "pynative" else STEPS
    names = random.Random(seed // len(CHANGES)).sample(sorted(steps), len(steps))
    names = [names[(seed * STEPS_A_PROGRAM + n) % len(names)] for n in range(STEPS_A_PROGRAM)]
    change, is_frozen = CHANGES[seed % len(CHANGES)], (seed + seed // len(CHANGES)) % 2
    is_early = not is_frozen and random.Random(seed).random() < 0.3

    network = Program([steps[name]() for name in names])
    _fill(network)
    if is_early:
        change(network)
    if mixed:
        amp.auto_mixed_precision(network, compute)
    if is_frozen and mixed:
        with tempfile.TemporaryDirectory() as folder:
            weights = {name: each.asnumpy() for name, each in network.state_dict().items()}
            amp.load_frozen(network, save_in_bfloat16(Path(folder, "a.safetensors"), weights))
    for each in network.get_parameters() if is_frozen else ():
        each.requires_grad = False
    if not is_early:
        change(network)
    return pull_back(network, X, DY, mode if mixed else "pynative")


def assert_alike(got, expected):
    """Within bfloat16's error. A gradient that is zero but for rounding has no error to judge."""
    __tracebackhide__ = True
    assert len(got) == len(expected)
    for ours, plain in zip(got, expected):
        ours, plain = np.float64(ours), np.float64(plain)
        error = relative_error(ours, plain) if plain.any() else np.abs(ours).max()
        assert error < 2**-6, f"a tensor of shape {plain.shape} is {error:.1%} off"
