"""Names the tensors in what `torch.save` was given, and sorts the rest into kept and left out."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .pickle import Dictionary, Global, Instance, RefusedError
from .ranges import Reader
from .safetensors import METADATA
from .weights import BITS, StoredTensor

MAX_PICKLE_BYTES = 64 << 20
MAX_DEPTH = 32
#: Views may repeat their storage, until they take this many times the file's size.
MAX_GROWTH = 100
_FREE_GROWTH_BYTES = 256 << 20
_ITEM_BYTES = 32  # What any item is charged against the limit, beside its text.

_WRAPPERS = ("state_dict", "model_state_dict", "model", "module")
# A Module's state dict names what is in these attributes without them.
_MODULE_PARTS = ("_parameters", "_buffers", "_modules")
_PLAIN = (str, int, float, type(None))

_Trail = tuple[str, ...]
_Pairs = Iterable[tuple[object, object]]


@dataclass
class Storage:
    __slots__ = ("dtype", "nbytes", "offset")
    dtype: str
    nbytes: int
    offset: int


@dataclass
class TensorView:
    __slots__ = ("dtype", "shape", "start", "storage", "strides")
    storage: Storage
    dtype: str
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class Contents:
    """Each tensor is named by the keys and attributes that lead to it. None is ever left out."""

    def __init__(self, reader: Reader, root: object) -> None:
        self.tensors: dict[str, StoredTensor] = {}
        #: The place and the class of each thing that is neither a tensor nor a plain value.
        self.left_out: list[str] = []
        self._path = reader.path
        self._text_left = MAX_PICKLE_BYTES
        self._bytes_left = MAX_GROWTH * reader.size + _FREE_GROWTH_BYTES
        self._holders = _holders(root)
        self._entered: set[int] = set()
        #: The plain values beside the tensors.
        self.values = self._take_root(root)

    def _holds_tensors(self, node: object) -> bool:
        return _is_tensor(node) or id(node) in self._holders

    def _take_root(self, root: object) -> object:
        """A lone tensor gets a name, and {"state_dict": ..., "epoch": 3} the state dict's names."""
        if isinstance(root, TensorView):
            return self._take(root, ("tensor",))
        if type(root) is Dictionary:
            holding = [pair for pair in _items(root) if self._holds_tensors(pair[1])]
            key, inner = holding[0] if len(holding) == 1 else (None, None)
            if key in _WRAPPERS and isinstance(inner, Dictionary):
                outer = [pair for pair in _items(root) if pair[1] is not inner]
                if {_text(key) for key, _ in outer}.isdisjoint(map(_text, inner.keys)):
                    return {**self._take_items(outer, ()), **self._take_dictionary(inner, ())}
        return self._take(root, ())

    def _take(self, node: object, trail: _Trail) -> object:
        """Take the tensors out of `node`, and return the plain values that are left."""
        # One container may be reached by countless trails.
        text = node if isinstance(node, str) else node.name if isinstance(node, Global) else ""
        self._text_left -= _ITEM_BYTES + sum(map(len, trail)) + len(text)
        if self._text_left < 0:
            raise RefusedError(f"repeats itself beyond the limit of {MAX_PICKLE_BYTES:,} bytes")
        if len(trail) > MAX_DEPTH:
            raise RefusedError(f"is nested more than {MAX_DEPTH} levels deep")
        if isinstance(node, TensorView):
            self._add(".".join(trail), node)
        elif isinstance(node, Dictionary):
            return self._take_dictionary(node, trail)
        elif isinstance(node, (list, tuple)):
            return [self._take(value, (*trail, str(index))) for index, value in enumerate(node)]
        elif isinstance(node, Storage):
            raise RefusedError("holds a bare storage")
        elif isinstance(node, (*_PLAIN, Global)):
            return text or node
        else:
            self._leave_out(trail, type(node).__name__)
        return None

    def _take_dictionary(self, node: Dictionary, trail: _Trail) -> dict[str, object]:
        if not isinstance(node, Instance):
            return self._take_items(_items(node), trail)
        if _is_tensor(node):
            raise RefusedError(f"holds a tensor that only {node.name} can rebuild")
        if not self._holds_tensors(node):
            self._leave_out(trail, node.name)
        elif id(node) not in self._entered:  # An object's parts often refer back to it.
            self._leave_out(trail, f"{node.name}, but for its tensors")
            self._entered.add(id(node))
            self._take_items(self._holding(node), trail)
            self._entered.remove(id(node))
        return {}

    def _holding(self, node: Instance) -> _Pairs:
        """Those of an object's items, arguments and attributes that hold tensors."""
        pairs = [*_items(node), *enumerate(node.arguments)]
        state = node.state
        attributes: _Pairs = _items(state) if type(state) is Dictionary else [("state", state)]
        for key, value in attributes:
            if key in _MODULE_PARTS and isinstance(value, Dictionary):
                pairs += _items(value)
            else:
                pairs.append((key, value))
        self._text_left -= _ITEM_BYTES * len(pairs)
        return (pair for pair in pairs if self._holds_tensors(pair[1]))

    def _take_items(self, pairs: _Pairs, trail: _Trail) -> dict[str, object]:
        values: dict[str, object] = {}
        for position, (key, value) in enumerate(pairs):
            # An Optimizer keys its states by parameter, and its state dict by position.
            text = _text(key)
            place = (*trail, str(position) if text is None else text)
            if (rest := self._take(value, place)) in (None, {}):
                continue
            if text is None or text in values:
                self._leave_out(place, "its key has no name of its own")
            else:
                values[text] = rest
        return values

    def _leave_out(self, trail: _Trail, kind: str) -> None:
        if not self._entered:
            self.left_out.append(f"{'.'.join(trail)[:200] or 'the saved object'} ({kind})")

    def _add(self, name: str, view: TensorView) -> None:
        name.encode()  # A lone surrogate cannot be written.
        width, size = BITS[view.dtype] // 8, math.prod(view.shape)
        steps = zip(view.shape, view.strides)
        span = 1 + sum((n - 1) * stride for n, stride in steps) if view.strides else size
        if size and (view.start + span) * width > view.storage.nbytes:
            raise ValueError(f"tensor '{name}' runs past its storage")
        self._bytes_left -= size * width
        if self._bytes_left < 0:
            raise RefusedError(f"has views beyond the limit of {MAX_GROWTH} times the file's size")
        offset = view.storage.offset + view.start * width
        tensor = StoredTensor(
            name, view.dtype, view.shape, self._path, offset, size * width, strides=view.strides
        )
        # A dict whose items are also its attributes holds the same tensor twice.
        if self.tensors.setdefault(name, tensor) != tensor or name == METADATA:
            raise RefusedError(f"has two things that would be named '{name}'")


