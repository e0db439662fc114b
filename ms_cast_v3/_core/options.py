"""Turns what a caller wrote for a type or an option into the table's names. No MindSpore import."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .table import (
    CARRIED_TYPES,
    CAST_TARGETS,
    CAST_TYPES,
    COMBINATIONS,
    PAIRS,
    ROUND_MODES,
    TYPES,
    accepted_round_modes,
)

#: Rows and columns.
Block = tuple[int, int]

_DEFAULT_GROUPS = ("base", "extended")
_GROUPS = tuple(dict.fromkeys((*_DEFAULT_GROUPS, *PAIRS.values())))
_MAX_BLOCK_SIDE = 2**31 - 1

_TYPE_BY_SPELLING = {
    spelling: row.name for row in TYPES.values() for spelling in (row.name, *row.aliases)
}
_TYPE_BY_NUMBER = {row.cann: row.name for row in TYPES.values()}
_NUMPY_INTEGERS = {np.dtype(code).type for code in np.typecodes["AllInteger"]}
_MODE_BY_SPELLING = {
    spelling.lower(): mode.name
    for mode in ROUND_MODES.values()
    for spelling in (mode.name, mode.cann_name)
}


class CastOptions(NamedTuple):
    """What a caller asked of a cast, checked and in the table's names."""

    dst: str
    #: None for the default; `table.rule_of` says what that means.
    round_mode: str | None = None
    saturate: bool = False
    #: The format that `src_type` named, if any.
    src: str | None = None

    def source(self, held: str) -> str:
        """The type to read from data whose dtype is `held`. Raises if it has no such cast."""
        if self.src is not None and held != TYPES[self.src].carrier:
            raise TypeError(
                f"src_type={self.src!r} names the format of a {TYPES[self.src].carrier} input, "
                f"but this one has dtype {held}; leave src_type out"
            )
        src = self.src or held
        if (src, self.dst) not in COMBINATIONS:
            targets = ", ".join(dst for dst in CAST_TARGETS if (src, dst) in COMBINATIONS)
            raise ValueError(
                f"dst_type {self.dst} is not supported from {src}; use one of {targets}"
            )
        resolve_round_mode(self.round_mode, src, self.dst)
        return src


def resolve_cast(
    dst_type: object,
    round_mode: object = None,
    saturate: object = False,
    src_type: object = None,
    *,
    targets: Sequence[str] = CAST_TARGETS,
    argument: str = "dst_type",
) -> CastOptions:
    """The options of a cast whose source is not known yet."""
    dst = resolve_dtype(dst_type, targets, argument)
    src = None if src_type is None else resolve_dtype(src_type, CARRIED_TYPES, "src_type")
    mode = resolve_round_mode(round_mode, dst=dst)
    return CastOptions(dst, mode, resolve_saturate(saturate), src)


def resolve_block(block: object) -> Block:
    """None is (1, 1), for which a scale simply broadcasts."""
    if block is None:
        return 1, 1
    error: type[Exception] = TypeError
    if isinstance(block, (tuple, list)) and all(map(_is_integer, block)):
        if len(block) == 2 and min(block) > 0 and max(block) <= _MAX_BLOCK_SIDE:
            return int(block[0]), int(block[1])
        error = ValueError
    raise error(
        f"block must be None or two positive integers below 2**31, (rows, columns); got {block!r}"
    )


def _is_integer(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def supported_pairs(group: str | None = None) -> dict[tuple[str, str], str]:
    """The casts between two different types, each marked with its group.

    Args:
        group: "base" for the 53 pairs of CANN's CastV3, "extended" for the other 19 among the same
            nine types, or None for both; "float64" or "float8" for the pairs with those types.

    Returns:
        A new dict from (source, target) type names to the pair's group.
    """
    if group is not None and group not in _GROUPS:
        listed = ", ".join(f'"{each}"' for each in _GROUPS)
        raise ValueError(f"group must be {listed} or None, got {group!r}")
    wanted = _DEFAULT_GROUPS if group is None else (group,)
    return {pair: kind for pair, kind in PAIRS.items() if kind in wanted}


def resolve_dtype(
    dtype: object, accepted: Sequence[str] = CAST_TYPES, argument: str = "dst_type"
) -> str:
    """The table's name for a MindSpore or NumPy dtype, a name or alias, or CANN's number."""
    if isinstance(dtype, (int, np.integer)) and not isinstance(dtype, bool):
        name = _TYPE_BY_NUMBER.get(int(dtype))
    else:
        name = _TYPE_BY_SPELLING.get(_spelling(dtype, argument).lower())
    if name is None or name not in accepted:
        listed = ", ".join(f"{each} ({TYPES[each].cann})" for each in accepted)
        raise ValueError(f"{argument} {dtype!r} is not supported; use one of {listed}")
    return name


def resolve_round_mode(
    round_mode: object, src: str | None = None, dst: str | None = None
) -> str | None:
    """The table's name for a mode, or None for the default. Checks it against the types given."""
    if round_mode is None:
        return None
    sources, targets = (CAST_TYPES if name is None else (name,) for name in (src, dst))
    taken = {mode for s in sources for t in targets for mode in accepted_round_modes(s, t)}
    name = _MODE_BY_SPELLING.get(round_mode.lower()) if isinstance(round_mode, str) else None
    if name in taken:
        return name
    cast = "a cast" + (f" from {src}" if src else "") + (f" to {dst}" if dst else "")
    listed = ", ".join(
        f"{mode.name!r} ({mode.cann_name})" for mode in ROUND_MODES.values() if mode.name in taken
    )
    problem = "is unknown" if name is None else "does not apply"
    raise ValueError(f"round_mode {round_mode!r} {problem}; {cast} takes {listed} or None")


def resolve_saturate(saturate: object) -> bool:
    if not isinstance(saturate, (bool, np.bool_)):
        raise TypeError(f"saturate must be True or False, got {saturate!r}")
    return bool(saturate)


def _spelling(dtype: object, argument: str) -> str:
    if isinstance(dtype, str):
        return dtype
    if isinstance(dtype, np.dtype):
        return dtype.name
    if isinstance(dtype, type) and issubclass(dtype, np.generic):
        # The integer classes go by C's names, such as longlong; only their dtypes give the width.
        return np.dtype(dtype).name if dtype in _NUMPY_INTEGERS else dtype.__name__
    # Whoever holds a MindSpore dtype has imported MindSpore.
    mindspore = sys.modules.get("mindspore")
    if mindspore is not None and isinstance(dtype, mindspore.Type):
        return str(dtype)
    raise TypeError(
        f'{argument} must be a MindSpore or NumPy dtype, a name such as "float16", '
        f"or CANN's type number, got {dtype!r}"
    )
