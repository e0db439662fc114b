"""Tells a model's main type and its optimizer's states from its names, types and config."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from .._formats.weights import BITS
from .._model.configs import declared_dtypes
from .._model.weight_set import WeightSet
from .._quantized.encodings import FLOATS
from .._quantized.pairing import Quantized

CAST_FLOATS = (*FLOATS, "float64")

# Parts of a name that only an optimizer's state has, in MindSpore or PyTorch.
_OPTIMIZER_PARTS = frozenset(
    {"optim", "optimizer", "optimizers", "optimizer_states", "optimizer_state_dict"}
    | {"moment1", "moment2", "adam_m", "adam_v", "lamb_m", "lamb_v", "vhat", "accu_grads"}
    | {"exp_avg", "exp_avg_sq", "max_exp_avg_sq", "exp_avg_sq_row", "exp_avg_sq_col", "exp_inf"}
    | {"square_avg", "momentum_buf", "momentum_buffer", "beta1_power", "beta2_power"}
)
# MindSpore's other states, which are known by standing before a parameter's whole name.
_OPTIMIZER_PREFIXES = frozenset(
    {"accum", "accum_update", "ax", "linear", "mean_grad", "mean_square", "moment", "moments"}
    | {"prev", "stat", "step_size", "fp32_params"}
)


def optimizer_states(weights: WeightSet) -> set[str]:
    if weights.path.name.startswith("optimizer"):
        return {tensor.name for tensor in weights.tensors()}
    shapes = {tensor.name: tensor.shape for tensor in weights.tensors()}
    states = set()
    for name, shape in shapes.items():
        prefix, _, parameter = name.partition(".")
        is_prefixed = prefix in _OPTIMIZER_PREFIXES and shapes.get(parameter) == shape
        if is_prefixed or not _OPTIMIZER_PARTS.isdisjoint(name.split(".")):
            states.add(name)
    return states


def is_mostly_narrow(model: Iterable[WeightSet]) -> bool:
    """Whether most float values of all the model's parts have 16 bits or fewer."""
    floats = (t for weights in model for t in weights.tensors() if "float" in t.dtype)
    return sum(t.size if BITS.get(t.dtype, 0) <= 16 else -t.size for t in floats) > 0


def has_16_bit_type(weights: WeightSet, quantized: Quantized, states: set[str]) -> bool:
    """Whether the model's main type has 16 bits: the config says so, or most values have."""
    values: Counter[str] = Counter()
    for tensor in weights.tensors():
        name = tensor.name
        is_part = name in states or name in quantized.packed or name in quantized.dropped
        if tensor.dtype in CAST_FLOATS and not is_part:
            values[tensor.dtype] += tensor.size
    declared = set(declared_dtypes(weights.config or {}).values())
    narrow = {dtype: count for dtype, count in values.items() if BITS[dtype] == 16 and count}
    if quantized.scaled:
        narrow.update({dtype: 1 for dtype in declared if BITS[dtype] == 16})
    return bool(declared & narrow.keys()) or 2 * sum(narrow.values()) >= max(
        sum(values.values()), 1
    )
