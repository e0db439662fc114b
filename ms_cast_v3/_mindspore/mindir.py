"""Moves a MindIR file to another machine, device or backend.

Each of our nodes names the absolute path of the library that it was exported with.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

import mindspore as ms
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from .._core import nodes
from .._core.entries import ENTRIES, TENSORS
from .._core.paths import CPU_LIBRARY
from ..ascend.manifest import API_LIBRARY
from .backend import context_selects_ge
from .internals import ModelProto, device_target
from .operator import BoundCustom

_Attributes = dict[str, Any]

_API_LIBRARY = PurePosixPath(API_LIBRARY).name
# The attributes that tie a node to a library, a device and a backend.
_BINDING = (
    *("func_name", "uniq_name", "cpp_infer_shape", "primitive_target"),
    *("custom_callback_func", "custom_inputs_type", "reg_op_name", "pure_input_names"),
    nodes.KEEPS_TYPES,
)
# Protocol buffers end there. MindSpore keeps weights beyond 1 GiB in files of their own.
_MOST_BYTES = 2**31 - 1


def load_mindir(file_name: str | os.PathLike[str]) -> Any:
    """As `mindspore.load`, for a model that holds this package's operators.

    They are bound to this installation and to the current device target, whichever machine,
    target and release the model was exported with. The file is not changed.

    Raises:
        OSError: the file cannot be read.
        ValueError: it is not a MindIR file, is encrypted, or needs a later release.

    Example:
        >>> x = Tensor([2.5, 300.0], mindspore.float32)
        >>> network = amp.auto_mixed_precision(nn.ReLU())
        >>> mindspore.export(network, x, file_name="model", file_format="MINDIR")
        >>> print(nn.GraphCell(load_mindir("model.mindir"))(x))
        [  2.5 300. ]
    """
    source = Path(file_name).resolve()
    model = _read(source)
    _bind(model, _for_this_process)
    with ExitStack() as stack:
        # MindSpore reads separate weights only from the model's own folder, and follows no link.
        folder = source.parent
        if not (_weight_folders(model) and os.access(folder, os.W_OK)):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for name in _weight_folders(model):
                shutil.copytree(source.parent / name, folder / name)
        copy = stack.enter_context(tempfile.NamedTemporaryFile(suffix=".mindir", dir=folder))
        copy.write(model.SerializeToString())
        copy.flush()
        del model
        return ms.load(copy.name)


def relocate(source: Path, destination: Path, *, for_ge: bool = False) -> int:
    """Write a copy for this machine, or for GE on any machine. Returns the primitives changed."""
    model = _read(source)
    if _weight_folders(model) and destination.resolve().parent != source.resolve().parent:
        raise ValueError(
            f"{source} keeps its weights in {_weight_folders(model)[0]}/ beside it; "
            "write the copy into the same folder"
        )
    count = _bind(model, _for_ge_anywhere if for_ge else _for_this_process)
    with tempfile.TemporaryDirectory(dir=destination.parent) as aside:
        Path(aside, "model").write_bytes(model.SerializeToString())
        os.replace(Path(aside, "model"), destination)
    return count


def _for_this_process(entry: str, input_names: list[str]) -> _Attributes:
    outputs = TENSORS[entry][1]
    # This operator is made for its attributes alone. One with several results has no shape hook.
    operator = BoundCustom(
        entry,
        nodes.cpu_name(entry),
        "",
        (input_names, outputs),
        out_dtype=ms.float32,
        out_shape=() if outputs[1:] else None,
    )
    binding = {name: operator.attrs[name] for name in _BINDING if name in operator.attrs}
    on_ge = device_target() == "Ascend" and context_selects_ge()
    return {**binding, **(nodes.ge_names(entry) if on_ge else {})}


def _for_ge_anywhere(entry: str, input_names: list[str]) -> _Attributes:
    """GE opens no library of ours by its path. The name is kept for a later relocation."""
    return {"func_name": f"{_API_LIBRARY}:{entry}", **nodes.ge_names(entry)}


def _read(source: Path) -> Any:
    try:
        if source.stat().st_size <= _MOST_BYTES:
            model = ModelProto.FromString(source.read_bytes())
            if model.graph.node:
                return model
    except DecodeError:
        pass
    raise ValueError(f"{source} is not a whole MindIR file, or is encrypted")


def _weight_folders(model: Any) -> list[str]:
    locations = (each.external_data.location for each in model.graph.parameter)
    return sorted({PurePosixPath(each).parts[0] for each in locations if each} - {"/", ".."})


def _bind(model: Any, binding: Callable[[str, list[str]], _Attributes]) -> int:
    ours = list(_our_primitives(model))
    for primitive, entry in ours:
        stored = {each.name: each for each in primitive.attribute}
        wanted = binding(entry, [each.strings[0].decode() for each in stored["input_names"].values])
        if ENTRIES[entry] == "CastV3" and "dst_type" not in stored:  # From release 0.1.0.
            wanted |= nodes.attributes(entry, stored["variant"].s.decode().lower())
        for index in reversed(range(len(primitive.attribute))):
            if primitive.attribute[index].name in _BINDING:
                del primitive.attribute[index]
        for name, value in wanted.items():
            _store(primitive.attribute.add(name=name), value)
    return len(ours)


def _our_primitives(model: Any) -> Iterator[tuple[Any, str]]:
    for primitive in model.primitives:
        stored = {each.name: each.s for each in primitive.attribute}
        library, _, name = os.fsdecode(stored.get("func_name", b"")).rpartition(":")
        # Every vendor's aclnn library has the same name, but only our nodes have a variant.
        if "variant" in stored and PurePosixPath(library).name in (CPU_LIBRARY.name, _API_LIBRARY):
            if name not in nodes.ENTRY_NAMED:
                raise ValueError(f"the model calls {name}, which needs a later ms_cast_v3")
            yield primitive, nodes.ENTRY_NAMED[name]


def _store(attribute: Any, value: Any) -> None:
    if isinstance(value, str):
        attribute.type, attribute.s = attribute.STRING, os.fsencode(value)
    elif isinstance(value, int):
        attribute.type = attribute.BOOL if isinstance(value, bool) else attribute.INT64
        attribute.i = int(value)
    else:
        attribute.type = attribute.LIST
        for text in value:
            attribute.values.add(type=attribute.STRING, strings=[text.encode()])
