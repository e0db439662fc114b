"""Files that are damaged, or are something else."""

import os
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import SafetensorError

from ms_cast_v3.checkpoint import CheckpointError, convert, inspect, read_tensors
from tests.checkpoint.files import LFS_POINTER, TORCH_ZIP, entry, floats, framed, load, pack, save
from tests.checkpoint.fuzzing import damaged

GOOD = pack({"a": floats([1, 2]), "b": ("I32", np.array(3, np.int32))}, {"format": "pt"})
OVERLAP = {"a": entry("BF16", [2], 0, 4), "b": entry("BF16", [2], 2, 6)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (GOOD[:-1], f"truncated: it has {len(GOOD) - 1} bytes and needs at least {len(GOOD)}"),
        (GOOD + b"\r\n", "2 stray bytes"),
        (framed(OVERLAP, bytes(6)), "'a' and 'b' overlap"),
        (framed({"a": entry("BF16", [1], 2, 4)}, bytes(4)), "gap before tensor 'a'"),
        (framed({"a": entry("BF16", [3], 0, 4)}, bytes(4)), "header is invalid.*shape"),
        (framed({"a": entry("BF16", [2**40] * 2, 0, 4)}, bytes(4)), "header is invalid"),
        (framed({"a": entry("Q4", [1], 0, 1)}, bytes(1)), "header is invalid.*Q4"),
        (framed(b'{"a":' * 100_000), "header is invalid"),
        ((1 << 60).to_bytes(8, "little") + b"{}", "header is too large"),
        ((1 << 30).to_bytes(8, "little") + b"{}", "header is too large"),
        (framed({"a": entry("BF16", [1] * 65, 0, 2)}, bytes(2)), "more axes than the limit of 64"),
        (LFS_POINTER, "Git LFS pointer.*git lfs pull"),
        (TORCH_ZIP, "pickle"),
        (pickle.dumps({"w": [1.0]}, protocol=2), "pickle"),
        (pickle.dumps({"w": [1.0]}, protocol=4), "pickle"),
        (b"\n<!DOCTYPE html><html>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_file_and_the_cause(tmp_path, out, content, cause):
    path = tmp_path / "model.safetensors"
    path.write_bytes(content)
    for operation in (inspect, lambda path: convert(path, out), lambda p: list(read_tensors(p))):
        with pytest.raises(CheckpointError) as caught:
            operation(path)
        assert str(caught.value).startswith(f"{path}: ")
        caught.match(f": .*{cause}")
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    path = tmp_path / "model.safetensors"
    for length in range(1, len(GOOD)):
        path.write_bytes(GOOD[:length])
        with pytest.raises(CheckpointError, match="is truncated"):
            inspect(path)


def test_a_file_that_shrinks_during_conversion(model, out):
    last = max(model.glob("*.safetensors"))
    with pytest.raises(CheckpointError, match=f"{last.name}: the file is truncated"):
        convert(model, out, progress=lambda *_: os.truncate(last, 10))
    assert list(out.parent.iterdir()) == [model]


@pytest.mark.parametrize("header_length", [0x280, 0x480, 0xA0A])
def test_a_header_length_is_not_taken_for_another_formats_mark(tmp_path, header_length):
    (tmp_path / "blob").write_bytes(framed(b"{}".ljust(header_length)))
    assert inspect(tmp_path / "blob").tensors == ()


def test_another_kind_of_file_is_refused(model):
    with pytest.raises(CheckpointError, match="neither a safetensors file nor a MindSpore"):
        inspect(model / "config.json")


JSON = st.recursive(
    st.none() | st.integers(-1, 9) | st.integers() | st.floats() | st.sampled_from(["BF16", "U8"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)
OFFSETS = st.lists(st.integers(0, 4), min_size=2, max_size=2)
ENTRIES = st.fixed_dictionaries(
    {"dtype": st.just("BF16") | JSON, "shape": st.just([1]) | JSON, "data_offsets": OFFSETS | JSON}
)
HEADERS = st.dictionaries(st.text(max_size=2) | st.just("__metadata__"), ENTRIES | JSON, max_size=2)


@settings(max_examples=200)
@given(damaged(GOOD) | st.builds(framed, HEADERS, st.binary(max_size=4)))
def test_fuzzed_files_are_read_as_the_library_reads_them_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.safetensors"
    path.write_bytes(content)
    try:
        expected = {name: data for name, (_, _, data) in load(path).items()}
    except SafetensorError:
        with pytest.raises(CheckpointError) as caught:
            inspect(path)
        assert str(caught.value).isprintable()
    else:
        assert {name: bits.tobytes() for name, _, _, bits in read_tensors(path)} == expected


@settings(max_examples=40)
@given(st.lists(st.text().filter("__metadata__".__ne__), unique=True, max_size=3), st.text())
def test_any_name_survives_and_is_shown_safely(tmp_path_factory, names, note):
    source, out = (tmp_path_factory.getbasetemp() / name for name in ("named", "renamed"))
    save(source, {name: floats([0, 1e-30]) for name in names}, {note: note})
    report = convert(source, out, force=True, narrow_all=True)
    assert load(out) == dict.fromkeys(names, ("F16", (2,), bytes(4)))
    assert str(report).replace("\n", "").isprintable()
