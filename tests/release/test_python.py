"""A Python program written against a release finds every name, and its calls still bind."""

import builtins
import inspect
import re
from functools import reduce
from importlib import import_module

import pytest

from tests.release.stored import FIXTURES

_SECTIONS = re.split(r"(?m)^\[(.*)\]$", (FIXTURES / "python_names.txt").read_text())
RELEASED = dict(zip(_SECTIONS[1::2], (text.strip().splitlines() for text in _SECTIONS[2::2])))

STARRED = {
    "ms_cast_v3": "CastV3 amp cast_v3 checkpoint fmod fmod_ scalar_cast supported_pairs "
    "cast_array load_mindir scaled_cast",
    "ms_cast_v3.amp": "CellRange Float16Report auto_mixed_precision check_float16 load_frozen "
    "Explanation ProductRun explain matmul restore",
    "ms_cast_v3.checkpoint": "CheckpointError Report TensorOverflowError TensorReport convert "
    "inspect read_tensors",
}
TYPES = ("bool", "int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32")


def breaks(released, function):
    """Why some call that fitted the parameter list `released` would now fail or differ."""
    old = inspect.signature(eval(f"lambda {released}: None")).parameters
    new = dict(inspect.signature(function).parameters)
    in_order = list(new.values())
    for index, was in enumerate(old.values()):
        if was.kind in (was.KEYWORD_ONLY, was.VAR_KEYWORD, was.VAR_POSITIONAL):
            now = new.get(was.name)
        else:
            now = in_order[index] if index < len(in_order) else None
        if now is None or (now.name != was.name and was.kind != was.POSITIONAL_ONLY):
            return f"{was.name} is gone, or has moved"
        named = was.kind in (was.POSITIONAL_ONLY, was.KEYWORD_ONLY)
        if now.kind != was.kind and not (named and now.kind == now.POSITIONAL_OR_KEYWORD):
            return f"{was.name} is now {now.kind.description}"
        if was.default is not was.empty and now.default != was.default:
            return f"{was.name} has another default"
        del new[now.name]
    for now in new.values():
        if now.default is now.empty and now.kind not in (now.VAR_KEYWORD, now.VAR_POSITIONAL):
            return f"{now.name} is new, and has no default"
    return None


@pytest.mark.parametrize("path", RELEASED)
def test_every_name_is_there_and_takes_its_released_arguments(path):
    module, faults = import_module(path), []
    for line in RELEASED[path]:
        name, parameters, base = re.fullmatch(r"([\w.]+)(?:\((.*)\))?(?: < (\w+))?", line).groups()
        found = reduce(getattr, name.split("."), module)
        if parameters is not None and (fault := breaks(parameters, found)):
            faults.append(f"{name}: {fault}")
        if base and not issubclass(found, getattr(builtins, base, None) or getattr(module, base)):
            faults.append(f"{name}: no longer a {base}")
    assert not faults


@pytest.mark.parametrize("path", STARRED)
def test_a_star_import_gives_what_it_gave(path):
    assert set(STARRED[path].split()) <= set(import_module(path).__all__)


def test_supported_pairs_has_its_72_pairs_in_two_groups():
    from ms_cast_v3 import supported_pairs

    pairs = {(src, dst) for src in TYPES for dst in TYPES if src != dst}
    extended = {(src, dst) for src, dst in pairs if dst in ("int64", "bfloat16")}
    extended |= {("int64", "int8"), ("int64", "uint8"), ("int64", "int16")}
    assert supported_pairs() == {pair: "extended" if pair in extended else "base" for pair in pairs}
    assert set(supported_pairs("extended")) == extended
    assert set(supported_pairs("base")) == pairs - extended


@pytest.mark.parametrize(
    ("now", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, d=3, *, c=2, e=4: 0, True),
        (lambda a=0, b=1, c=2: 0, True),
        (lambda a, d=3, b=1, *, c=2: 0, False),
        (lambda z, b=1, *, c=2: 0, False),
        (lambda a, /, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=0, *, c=2: 0, False),
        (lambda a, b=1: 0, False),
        (lambda a, b=1, *, c=2, e: 0, False),
    ],
)
def test_the_check_allows_additions_and_nothing_else(now, compatible):
    assert (breaks("a, b=1, *, c=2", now) is None) == compatible
