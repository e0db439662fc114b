"""The code blocks of the pages that a new user follows, and a small stand-in for their model."""

import ast
import json
import re
import runpy

import huggingface_hub
import ml_dtypes
import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer, decoders, models

from simulator.build import REPOSITORY

FOLLOWED = ("README.md", "README.zh-CN.md", "docs/guide.md")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONFIG = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 1,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e5,
    "vocab_size": 20,
}


def blocks(page):
    """Each fenced block's language and text."""
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def lay_out(folder):
    """As a clone's root, with a local folder that is found in place of the published model."""
    (folder / "examples").symlink_to(REPOSITORY / "examples")
    model = folder / MODEL
    model.mkdir(parents=True)
    example = runpy.run_path(str(REPOSITORY / "examples" / "llama.py"))
    random = np.random.default_rng(0)
    tensors = {
        "model." + name.replace("embedding_table", "weight"): random.normal(0, 0.5, each.shape)
        for name, each in example["Llama"](CONFIG, adapters=False).parameters_and_names()
    }
    tensors = {name: values.astype(ml_dtypes.bfloat16) for name, values in tensors.items()}
    safetensors.numpy.save_file(tensors, model / "model.safetensors")
    (model / "config.json").write_text(json.dumps(CONFIG))
    letters = {letter: number for number, letter in enumerate("abcdefghilmnoprstuWF")}
    tokenizer = Tokenizer(models.BPE(letters, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(model / "tokenizer.json"))


def run_python(page, folder, monkeypatch):
    """Runs a page's blocks in turn. A list in the comment after an expression is its value."""
    lay_out(folder)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)  # So that the page's own change to the path is undone.
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: str(folder / name))
    names, checked = {"__name__": "__main__"}, 0
    for text in (text for language, text in blocks(page) if language == "python"):
        for statement in ast.parse(text).body:
            shown = re.search(r"# (\[.*\])", text.splitlines()[statement.end_lineno - 1])
            if shown is None:
                exec(compile(ast.Module([statement], []), page, "exec"), names)
                continue
            result = eval(compile(ast.Expression(statement.value), page, "eval"), names)
            assert result.asnumpy().astype(float).tolist() == eval(shown[1], {"inf": np.inf})
            checked += 1
    assert checked > 0
    return names
