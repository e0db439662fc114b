"""examples/amp_lora.py, on a tiny Llama."""

import re
import runpy
import sys

from tokenizers import Tokenizer, models
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from simulator.build import REPOSITORY
from tests.models.on_chip import families


def test_it_learns_and_writes_a_model_that_transformers_opens(tmp_path, monkeypatch, capsys):
    base, tuned = tmp_path / "base", tmp_path / "tuned"
    before = families.publish(families.FAMILIES["llama"], base).bfloat16().float().state_dict()
    letters = Tokenizer(models.BPE({each: at for at, each in enumerate("_aefhlorst")}, []))
    PreTrainedTokenizerFast(tokenizer_object=letters, pad_token="_").save_pretrained(base)

    monkeypatch.setattr(sys, "argv", ["amp_lora.py", str(tuned), f"--model={base}", "--steps=3"])
    runpy.run_path(str(REPOSITORY / "examples" / "amp_lora.py"), run_name="__main__")

    losses = list(map(float, re.findall(r"loss (\S+)", capsys.readouterr().out)))
    assert losses[2] < losses[1] < losses[0]
    after = AutoModelForCausalLM.from_pretrained(tuned).state_dict()
    changed = {name.split(".")[-2] for name in before if not before[name].equal(after[name])}
    assert changed == {"q_proj", "v_proj"}
