"""The two ways in which a user of mindone loads a published bfloat16 model on a 310P."""

import mindspore as ms
import pytest

from ms_cast_v3 import amp


def in_bfloat16(kind, folder):
    """As on a 910B. The process must be under `ms-cast-v3 run`."""
    return kind.from_pretrained(folder, mindspore_dtype=ms.bfloat16)


def frozen(kind, folder):
    if hasattr(kind, "config_class"):
        model = kind(kind.config_class.from_pretrained(folder, attn_implementation="eager"))
    else:
        model = kind.from_config(kind.load_config(folder))
    assert not amp.load_frozen(model, folder)
    return model.set_train(False)


both_ways = pytest.mark.parametrize("load", [in_bfloat16, frozen])


def tensors(inputs, dtype=ms.float32):
    return {
        name: ms.Tensor(x, dtype if x.dtype.kind == "f" else None) for name, x in inputs.items()
    }


def output(model, inputs, **options):
    return model(**tensors(inputs, model.dtype), **options)[0].float().asnumpy()
