"""Reads and writes JSON files, and the shard index among them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from .._errors import fault
from .detection import LFS_POINTER, is_lfs_pointer
from .ranges import reading

MAX_CONFIG_BYTES = 32 << 20
MAX_INDEX_BYTES = 128 << 20
MAX_JSON_DEPTH = 100

Document = dict[str, Any]


def load_document(path: Path, limit: int = MAX_CONFIG_BYTES) -> Document:
    """A JSON object in UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    with reading(path) as reader:
        if reader.size > limit:
            raise fault(path, f"the file is larger than the limit of {limit:,} bytes.")
        content = reader.head(limit)
    if is_lfs_pointer(content):
        raise fault(path, LFS_POINTER)
    too_deep = fault(path, f"the JSON is nested more than {MAX_JSON_DEPTH} levels deep.")
    try:
        document = json.loads(content)
    except UnicodeDecodeError as error:
        raise fault(path, f"byte {error.start:,} is not UTF-8. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 20].partition("\n")[0]
        place = f"at '{found}'" if found else "at its end"
        raise fault(path, f"this is not valid JSON: {error}, {place}.") from None
    except ValueError as error:  # An integer of thousands of digits.
        raise fault(path, f"the JSON cannot be read: {error}.") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(document, dict):
        raise fault(path, "the file must hold a JSON object.")
    if any(len(trail) > MAX_JSON_DEPTH for trail, _, _ in members(document)):
        raise too_deep
    return document


def encode_document(document: Document) -> bytearray:
    """Plain UTF-8, indented as transformers writes it. Loaders refuse a byte order mark."""
    content = bytearray()
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(document):
        content += piece.encode(errors="backslashreplace")  # A lone surrogate stays an escape.
    content += b"\n"
    return content


def members(node: Any, trail: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
    """Every value at any depth, parents first: the keys that lead to it, its parent, and itself."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield (*trail, key), node, value
        if isinstance(value, (dict, list)):
            yield from members(value, (*trail, key))


def shard_contents(path: Path, index: Document) -> dict[PurePosixPath, list[str]]:
    """The tensors that an index expects in each shard, by its path from the index, in order."""
    weight_map = index.get("weight_map")
    is_map = isinstance(weight_map, dict) and {type(v) for v in weight_map.values()} == {str}
    if weight_map is None or not is_map:
        raise fault(path, "the index needs a 'weight_map' from tensor names to file names.")
    by_spelling: dict[str, list[str]] = {}
    for tensor, shard in weight_map.items():
        by_spelling.setdefault(shard, []).append(tensor)
    contents: dict[PurePosixPath, list[str]] = {}
    for shard, tensors in sorted(by_spelling.items()):
        either_system = PureWindowsPath(shard)  # Understands both kinds of separator.
        if either_system.anchor or ".." in either_system.parts:
            raise fault(path, f"the index points outside its folder, to '{shard}'.")
        contents.setdefault(PurePosixPath(shard), []).extend(tensors)
    return contents