def _items(node: Dictionary) -> _Pairs:
    return zip(node.keys, node.values)


def _text(key: object) -> str | None:
    return key.name if isinstance(key, Global) else str(key) if isinstance(key, _PLAIN) else None


def _is_tensor(node: object) -> bool:
    """Sparse, quantized and distributed tensors are what some other `_rebuild_*` returns."""
    if isinstance(node, Instance):
        return node.name.startswith("torch") and "._rebuild_" in node.name
    return isinstance(node, (TensorView, Storage))


def _holders(root: object) -> set[int]:
    """The identities of the containers from which a tensor can be reached."""
    parents: dict[int, list[int]] = defaultdict(list)
    reached, pending = set(), [root]
    while pending:
        node = pending.pop()
        parts = node.values if isinstance(node, Dictionary) else node
        if isinstance(node, Instance):
            parts = [*node.values, node.arguments, node.state]
        for part in parts if isinstance(parts, (list, tuple)) else ():
            if _is_tensor(part):
                reached.add(id(node))
            elif isinstance(part, (Dictionary, list, tuple)):
                if id(part) not in parents:
                    pending.append(part)
                parents[id(part)].append(id(node))
    holders: set[int] = set()
    while reached:
        holders |= reached
        reached = {parent for each in reached for parent in parents[each]} - holders
    return holders
