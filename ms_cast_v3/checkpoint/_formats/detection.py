"""Tells a weight file's format from its first bytes, since names mislead."""

from __future__ import annotations

from pathlib import Path

from .._errors import fault
from .archive import ZIP_START
from .ckpt import looks_like_ckpt, read_ckpt
from .ranges import reading
from .safetensors import looks_like_safetensors, read_safetensors
from .torch import read_torch
from .weights import WeightFile

SUFFIXES = (".safetensors", ".ckpt")
TORCH_SUFFIXES = (".bin", ".pt", ".pth", ".ckpt")
OTHER_WEIGHT_SUFFIXES = (".gguf", ".h5", ".mindir", ".msgpack", ".onnx", ".ot", ".tflite")
LFS_POINTER = (
    "this is a Git LFS pointer, not the file it stands for. Run `git lfs pull` in its repository."
)

_HEAD_BYTES = 64
# torch.save writes a zip archive; before PyTorch 1.6, a bare pickle of protocol 2 or later.
_PICKLE_STARTS = (ZIP_START, *(bytes([0x80, protocol]) for protocol in range(2, 6)))
# MindSpore's marks for AES-GCM, AES-CBC and SM4-CBC.
_ENCRYPTED_STARTS = tuple((0x7F3A5ED8 + mode).to_bytes(4, "little") for mode in range(3))


def read_head(path: Path) -> bytes:
    with reading(path) as reader:
        return reader.head(_HEAD_BYTES)


def is_lfs_pointer(head: bytes) -> bool:
    return head.startswith(b"version https://git-lfs")


def is_pickle(head: bytes) -> bool:
    # A safetensors header of 640 bytes also makes a file start with 80 02.
    return head.startswith(_PICKLE_STARTS) and not looks_like_safetensors(head)


def open_weights(path: Path) -> WeightFile:
    """Read and check a file's structure, but none of its values."""
    with reading(path) as reader:
        head = reader.head(_HEAD_BYTES)
        if looks_like_safetensors(head):
            return read_safetensors(reader)
        if is_pickle(head):
            return read_torch(reader)
        if cause := _foreign_content(head):
            raise fault(path, cause)
        if looks_like_ckpt(head) or path.suffix.lower() == ".ckpt":
            return read_ckpt(reader)
        if path.suffix.lower() == ".safetensors":
            return read_safetensors(reader)
    raise fault(
        path,
        "this is neither a safetensors file nor a MindSpore or PyTorch checkpoint. "
        "Give one, or a model's folder.",
    )


def _foreign_content(head: bytes) -> str | None:
    """What the file is instead of weights that we can read, if it is a usual mistake."""
    if not head:
        return "the file is empty. Download or copy it again."
    if is_lfs_pointer(head):
        return LFS_POINTER
    if head.startswith(_ENCRYPTED_STARTS):
        return (
            "the checkpoint is encrypted. Load it with mindspore.load_checkpoint(dec_key=...) "
            "and save it without a key."
        )
    if head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "this is a web page saved in place of the weights. Download the file again."
    return None
