"""Files of `torch.save`. PyTorch 2.13 wrote the two fixtures, in its zip and its older format, from

base = torch.arange(24.0).reshape(2, 3, 4).bfloat16()
{"epoch": 3, "state_dict": OrderedDict(
    base=base, tied=base, row=base[1], turned=base.permute(2, 0, 1), every_other=base[:, :, ::2],
    repeated=torch.arange(3).expand(2, 3), parameter=nn.Parameter(torch.tensor(0.5)),
    empty=torch.zeros(0, 2), fp8=torch.ones(2).to(torch.float8_e4m3fn))}  # fp8 only in the zip
"""

import io
import json
import os
import pickle
import re
import shutil
import zipfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open

from ms_cast_v3.checkpoint import CheckpointError, convert, inspect, read_tensors
from ms_cast_v3.checkpoint._formats import torch, views
from ms_cast_v3.checkpoint._formats.ranges import Buffers, Reader, reading
from tests.checkpoint.files import INDEX, SHARDS, floats, load, load_json, save_json, stored
from tests.checkpoint.fuzzing import damaged

ZIP, LEGACY = (Path(__file__).with_name("fixtures") / name for name in ("zip.pt", "legacy.pt"))
BASE = np.arange(24).reshape(2, 3, 4)
VALUES = {
    **{"base": BASE, "tied": BASE, "row": BASE[1], "turned": BASE.transpose(2, 0, 1)},
    **{"every_other": BASE[:, :, ::2], "parameter": 0.5, "empty": np.zeros((0, 2))},
}
EXPECTED = {
    **{name: stored(floats(np.copy(value, "C"), "float16")) for name, value in VALUES.items()},
    "repeated": stored(("I64", np.array([[0, 1, 2]] * 2))),
}
with zipfile.ZipFile(ZIP) as _archive:
    MEMBERS = {name: _archive.read(name) for name in _archive.namelist()}


