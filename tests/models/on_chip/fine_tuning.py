"""mindone's models learn on a 310P as PyTorch's do."""

import mindone.peft
import mindspore as ms
import numpy as np
import peft
import pytest
import torch
from mindspore import mint

from ms_cast_v3 import amp, checkpoint
from tests.models.on_chip import families, loading
from tests.models.on_chip.families import FAMILIES, TEXTS, distance

STEPS = 5
ADAMW = {"lr": 3e-3, "weight_decay": 0.1}


def pytorch_losses(model, batch):
    optimizer = torch.optim.AdamW([x for x in model.parameters() if x.requires_grad], **ADAMW)
    losses = []
    for _ in range(STEPS):
        loss = model.train()(**families.tensors(batch)).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return np.array(losses)


def own_loss(model, **inputs):
    return model(**inputs)[0]


def loss_in_float32(model, labels, **inputs):
    """BERT's own is an nn.CrossEntropyLoss, which takes no bfloat16 on any chip."""
    logits = model(**inputs)[0].float()
    return ms.ops.cross_entropy(logits.flatten(0, 1), labels.flatten().int())


def assert_learns_as_in_pytorch(model, batch, expected, loss_of=own_loss):
    optimizer = mint.optim.AdamW(model.set_train().trainable_params(), **ADAMW)
    inputs = loading.tensors(batch)
    step = ms.value_and_grad(lambda: loss_of(model, **inputs), None, optimizer.parameters)
    losses = []
    for _ in range(STEPS):
        loss, gradients = step()
        optimizer(gradients)
        losses.append(loss.float().item())
    print("losses", losses, "and PyTorch's", expected.tolist())
    np.testing.assert_allclose(losses, expected, rtol=0.02)
    # A model that learnt nothing must not pass.
    assert expected[-1] < 0.9 * expected[0]


@loading.both_ways
def test_lora_with_gradient_checkpointing_merges_and_opens_in_transformers(load, tmp_path):
    llama, base, tuned = FAMILIES["llama"], tmp_path / "base", tmp_path / "tuned"
    lora = {"r": 4, "lora_alpha": 16, "target_modules": ["q_proj", "v_proj", "down_proj"]}
    labels = np.where(TEXTS["attention_mask"], TEXTS["input_ids"], -100)
    batch = {**TEXTS, "labels": labels}
    torch.manual_seed(0)
    peer = peft.get_peft_model(families.publish(llama, base), peft.LoraConfig(**lora))
    before = families.output(peer, TEXTS)

    model = load(llama.class_in("mindone."), base)
    model.config.use_cache = False
    model = mindone.peft.get_peft_model(model, mindone.peft.LoraConfig(**lora))
    model.gradient_checkpointing_enable()
    adapters = {name: x for name, x in model.parameters_and_names() if x.requires_grad}
    assert set(adapters) == {name for name in peer.state_dict() if "lora_" in name}
    for name, weight in adapters.items():
        weight.set_data(ms.Tensor(peer.state_dict()[name].numpy().copy(), weight.dtype))
    assert_learns_as_in_pytorch(model, batch, pytorch_losses(peer, batch))

    # mindone labels its files in a way that transformers refuses, and `convert` mends the label.
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    checkpoint.convert(tmp_path / "merged", tuned, "float32")
    merged = families.output(llama.class_in().from_pretrained(tuned), TEXTS)
    after = families.output(peer, TEXTS)
    assert distance(merged - before, after - before) < 0.1


def with_amp(kind, folder):
    return amp.auto_mixed_precision(kind.from_pretrained(folder, mindspore_dtype=ms.float32))


@pytest.mark.parametrize("load", [loading.in_bfloat16, with_amp])
def test_every_weight_of_bert_learns_with_adamw(load, tmp_path):
    bert = FAMILIES["bert"]._replace(class_name="BertForTokenClassification")
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    peer = families.publish(bert, tmp_path, num_labels=32, **no_dropout)
    batch = {**TEXTS, "labels": TEXTS["input_ids"] % 32}
    model = load(bert.class_in("mindone."), tmp_path)

    def table():
        return model.bert.embeddings.word_embeddings.weight.float().asnumpy().copy()

    before = table()
    loss_of = own_loss if load is with_amp else loss_in_float32
    assert_learns_as_in_pytorch(model, batch, pytorch_losses(peer, batch), loss_of)
    expected = peer.bert.embeddings.word_embeddings.weight.detach().numpy()
    assert distance(table() - before, expected - before) < 0.2
