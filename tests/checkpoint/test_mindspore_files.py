"""Files that MindSpore writes, converted and handed back to MindSpore."""

import zlib

import mindspore as ms
import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from mindspore.train import serialization
from mindspore.train.checkpoint_pb2 import Checkpoint

from ms_cast_v3._mindspore.tensors import to_tensor
from ms_cast_v3.checkpoint import CheckpointError, convert, inspect, read_tensors
from ms_cast_v3.checkpoint._formats import ckpt as _ckpt
from tests.checkpoint.files import SHARDS, floats
from tests.checkpoint.fuzzing import damaged

pytestmark = pytest.mark.cpu_only

WEIGHTS = np.arange(1500).reshape(3, 500) % 256
APPENDED = {"epoch": 3, "lr": 1e-9, "loss_scale": 2.0**24, "resumed": True}


def save_with_mindspore(path, append_dict=APPENDED, **options):
    # MindSpore fails to compute the CRC of a safetensors file that holds bfloat16.
    is_checked_safetensors = options.get("format") == "safetensors" and options["crc_check"]
    dtype = "float16" if is_checked_safetensors else "bfloat16"
    parameters = {
        "层.weight": to_tensor(floats(WEIGHTS, dtype)[1], dtype),
        "logit_scale": to_tensor(floats(2.5, dtype)[1], dtype),
        "bias": ms.Tensor(np.array([1e-30, 1], np.float32)),
        "ids": ms.Tensor(np.array([1, -2], np.int32)),
    }
    items = [{"name": name, "data": data} for name, data in parameters.items()]
    ms.save_checkpoint(items, str(path), append_dict=dict(append_dict), **options)
    return path


@pytest.mark.parametrize("crc_check", [False, True])
@pytest.mark.parametrize("to", ["float16", "float32"])
@pytest.mark.parametrize("kind", ["ckpt", "safetensors"])
def test_mindspore_loads_the_result(tmp_path, monkeypatch, kind, to, crc_check):
    monkeypatch.setattr(serialization, "SLICE_SIZE", 1)  # Slices of 1 KiB.
    monkeypatch.setattr(_ckpt, "SLICE_BYTES", 1024)
    appended = {**APPENDED, "run": "第一"} if kind == "ckpt" else APPENDED
    options = {"format": kind, "crc_check": crc_check}
    source = save_with_mindspore(tmp_path / f"in.{kind}", appended, **options)
    out = tmp_path / f"out.{kind}"
    report = convert(source, out, to, narrow_all=True)

    before, after = (ms.load_checkpoint(str(path), **options) for path in (source, out))
    assert list(after) == list(before)
    assert after.pop("run", None) == appended.get("run")
    cast = {"层.weight": WEIGHTS, "logit_scale": 2.5, "bias": [1e-30, 1]}
    for name, parameter in after.items():
        expected = np.array(cast[name], to) if name in cast else before[name].asnumpy()
        np.testing.assert_array_equal(parameter.asnumpy(), expected, strict=True)
    assert (b"crc_num" in out.read_bytes()) == crc_check
    assert (report.values, report.changed) == (1503, int(to == "float16"))


def test_the_result_is_byte_for_byte_what_mindspore_would_write(tmp_path, monkeypatch):
    monkeypatch.setattr(serialization, "SLICE_SIZE", 1)
    monkeypatch.setattr(_ckpt, "SLICE_BYTES", 1024)
    for dtype in ("float16", "bfloat16", "float32"):
        items = [{"name": "w", "data": to_tensor(floats(WEIGHTS, dtype)[1], dtype)}]
        ms.save_checkpoint(items, str(tmp_path / dtype), append_dict={"a": "b"}, crc_check=True)
    for dtype in ("bfloat16", "float32"):
        convert(tmp_path / "float16.ckpt", tmp_path / "out", dtype, force=True)
        assert (tmp_path / "out").read_bytes() == (tmp_path / f"{dtype}.ckpt").read_bytes()


def test_mindspore_loads_a_converted_model_folder(model, out):
    convert(model, out, ms.float16)
    loaded = ms.load_checkpoint(str(out / SHARDS[0]), format="safetensors")["embed.权重"]
    np.testing.assert_array_equal(loaded.asnumpy(), np.float16([[1, 2], [3, 4]]), strict=True)