def with_pickle(content, others=()):
    """The zip fixture's storages under another pickle."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, member in {**MEMBERS, "zip/data.pkl": content, **dict(others)}.items():
            archive.writestr(name, member)
    return file.getvalue()


def opcodes(value, protocol=2):
    return pickle.dumps(value, protocol)[2:-1]


def view(*arguments):
    """The opcodes for a view of the 24 values of `base`, from its start, shape and strides."""
    geometry = b"".join(map(opcodes, arguments))
    storage = b"(U\x07storagectorch\nBFloat16Storage\nU\x010U\x03cpuK\x18tQ"
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + geometry + b"tR"


@pytest.mark.parametrize("source", [ZIP, LEGACY], ids=["zip", "legacy"])
def test_views_and_shared_storage_become_whole_tensors(source, out):
    convert(source, out, keep_quantized=True)
    fp8 = {"fp8": ("F8_E4M3", (2,), b"\x38\x38")} if source == ZIP else {}
    assert load(out) == {**EXPECTED, **fp8}
    with safe_open(out, "numpy") as file:
        assert file.metadata() == {"format": "pt", "torch_values": json.dumps({"epoch": 3})}
    with pytest.raises(CheckpointError, match=r"use the ending \.safetensors"):
        convert(source, out.with_suffix(".bin"), keep_quantized=True)


def test_a_sharded_folder_gets_the_names_that_transformers_looks_for(tmp_path, out):
    source, names = tmp_path / "in", [f"pytorch_model-0000{n}-of-00002.bin" for n in (1, 2)]
    save_json(
        source / "pytorch_model.bin.index.json", {"weight_map": dict(zip(["base", "w"], names))}
    )
    shutil.copy(LEGACY, source / names[0])
    (source / names[1]).write_bytes(with_pickle(b"}U\x01w" + view(1, (2,), (5,)) + b"s."))
    (source / "training_args.bin").write_bytes(pickle.dumps(os.getcwd, 2))
    convert(source, out)
    assert {path.name for path in out.iterdir()} == {INDEX, *SHARDS, "training_args.bin"}
    assert load_json(out / INDEX)["weight_map"] == {
        **dict.fromkeys(EXPECTED, SHARDS[0]),
        "w": SHARDS[1],
    }
    assert load(out / SHARDS[1]) == {"w": stored(floats([1, 6], "float16"))}


def test_nested_tensors_are_named_by_their_keys(tmp_path):
    path = tmp_path / "nested.pth"
    path.write_bytes(with_pickle(b"}U\x01a}K\x07]" + view(0, (), ()) + b"ass."))
    assert [name for name, *_ in read_tensors(path)] == ["a.7.0"]


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def dictionary(*parts):
    """The opcodes for a dict. Its keys and values are opcodes already, or objects to pickle."""
    return b"}(" + b"".join(p if type(p) is bytes else opcodes(p) for p in parts) + b"u"


def converted(content, out):
    source = out.with_name("model.pt")
    source.write_bytes(with_pickle(content + b"."))
    return convert(source, out), load(out)


TWO, SECOND_AND_THIRD = view(1, (2,), (1,)), stored(floats([1, 2], "float16"))


@pytest.mark.parametrize("protocol", [2, 5])
def test_inert_objects_are_left_out_by_name_and_no_code_runs(tmp_path, out, protocol):
    beside = {"call": MakesFolder(tmp_path / "ran"), "args": Namespace(lr=1), "seen": {1, 2}}
    beside["callbacks"] = {MakesFolder: {"best": 3}}
    parts = [part for key, value in beside.items() for part in (key, opcodes(value, protocol))]
    report, result = converted(dictionary("model", dictionary("w", TWO), *parts), out)
    assert result == {"w": SECOND_AND_THIRD}
    (note,) = report.notes
    assert re.search(r"out: call \(posix.mkdir\), args \(argparse.Namespace\), seen \(.*set", note)
    assert not (tmp_path / "ran").exists()


def test_tensors_inside_objects_are_taken(out):
    module = b"cnet\nNet\n)\x81" + dictionary("_parameters", dictionary("w", TWO), "n", 1) + b"b"
    named_tuple = b"cnet\nPair\nN" + TWO + b"\x86\x81"
    content = dictionary("ema", module, "pair", named_tuple, "state", dictionary(TWO, TWO))
    names = ["ema.w", "pair.1", "state.0"]
    assert converted(content, out)[1] == dict.fromkeys(names, SECOND_AND_THIRD)


def test_both_forms_that_torch_npu_writes(out):
    flags = dict.fromkeys(["base_sizes_/2/", "npu_format_/FRACTAL_NZ"], True)
    flagged = view(1, (2,), (1,), False, {}, flags)
    rebuilt = view(1, (2,), (1,), False, {}, 29).replace(
        b"torch._utils\n_rebuild_tensor_v2", b"torch_npu.utils.storage\n_rebuild_npu_tensor"
    )
    report, result = converted(dictionary("a", flagged, "b", rebuilt), out)
    assert (result, report.notes) == (dict.fromkeys("ab", SECOND_AND_THIRD), ())


def test_values_that_do_not_match_their_crc_are_refused(tmp_path, out):
    values, path = floats(BASE)[1].tobytes(), tmp_path / "model.bin"
    path.write_bytes(ZIP.read_bytes().replace(values, bytes(len(values))))
    converting = partial(convert, dst=out, keep_quantized=True)
    for operation in (inspect, converting, lambda path: list(read_tensors(path))):
        with pytest.raises(CheckpointError, match="does not match its stored CRC"):
            operation(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (view(1, (24,), (1,)), "runs past its storage"),
        (view(0, (2, 2), (23, 1)), "runs past its storage"),
        (view(0, (2,), (-1,)), "not described"),
        (view(0, (2**40,), (0,)), "100 times the file's size"),
        (b"]q\x00h\x00a", "nested more than 32"),
        (b"X\xff\xff\0\0" + bytes(65535) + b"q\x00h\x00\x86" * 30, "repeats itself"),
        (b"}N" + b"\x85" * 100_000 + b"Ns", "holds no tensor"),
        (dictionary(1, TWO, "1", view(0, (), ())), "two things that would be named '1'"),
        (view(0, (), (), False, {}, {"neg": True}), "negated"),
        (view(0, (1,) * 65, (1,) * 65), "more axes than the limit of 64"),
        (b"ctorch._utils\n_rebuild_sparse_tensor\n" + TWO + b"\x85R", "sparse_tensor can rebuild"),
        (b"Nr\xff\xff\xff\x7f", "holds no tensor"),
        (b"\x8d" + (2**60).to_bytes(8, "little"), "pickle"),
        (b"ctorch\nfloat16\nNR", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_limits(tmp_path, content, cause):
    (tmp_path / "model.pt").write_bytes(with_pickle(content + b"."))
    with pytest.raises(CheckpointError, match=cause):
        inspect(tmp_path / "model.pt")


@pytest.mark.parametrize("source", [ZIP, LEGACY], ids=["zip", "legacy"])
def test_a_pickle_that_is_too_large_is_called_so(source, monkeypatch):
    monkeypatch.setattr(torch, "MAX_PICKLE_BYTES", 300)
    with pytest.raises(CheckpointError, match="pickle is larger than the limit"):
        inspect(source)


@settings(max_examples=300)
@given(
    damaged(ZIP.read_bytes())
    | damaged(LEGACY.read_bytes())
    | damaged(MEMBERS["zip/data.pkl"]).map(with_pickle)
)
def test_fuzzed_files_are_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.pt"
    path.write_bytes(content)
    try:
        outcome = str([(name, bits.size) for name, _, _, bits in read_tensors(path)])
    except CheckpointError as error:
        outcome = str(error)
    assert outcome.isprintable()


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(0, 40)), min_size=1, max_size=4), st.data()
)
def test_any_part_of_any_view_is_what_numpy_sees(tmp_path_factory, axes, data):
    storage, (shape, strides) = np.arange(700, dtype=np.uint16), zip(*axes)
    expected = np.lib.stride_tricks.as_strided(storage, shape, [2 * s for s in strides]).ravel()
    start = data.draw(st.integers(0, expected.size - 1))
    part = np.empty(data.draw(st.integers(1, expected.size - start)), storage.dtype)
    scattered, path = np.full_like(expected, 999), tmp_path_factory.getbasetemp() / "storage"
    storage.tofile(path)
    with pytest.MonkeyPatch.context() as patch, reading(path) as reader:
        for name in ("TILE_BYTES", "CHUNK_BYTES", "READ_COST"):
            patch.setattr(views, name, data.draw(st.integers(2, 200), label=name))
        strided = views.View.of(0, 2, shape, strides)
        strided.read_into(reader, Buffers(), part, start)
        for tile in strided.tiles():
            for strip, values in strided.strips(reader, Buffers(), tile):
                starts = strided.starts(strip)
                for first, run in zip(starts, values.reshape(len(starts), -1)):
                    scattered[first : first + run.size] = run
    assert np.array_equal(part, expected[start : start + part.size])
    assert np.array_equal(scattered, expected)


@pytest.mark.parametrize("shape", [(8, 50_000), (50_000, 8), (700, 600)])
def test_a_transposed_tensor_is_read_in_long_runs(tmp_path, out, monkeypatch, shape):
    stored_bits = np.random.default_rng(0).integers(0x3000, 0x4000, shape[::-1], np.uint16)
    content = view(0, shape, (1, shape[0])).replace(b"K\x18t", opcodes(stored_bits.size) + b"t")
    path = tmp_path / "model.bin"
    path.write_bytes(with_pickle(content + b".", {"zip/data/0": stored_bits.tobytes()}))
    runs, read_runs = [], Reader.read_runs
    monkeypatch.setattr(Reader, "read_runs", lambda *a: runs.extend(a[2]) or read_runs(*a))
    monkeypatch.setattr(views, "TILE_BYTES", 1 << 19)
    convert(path, out, "float32")
    assert load(out) == {"tensor": stored(("F32", stored_bits.T.astype(np.uint32) << 16))}
    assert 1 < len(runs) < 100
