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
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open

from ms_cast_v3.checkpoint import CheckpointError, convert, inspect, read_tensors
from ms_cast_v3.checkpoint._formats import views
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


def with_pickle(content):
    """The zip fixture's storages under another pickle."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, member in {**MEMBERS, "zip/data.pkl": content}.items():
            archive.writestr(name, member)
    return file.getvalue()


def view(start, shape, strides):
    """The opcodes for a view of the 24 values of `base`."""
    geometry = b"".join(pickle.dumps(each, 2)[2:-1] for each in (start, shape, strides))
    storage = b"(U\x07storagectorch\nBFloat16Storage\nU\x010U\x03cpuK\x18tQ"
    return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + geometry + b"tR"


@pytest.mark.parametrize("source", [ZIP, LEGACY], ids=["zip", "legacy"])
def test_views_and_shared_storage_become_whole_tensors(source, out):
    convert(source, out)
    fp8 = {"fp8": ("F8_E4M3", (2,), b"\x38\x38")} if source == ZIP else {}
    assert load(out) == {**EXPECTED, **fp8}
    with safe_open(out, "numpy") as file:
        assert file.metadata() == {"format": "pt", "torch_values": json.dumps({"epoch": 3})}
    with pytest.raises(CheckpointError, match=r"use the ending \.safetensors"):
        convert(source, out.with_suffix(".bin"))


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


@pytest.mark.parametrize("protocol", [2, 4])
def test_no_code_runs_and_the_refusal_names_it(tmp_path, out, protocol):
    content, path = pickle.dumps({"w": MakesFolder(out)}, protocol), tmp_path / "model.bin"
    for file in (content, with_pickle(content)):
        path.write_bytes(file)
        with pytest.raises(CheckpointError, match=r"asks for posix\.mkdir"):
            inspect(path)
    assert not out.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (view(1, (24,), (1,)), "runs past its storage"),
        (view(0, (2, 2), (23, 1)), "runs past its storage"),
        (view(0, (2,), (-1,)), "not described"),
        (view(0, (2**40,), (0,)), "100 times the file's size"),
        (b"]q\x00h\x00a", "nested more than 32"),
        (b"X\xff\xff\0\0" + bytes(65535) + b"q\x00h\x00\x86" * 30, "repeats itself"),
        (b"}N" + b"\x85" * 100_000 + b"Ns", "neither text nor a number"),
        (b"Nr\xff\xff\xff\x7f", "holds no tensor"),
        (b"\x8d" + (2**60).to_bytes(8, "little"), "pickle"),
        (b"ctorch\nfloat16\n)R", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_limits(tmp_path, content, cause):
    (tmp_path / "model.pt").write_bytes(with_pickle(content + b"."))
    with pytest.raises(CheckpointError, match=cause):
        inspect(tmp_path / "model.pt")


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
def test_any_part_of_any_view_is_what_numpy_sees(axes, data):
    storage, (shape, strides) = np.arange(700), zip(*axes)
    expected = np.lib.stride_tricks.as_strided(storage, shape, [8 * s for s in strides]).ravel()
    start = data.draw(st.integers(0, expected.size - 1))
    part = np.empty(data.draw(st.integers(1, expected.size - start)), storage.dtype)

    def fetch(elements, index):
        elements[:] = storage[index : index + elements.size]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(views, "_SMALL_SPAN", 3)
        views.read_view(fetch, 0, shape, strides, start, part)
    assert np.array_equal(part, expected[start : start + part.size])
