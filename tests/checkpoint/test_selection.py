"""Which weights of a folder are its model."""

import os

import pytest

from ms_cast_v3.checkpoint import convert, inspect, read_tensors
from tests.checkpoint.files import (
    INDEX,
    LFS_POINTER,
    SHARDS,
    floats,
    load,
    load_json,
    save,
    save_json,
    snapshot,
)

UNET = "unet/diffusion_pytorch_model"


@pytest.mark.parametrize(
    ("taken", "others"),
    [
        (["model"], ["consolidated", "model.fp16", "adapter_model", "checkpoint-5/model"]),
        (["model.fp32"], ["model.fp16", "original/model"]),
        (["adapter_model"], ["checkpoint-5/adapter_model"]),
        (["a", "b", "part/c"], ["checkpoint-5/a"]),
        (["checkpoint-5/model"], []),
        ([UNET, "text_encoder/model.fp16"], [f"{UNET}.non_ema", "v1-5", "unlisted/model"]),
    ],
)
def test_the_model_is_what_a_loader_takes(tmp_path, out, taken, others):
    source = tmp_path / "in"
    for name in (*taken, *others):
        save_json(
            save(source / f"{name}.safetensors", {name: floats([1])}).with_name("config.json"), {}
        )
    if UNET in taken:
        save_json(source / "model_index.json", {"unet": [], "text_encoder": []})
    assert sorted(name for name, *_ in read_tensors(source)) == sorted(taken)
    for report in (inspect(source), convert(source, out)):
        assert report.values == len(taken)
        assert sorted(note.split(".safetensors ")[0] for note in report.notes) == sorted(others)
    assert all(load(out / f"{name}.safetensors")[name][0] == "F16" for name in (*taken, *others))


def test_a_config_may_name_the_weights(model):
    save(model / "other.safetensors", {"w": floats([1])})
    save_json(model / "config.json", {"transformers_weights": "other.safetensors"})
    assert [name for name, *_ in read_tensors(model)] == ["w"]


def test_one_file_comes_before_an_index_whose_shards_are_gone(model, out):
    (model / SHARDS[0]).unlink()
    save(model / "model.safetensors", {"w": floats([1])})
    assert [tensor.name for tensor in convert(model, out).tensors] == ["w"]


def test_an_index_of_the_one_file_is_kept_true(tmp_path, out):
    save(tmp_path / "in" / "model.safetensors", {"w": floats([1])})
    save_json(tmp_path / "in" / INDEX, {"weight_map": {"w": "model.safetensors"}})
    assert convert(tmp_path / "in", out, "float32").notes == ()
    assert load_json(out / INDEX)["metadata"] == {"total_size": 4}


def test_a_stale_index_is_mended_and_the_last_shard_wins(model, out):
    save(model / SHARDS[0], {"twice": floats([1]), "unlisted": floats([3])})
    save(model / SHARDS[1], {"twice": floats([2])})
    weight_map = {"gone": SHARDS[1], "twice": SHARDS[0]}
    save_json(model / INDEX, {"metadata": {"dtype": "bfloat16"}, "weight_map": weight_map})
    assert {name: bits.item() for name, _, _, bits in read_tensors(model)} == {
        "twice": 0x4000,
        "unlisted": 0x4040,
    }
    assert [note.rpartition(": ")[2] for note in convert(model, out).notes] == ["gone.", "twice."]
    assert load_json(out / INDEX) == {
        "metadata": {"dtype": "float16", "total_size": 4},
        "weight_map": {"twice": SHARDS[1], "unlisted": SHARDS[0]},
    }
    assert list(load(out / SHARDS[0])) == ["unlisted"]


def test_nothing_beside_the_model_can_stop_it(model, out):
    (model / "consolidated.safetensors").write_bytes(LFS_POINTER)
    save(model / "checkpoint-5" / "model.safetensors", {"w": floats([1e9])})
    save_json(model / "checkpoint-5" / "config.json", {"dtype": "bfloat16"})
    (model / "wandb").mkdir()
    (model / "wandb" / "config.json").write_text("[")
    copied = {k: v for k, v in snapshot(model).items() if k.startswith(("cons", "check", "wandb"))}
    (model / "latest-run").symlink_to("gone")
    (model / "loop").symlink_to(".")
    os.mkfifo(model / "pipe")
    report = convert(model, out)
    assert snapshot(out).items() >= copied.items()
    assert load(out / SHARDS[0])["embed.权重"][0] == "F16"
    for cause in ("LFS", "would overflow", "not valid JSON", "is broken", "leads back", "regular"):
        assert sum(cause in note for note in report.notes) == 1, cause


def test_of_several_indexes_the_one_whose_shards_are_there_counts(tmp_path):
    for index, shard in {
        "model.safetensors.index.json": "model-00001-of-00001.safetensors",
        "model.safetensors.index.fp16.json": "model.fp16-00001-of-00001.safetensors",
    }.items():
        save_json(tmp_path / index, {"weight_map": {"w": shard}})
    save(tmp_path / shard, {"w": floats([1, 2])})
    save_json(tmp_path / "config.json", {})
    assert [tensor.file for tensor in inspect(tmp_path).tensors] == [shard]
