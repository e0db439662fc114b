"""Model folders: shards, configs, links and the other files."""

import json
import os
import shutil

import pytest

from ms_cast_v3.checkpoint import CheckpointError, convert, inspect
from tests.checkpoint.files import (
    CONFIG,
    INDEX,
    LFS_POINTER,
    SHARDS,
    TORCH_ZIP,
    floats,
    load,
    load_json,
    save,
    save_json,
    snapshot,
    stored,
)


def test_a_sharded_model(model, out):
    before = snapshot(model)
    (model / "tokenizer.json").chmod(0o500)
    convert(model, out, "float32")
    assert snapshot(model) == before
    assert snapshot(out).keys() == before.keys()
    assert load(out / SHARDS[0]) == {"embed.权重": stored(floats([[1, 2], [3, 4]], "float32"))}
    assert load_json(out / "config.json") == {**CONFIG, "torch_dtype": "float32"}
    assert load_json(out / INDEX) == {**load_json(model / INDEX), "metadata": {"total_size": 48}}
    assert (out / "tokenizer.json").read_bytes() == before["tokenizer.json"]
    assert (out / "tokenizer.json").stat().st_mode & 0o777 == 0o700


def test_a_cache_snapshot_of_links_becomes_real_files(model, tmp_path, out):
    cache = tmp_path / "cache"
    links = cache / "snapshots" / "abc"
    links.mkdir(parents=True)
    (cache / "blobs").mkdir()
    for number, file in enumerate(model.iterdir()):
        shutil.copy(file, cache / "blobs" / str(number))
        (links / file.name).symlink_to(f"../../blobs/{number}")
    before = snapshot(cache)
    convert(links, out)
    convert(model, tmp_path / "plain")
    assert snapshot(out) == snapshot(tmp_path / "plain")
    assert snapshot(cache) == before


def test_every_float_dtype_in_a_config_changes_and_nothing_else(model, out):
    def config(*dtypes):
        return {
            "dtype": dtypes[0],
            "text_config": {"torch_dtype": dtypes[1], "towers": [{"dtype": dtypes[2]}]},
            "quantization_config": {"dtype": "int8", "bnb_4bit_compute_dtype": "bfloat16"},
            "vision_config": {"torch_dtype": None, "dtype": {"dtype": dtypes[0]}},
            "note": '"torch_dtype": "bfloat16" \ud800',
            "numbers": [1e-05, 10**30, float("inf")],
        }

    (model / "config.json").write_text(json.dumps(config("bfloat16", "torch.float32", "bf16")))
    report = convert(model, out)
    assert list(load_json(out / "config.json").items()) == list(config(*["float16"] * 3).items())
    assert report.declared["config.json"]["text_config.towers.0.dtype"] == "bfloat16"
    assert "quantization_config.bnb_4bit_compute_dtype to bfloat16" in report.notes[0]


def test_inspect_says_when_a_config_was_edited_but_the_weights_were_not(model):
    save_json(model / "config.json", {"torch_dtype": "float16"})
    assert "says torch_dtype = float16, but no tensor has that type." in str(inspect(model))


@pytest.mark.parametrize(
    "encode",
    [
        lambda document: json.dumps(document, ensure_ascii=False).encode("utf-8-sig"),
        lambda document: json.dumps(document, ensure_ascii=False).encode("utf-16"),
        lambda document: json.dumps(document, indent=4).replace("\n", "\r\n").encode(),
        lambda document: json.dumps(document, indent="\t", separators=(" ,", " : ")).encode(),
    ],
    ids=["bom", "utf-16", "crlf-escaped", "tabs"],
)
def test_json_as_people_save_it_converts_like_clean_json(model, tmp_path, out, encode):
    convert(model, tmp_path / "clean")
    for name in ("config.json", INDEX):
        (model / name).write_bytes(encode(load_json(model / name)))
    convert(model, out)
    assert snapshot(out) == snapshot(tmp_path / "clean")


def test_sub_folders_have_their_own_weights_and_configs(tmp_path, out):
    source = tmp_path / "管道"
    for part in ("unet", "vae", "text_encoder"):
        save_json(source / part / "config.json", CONFIG)
    save(source / "unet" / "model.safetensors", {"w": floats([1, 1e-30])})
    save(tmp_path / "shared" / "权重.safetensors", {"w": floats([2])})
    (source / "vae" / "linked").symlink_to(tmp_path / "shared")
    (source / "text_encoder" / "model.onnx").write_bytes(b"\x08")
    (source / "empty").mkdir()
    report = convert(source, out)

    assert load(out / "vae/linked/权重.safetensors") == {"w": stored(floats([2], "float16"))}
    assert load_json(out / "unet/config.json")["torch_dtype"] == "float16"
    assert load_json(out / "vae/config.json")["torch_dtype"] == "float16"
    assert load_json(out / "text_encoder/config.json") == CONFIG
    assert (out / "empty").is_dir()
    assert "unet/model.safetensors: w " in str(report)