@pytest.mark.parametrize("kind", ["ckpt", "safetensors"])
def test_damaged_values_do_not_get_a_fresh_checksum(tmp_path, out, kind):
    source = save_with_mindspore(tmp_path / f"in.{kind}", format=kind, crc_check=True)
    content = bytearray(source.read_bytes())
    content[2000] ^= 1
    source.unlink()
    source.write_bytes(content)
    for operation in (inspect, lambda path: convert(path, out)):
        with pytest.raises(CheckpointError, match="does not match its stored CRC"):
            operation(source)


@pytest.mark.parametrize("mode", ["AES-GCM", "AES-CBC"])
def test_an_encrypted_checkpoint_is_called_so(tmp_path, mode):
    source = save_with_mindspore(tmp_path / "in.ckpt", enc_key=b"0123456789abcdef", enc_mode=mode)
    with pytest.raises(CheckpointError, match="is encrypted"):
        inspect(source)


def record(tag, tensor_type, dims, content):
    message = Checkpoint()
    tensor = message.value.add(tag=tag).tensor
    tensor.dims.extend(dims)
    tensor.tensor_type, tensor.tensor_content = tensor_type, content
    return message.SerializeToString()


def map_record():
    message = Checkpoint()
    table = message.value.add(tag="table").maptensor
    table.tensor.add(dims=[1], tensor_type="float32", tensor_content=bytes(4))
    return message.SerializeToString()


def unusual_records(tensor_type, one):
    return [
        record("sliced", tensor_type, [2, 1], one) * 2,
        record("old scalar", tensor_type, [0], one),
        record("empty", tensor_type, [2, 0], b""),
        record("packed", "Int4", [2], b"\x21"),
        map_record(),
    ]


RECORDS = unusual_records("BFloat16", b"\x80\x3f")
GOOD = b"".join(RECORDS)


def test_unusual_records(tmp_path, out):
    (tmp_path / "in.ckpt").write_bytes(GOOD)
    convert(tmp_path / "in.ckpt", out)
    assert out.read_bytes() == b"".join(unusual_records("Float16", b"\x00\x3c"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (record("w", "Float16", [2], bytes(2)), r"holds 2 bytes, but its shape \[2\] needs 4"),
        (record("w", "Float16", [1], bytes(1)) * 2, "ends inside an element"),
        (record("w", "Int8", [2], b"a") + record("w", "Bool", [2], b"a"), "differ in type"),
        (record("w", "Float16", [-1], b""), "invalid shape"),
        (record("w", "Int8", [1] * 65, b"a"), "more axes than the limit of 64"),
        (record("w" * 70_000, "Int8", [], b"a"), "longer than the limit of 65,536 bytes"),
        (b"\x08\x01", "not a MindSpore checkpoint"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faulty_records(tmp_path, content, cause):
    (tmp_path / "in.ckpt").write_bytes(content)
    with pytest.raises(CheckpointError, match=f"in.ckpt: .*{cause}"):
        inspect(tmp_path / "in.ckpt")


def test_a_file_cut_inside_a_tensor_or_its_trailer_is_refused(tmp_path):
    content = GOOD + b"crc_num" + zlib.crc32(GOOD).to_bytes(10, "big")
    between_tensors = set(np.cumsum([len(each) for each in RECORDS]))
    for length in set(range(1, len(content))) - between_tensors:
        (tmp_path / "in.ckpt").write_bytes(content[:length])
        with pytest.raises(CheckpointError, match="is truncated" if length < len(GOOD) else None):
            inspect(tmp_path / "in.ckpt")


@settings(max_examples=400)
@given(damaged(GOOD))
def test_fuzzed_files_are_read_as_protobuf_reads_them_or_refused(tmp_path_factory, content):
    path, out = (tmp_path_factory.getbasetemp() / name for name in ("fuzzed.ckpt", "unfuzzed.ckpt"))
    path.write_bytes(content)
    try:
        tensors = list(read_tensors(path))
    except CheckpointError:
        return
    try:
        values = Checkpoint.FromString(content).value
    except (DecodeError, UnicodeDecodeError):
        assert "map_parameter" in {dtype for _, dtype, _, _ in tensors}  # Never looked into.
        return
    ours = [(name, bits.tobytes()) for name, dtype, _, bits in tensors if dtype != "map_parameter"]
    theirs = [(v.tag, v.tensor.tensor_content) for v in values if v.HasField("tensor")]
    assert {name for name, _ in ours} == {name for name, _ in theirs}
    assert b"".join(data for _, data in ours) == b"".join(data for _, data in theirs)
    convert(path, out, "float32", force=True)
    assert [v.tag for v in Checkpoint.FromString(out.read_bytes()).value] == [v.tag for v in values]
