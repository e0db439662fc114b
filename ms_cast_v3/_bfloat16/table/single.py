"""CANN's single operators, each with a primitive of MindSpore's that sends it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ..host import (
    EPSILON,
    Array,
    added,
    changed,
    convolution,
    gradients,
    layer_norm,
    nearest,
    padded,
    windows,
)
from ..row import (
    BITS,
    DIVISOR,
    FULL,
    MID,
    MORE_BITS,
    Call,
    Patterns,
    Rule,
    Values,
    X,
    Y,
    Z,
    given,
    gradient,
    single,
)

_widen, _view = partial(single, Rule.WIDEN), partial(single, Rule.VIEW)
_product = partial(single, Rule.PRODUCT)

_ORDER = np.arange(256) * 77 % 256
_ROW, _IMAGE_BITS = Values((16,)), Patterns((2, 8, 64, 64))
_IMAGES, _PLAIN_IMAGES = Values((2, 4, 6, 6), reach=FULL), Values((2, 4, 6, 6))
_FILTERS, _POOLED = Values((6, 4, 3, 3)), Values((2, 4, 3, 3), reach=FULL)
_VOLUMES, _DEEP_FILTERS = Values((1, 2, 4, 4, 4), reach=FULL), Values((2, 2, 3, 3, 3))
_PLAIN_VOLUMES, _POOLED_VOLUMES = Values(_VOLUMES.shape), Values((1, 2, 2, 2, 2), reach=FULL)
_SEGMENTS = given([2, 0, 2, 3], "int32")
_SLICE = Call("StridedSlice", constants=((0, 1), (256, 256), (1, 2)), in_graph=True)
_CONV2D = Call("Conv2D", {"out_channel": 6, "kernel_size": 3, "pad_mode": "same"})
_CONV3D = Call("Conv3D", {"out_channel": 2, "kernel_size": 3, "pad_mode": "same"})
_LAYER_NORM = Call("LayerNorm", {"begin_norm_axis": 1, "begin_params_axis": 1, "epsilon": EPSILON})
_HALVING = {"kernel_size": 2, "strides": 2}
_DOUBLING = Call("ResizeNearestNeighborV2", constants=((12, 12),))


def _pooled(reduce: Any, x: Array) -> Any:
    return reduce(windows(x, (2,) * (x.ndim - 2), 2), -1)


def _adam_with_decay(weight: Array, mean: Array, square: Array, *rest: Array) -> Any:
    rate, beta1, beta2, epsilon, decay, dw = rest
    mean, square = beta1 * mean + (1 - beta1) * dw, beta2 * square + (1 - beta2) * dw**2
    return weight - rate * (mean / (np.sqrt(square) + epsilon) + decay * weight), mean, square


_means, _maxima = partial(_pooled, np.mean), partial(_pooled, np.max)

ROWS = [
    single(Rule.RECIPE, "Cast", Call("BiasAdd", under_amp=True), X, _ROW, host=np.add),
    single(
        Rule.RECIPE,
        "Fill",
        Call("FillV2", leading=((4, 6),)),
        Values((), low=1, reach=FULL),
        host=lambda x: np.full((4, 6), x),
    ),
    single(Rule.RECIPE, "ZerosLike", Call("ZerosLike"), X, host=np.zeros_like),
    single(Rule.RECIPE, "OnesLike", Call("OnesLike"), X, host=np.ones_like),
    _view(
        "TensorMove", Call("Primitive", {"name": "TensorMove"}, in_graph=True), BITS, host=np.copy
    ),
    _view("Identity", Call("Identity"), BITS, host=np.copy),
    _view(
        "Split",
        Call("Split", {"axis": 1, "output_num": 2}, in_graph=True),
        BITS,
        host=lambda x: (*np.hsplit(x, 2),),
    ),
    _view("Pack", Call("Stack"), [BITS, MORE_BITS], host=np.stack),
    _view("Unpack", Call("Unstack", in_graph=True), Patterns((2, 2**15)), host=tuple),
    _view("StridedSlice", _SLICE, BITS, host=lambda x: x[:, 1::2]),
    single(
        Rule.VIEW_AS_INT32,
        "StridedSliceGrad",
        _SLICE._replace(is_gradient=True),
        BITS,
        Patterns((256, 128)),
        host=lambda x, dy: changed(0 * x, np.s_[:, 1::2], dy),
    ),
    _view(
        "GatherV2", Call("Gather", constants=(1,)), BITS, given(_ORDER), host=lambda x, at: x[:, at]
    ),
    single(
        Rule.VIEW_AS_INT32,
        "GatherNd",
        Call("GatherNd"),
        BITS,
        given(_ORDER[:, None]),
        host=lambda x, at: x[at[:, 0]],
    ),
    _view(
        "Slice",
        Call("Slice", constants=((0, 1), (256, 255)), in_graph=True),
        BITS,
        host=lambda x: x[:, 1:],
    ),
    _view(
        "Pad",
        Call("Pad", {"paddings": ((1, 2), (1, 2))}),
        BITS,
        host=lambda x: padded(x, 2, "constant"),
    ),
    single(
        Rule.VIEW_AS_INT32,
        "PadV3",
        Call("PadV3"),
        _IMAGE_BITS,
        given([1, 2, 1, 2]),
        Patterns(()),
        host=lambda x, _, value: padded(x, 2, "constant", constant_values=value),
    ),
    _view("Triu", Call("Triu", {"diagonal": 1}), BITS, host=lambda x: np.triu(x, 1)),
    _view("Tril", Call("Tril", {"diagonal": 1}), BITS, host=lambda x: np.tril(x, 1)),
    _view("Assign", Call("Assign"), BITS, MORE_BITS, host=lambda _, x: x, updates=(0,)),
    _widen("AssignAdd", Call("AssignAdd"), X, Z, host=np.add, updates=(0,)),
    _widen("AssignSub", Call("AssignSub"), X, Z, host=np.subtract, updates=(0,)),
    _widen("AddN", Call("AddN"), [X, Z, Y], host=sum),
    _widen("Addcmul", Call("Addcmul"), X, Z, Y, Values(()), host=lambda x, y, z, a: x + a * y * z),
    _widen("RealDiv", Call("RealDiv"), X, DIVISOR, host=np.divide),
    _widen("FloorMod", Call("FloorMod"), Y, DIVISOR, host=np.mod),
    gradient("SqrtGrad", Call("Sqrt"), DIVISOR, X, host=np.sqrt),
    gradient("RsqrtGrad", Call("Rsqrt"), DIVISOR, X, host=lambda x: x**-0.5),
    _widen(
        "DropOutDoMask",
        Call("Dropout", {"keep_prob": 1.0}),
        X,
        host=lambda x: x,
    ),
    _widen("BiasAdd", Call("BiasAdd"), X, _ROW, host=np.add),
    gradient("BiasAddGrad", Call("BiasAdd"), Y, _ROW, X, host=np.add),
    _widen("LayerNorm", _LAYER_NORM, MID, _ROW, Values((16,)), host=layer_norm),
    gradient("LayerNormGrad", _LAYER_NORM, Y, _ROW, Values((16,)), X, host=layer_norm),
    _widen(
        "ScatterNd",
        Call("ScatterNd", constants=((5, 16),)),
        given([[2], [0], [2], [3]], "int32"),
        X,
        host=lambda at, x: added(np.zeros((5, 16)), at[:, 0], x),
    ),
    _widen(
        "UnsortedSegmentSum",
        Call("UnsortedSegmentSum", constants=(5,)),
        X,
        _SEGMENTS,
        host=lambda x, at: added(np.zeros((5, 16)), at, x),
    ),
    *(
        _widen(
            f"Reduce{name}",
            Call(f"Reduce{name}", constants=(1,), in_graph=True),
            x,
            host=partial(host, axis=1),
        )
        for name, x, host in (
            ("Sum", X, np.sum),
            ("Mean", X, np.mean),
            ("Prod", DIVISOR, np.prod),
        )
    ),
    _widen("ArgMaxV2", Call("Argmax"), X, host=lambda x: x.argmax(1)),
    _widen("TopK", Call("TopK", constants=(3,)), X, host=lambda x: -np.sort(-x)[:, :3]),
    _widen("ResizeNearestNeighborV2", _DOUBLING, _IMAGES, host=nearest),
    gradient(
        "ResizeNearestNeighborV2Grad",
        _DOUBLING,
        _PLAIN_IMAGES,
        Values((2, 4, 12, 12), reach=FULL),
        host=nearest,
    ),
    _product("Conv2D", _CONV2D, _IMAGES, _FILTERS, host=convolution),
    *(
        gradient(
            f"Conv2DBackprop{name}",
            _CONV2D,
            _PLAIN_IMAGES,
            _FILTERS,
            Values((2, 6, 6, 6), reach=FULL),
            host=convolution,
            rule=Rule.PRODUCT,
        )
        for name in ("Input", "Filter")
    ),
    _product("Conv3D", _CONV3D, _VOLUMES, _DEEP_FILTERS, host=convolution),
    *(
        gradient(
            f"Conv3DBackprop{name}",
            _CONV3D,
            _PLAIN_VOLUMES,
            _DEEP_FILTERS,
            _VOLUMES,
            host=convolution,
            rule=Rule.PRODUCT,
        )
        for name in ("Input", "Filter")
    ),
    _product(
        "Conv3DTransposeD",
        Call("Conv3DTranspose", {"in_channel": 2, **_CONV3D.settings}, in_graph=True),
        _VOLUMES,
        _DEEP_FILTERS,
        host=lambda dy, w: gradients(lambda x: convolution(x, w), dy, np.zeros(dy.shape)),
    ),
    _product("AvgPool", Call("AvgPool", _HALVING), _IMAGES, host=_means),
    _product("AvgPool3D", Call("AvgPool3D", _HALVING), _VOLUMES, host=_means),
    _product("MaxPool", Call("MaxPool", _HALVING), _IMAGES, host=_maxima),
    _product("MaxPool3D", Call("MaxPool3D", _HALVING), _VOLUMES, host=_maxima),
    gradient(
        "AvgPoolGrad",
        Call("AvgPool", _HALVING),
        _PLAIN_IMAGES,
        _POOLED,
        host=_means,
        rule=Rule.PRODUCT,
    ),
    gradient(
        "AvgPool3DGrad",
        Call("AvgPool3D", _HALVING),
        _PLAIN_VOLUMES,
        _POOLED_VOLUMES,
        host=_means,
        rule=Rule.PRODUCT,
    ),
    gradient(
        "MaxPoolGrad",
        Call("MaxPool", _HALVING),
        Values((1, 2, 6, 6)),
        Values((1, 2, 3, 3), reach=FULL),
        host=_maxima,
        rule=Rule.PRODUCT,
    ),
    single(
        Rule.COMPOSED,
        "AdamApplyOneWithDecayAssign",
        Call("AdamWeightDecay"),
        Y,
        Values(Y.shape),
        DIVISOR,
        *(given(each, "float32") for each in (0.25, 0.5, 0.75, 0.125, 0.5)),
        Values(Y.shape),
        host=_adam_with_decay,
        updates=(1, 2, 3),
    ),
]