def test_other_weights_are_copied_and_named_but_history_is_left_out(model, out):
    copied = {
        "pytorch_model.bin": TORCH_ZIP,
        "lightning.ckpt": TORCH_ZIP,
        "model.onnx": b"\x08",
        "tokenizer.model": LFS_POINTER,
    }
    unremarkable = {f"._{SHARDS[0]}": b"\x00\x05\x16\x07", ".gitattributes": b"", "ids.bin": b"1"}
    for name, content in {**copied, **unremarkable}.items():
        (model / name).write_bytes(content)
    save(model / ".git" / "lfs" / "old.safetensors", {})
    report = convert(model, out)
    assert snapshot(out).items() >= {**copied, **unremarkable}.items()
    assert not (out / ".git").exists()
    assert sorted(note.split()[0] for note in report.notes) == sorted([".git", *copied])


def test_a_second_index_counts_only_its_own_shards(model, out):
    save(model / "model.fp32.safetensors", {"norm": floats([1, 2, 3], "float32")})
    variant = "model.safetensors.index.fp32.json"
    save_json(model / variant, {"weight_map": {"norm": "./model.fp32.safetensors"}})
    convert(model, out)
    assert [load_json(out / name)["metadata"]["total_size"] for name in (INDEX, variant)] == [36, 6]


def test_shards_may_be_numbered_from_zero(tmp_path):
    for number in range(2):
        save(tmp_path / f"model-0000{number}-of-00002.safetensors", {f"w{number}": floats([1])})
    assert inspect(tmp_path).values == 2


def point_index_at(shard, tensor="norm"):
    return lambda model: save_json(model / INDEX, {"weight_map": {tensor: shard}})


def write(name, content):
    return lambda model: (model / name).write_bytes(content)


def remove(*names):
    return lambda model: [(model / name).unlink() for name in names]


def break_link(name):
    return lambda model: (remove(name)(model), (model / name).symlink_to("gone"))


def leave_only(name, content):
    return lambda model: (remove(INDEX, *SHARDS)(model), write(name, content)(model))


@pytest.mark.parametrize(
    ("damage", "file", "cause"),
    [
        (remove(SHARDS[1]), SHARDS[1], "shard is missing"),
        (remove(SHARDS[0], INDEX), SHARDS[0], "shard is missing"),
        (remove(SHARDS[1], INDEX), SHARDS[1], "shard is missing"),
        (write(SHARDS[1], LFS_POINTER), SHARDS[1], "Git LFS pointer"),
        (point_index_at(f"../model/{SHARDS[1]}"), INDEX, "outside its folder"),
        (point_index_at("..\\x.safetensors"), INDEX, "outside its folder"),
        (point_index_at("/x.safetensors"), INDEX, "outside its folder"),
        (point_index_at("a\0b"), "a\\x00b", "shard is missing"),
        (point_index_at(7), INDEX, "needs a 'weight_map'"),
        (write(INDEX, LFS_POINTER), INDEX, "Git LFS pointer"),
        (write("config.json", b'{\n"a": 1,\n}'), "config.json", "not valid JSON.*line"),
        (write("config.json", b"// mine\n{}"), "config.json", "line 1 .* at '// mine'"),
        (write("config.json", b"[]"), "config.json", "JSON object"),
        (write("config.json", '{"a": "模型"}'.encode("gbk")), "config.json", "as UTF-8"),
        (write("config.json", b"[" * 100_000), "config.json", "100 levels"),
        (write("config.json", b'{"a":' * 101 + b"1" + b"}" * 101), "config.json", "100 levels"),
        (lambda model: os.truncate(model / "config.json", 1 << 30), "config.json", "the limit"),
        (break_link(SHARDS[0]), SHARDS[0], "link is broken"),
        (break_link("config.json"), "config.json", "link is broken"),
        (lambda model: os.mkfifo(model / "model.safetensors"), "model.safetensors", "regular file"),
        (lambda model: (model / ("d/" * 33)).mkdir(parents=True), "d/" * 33, "32 levels"),
        (leave_only("pytorch_model.bin", TORCH_ZIP), "pytorch_model.bin", "pickle"),
        (leave_only("pytorch_model.bin", LFS_POINTER), "pytorch_model.bin", "Git LFS pointer"),
        (leave_only("README.md", b""), "", "no .safetensors or .ckpt"),
        (shutil.rmtree, "", "no such file or folder.*download the model"),
    ],
)
def test_a_faulty_folder_is_refused_by_file_and_cause(model, out, damage, file, cause):
    damage(model)
    with pytest.raises(CheckpointError, match=cause) as caught:
        convert(model, out)
    assert str(caught.value).startswith(f"{model / file}: ")
    assert set(out.parent.iterdir()) <= {model}
