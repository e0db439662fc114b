"""mindone's and mindcv's models, unedited, give what PyTorch's do from the same bfloat16 files.

Where this file goes round something, mindone 0.5.0 fails there on every chip.
"""

import copy
import re

import mindspore as ms
import pytest
import torch
from mindcv.models.resnet import BasicBlock, ResNet
from mindone.transformers.models.vit.modeling_vit import ViTPreTrainedModel
from transformers import ResNetConfig, ResNetForImageClassification

from ms_cast_v3 import amp
from tests.models.on_chip import families, loading
from tests.models.on_chip.families import FAMILIES, distance

NEW_TOKENS = 4
#: The caches of these raise, in mindone's own Python.
OPTIONS = {name: {"use_cache": False} for name in ("qwen3", "gpt2", "t5")}


@pytest.fixture(autouse=True)
def _vit_without_its_initializer(monkeypatch):
    """It calls `set_data` on a Tensor. The file has every weight anyway."""
    monkeypatch.setattr(ViTPreTrainedModel, "_init_weights", lambda *_: None)


def assert_as_near_as_pytorch(result, in_pytorch, exact):
    error, bound = distance(result, exact), 2 * distance(in_pytorch, exact)
    print(f"error {error:.4f}, PyTorch's {bound / 2:.4f}")
    assert result.shape == exact.shape
    assert error <= bound < 0.1


@loading.both_ways
@pytest.mark.parametrize("name", FAMILIES)
def test_the_error_is_within_twice_pytorch_s(name, load, tmp_path):
    family = FAMILIES[name]
    exact = families.output(families.publish(family, tmp_path), family.inputs)
    in_pytorch = families.output(families.in_bfloat16(family, tmp_path), family.inputs)
    model = load(family.class_in("mindone."), tmp_path)
    result = loading.output(model, family.inputs, **OPTIONS.get(name, {}))
    assert_as_near_as_pytorch(result, in_pytorch, exact)


def clearest_generation(model):
    """Of several prompts, the one whose next tokens are furthest from a tie, and all the tokens."""
    prompts = torch.randint(3, families.VOCABULARY, (32, 5), generator=torch.manual_seed(0))
    options = {"output_scores": True, "return_dict_in_generate": True}
    result = model.generate(prompts, max_new_tokens=NEW_TOKENS, do_sample=False, **options)
    best, second = torch.stack(result.scores).topk(2).values.unbind(-1)
    varied = torch.tensor([len(set(each[-NEW_TOKENS:])) > 1 for each in result.sequences.tolist()])
    row = ((best - second).amin(0) * varied).argmax()
    return prompts[row, None].numpy(), result.sequences[row].tolist()


@loading.both_ways
@pytest.mark.parametrize("name", ["llama", "qwen2", "qwen3", "gpt2", "t5"])
def test_a_decoder_generates_pytorch_s_tokens(name, load, tmp_path):
    family = FAMILIES[name]
    prompt, expected = clearest_generation(families.publish(family, tmp_path))
    model = load(family.class_in("mindone."), tmp_path)
    options = {"max_new_tokens": NEW_TOKENS, "do_sample": False, **OPTIONS.get(name, {})}
    assert model.generate(ms.Tensor(prompt), **options)[0].tolist() == expected


def resnet_in_bfloat16(network, file):
    """MindSpore's BatchNorm2d takes no bfloat16 on any chip, so mindcv's users take its amp."""
    ms.load_param_into_net(network, ms.load_checkpoint(file))
    return ms.amp.auto_mixed_precision(network, "auto", ms.bfloat16)


def resnet_frozen(network, file):
    assert not amp.load_frozen(network, file)
    return network


@pytest.mark.parametrize("load", [resnet_in_bfloat16, resnet_frozen])
def test_mindcv_s_resnet(load, tmp_path):
    sizes = {"depths": [1] * 4, "hidden_sizes": [64, 128, 256, 512], "num_labels": 64}
    peer = ResNetForImageClassification(ResNetConfig(layer_type="basic", **sizes))
    weights = families.with_random_weights(peer).state_dict()
    # On an odd size, mindcv's pooling pads as PyTorch's does.
    image = {"pixel_values": torch.randn(1, 3, 17, 17, generator=torch.manual_seed(0)).numpy()}
    exact = families.output(peer, image)
    in_pytorch = families.output(copy.deepcopy(peer).bfloat16(), image)

    network = ResNet(BasicBlock, sizes["depths"], sizes["num_labels"]).set_train(False)
    file = str(tmp_path / "resnet.ckpt")
    values = {
        name: weights[name_in_transformers(name)] for name, _ in network.parameters_and_names()
    }
    ms.save_checkpoint(
        [{"name": name, "data": ms.Tensor(x.numpy(), ms.bfloat16)} for name, x in values.items()],
        file,
    )
    result = load(network, file)(ms.Tensor(image["pixel_values"])).float().asnumpy()
    assert_as_near_as_pytorch(result, in_pytorch, exact)


def name_in_transformers(name):
    for pattern, replacement in {
        r"^(conv|bn)1": r"resnet.embedder.embedder.\1",
        r"^layer(\d)\.0": lambda match: f"resnet.encoder.stages.{int(match[1]) - 1}.layers.0",
        r"(conv|bn)(\d)": lambda match: f"layer.{int(match[2]) - 1}.{match[1]}",
        r"down_sample\.0": "shortcut.conv",
        r"down_sample\.1": "shortcut.bn",
        r"\bconv\b": "convolution",
        r"\bbn\b": "normalization",
        "^classifier": "classifier.1",
        "gamma": "weight",
        "beta": "bias",
        "moving_mean": "running_mean",
        "moving_variance": "running_var",
    }.items():
        name = re.sub(pattern, replacement, name)
    return name
