"""`ms-cast-v3 verify`: the operators on the current device against the portable CPU kernel."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..ascend import VendorError
from . import _cases, _device
from ._common import first_line

# Several tiles on every core of a 910B, and a tail that fills no whole block.
_ELEMENTS = 2**20 + 37
_SIMULATED_ELEMENTS = 2**11 + 37
# After a fault in the device itself, every later call fails too.
_MOST_ERRORS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _device.add_argument(parser, "default: Ascend if there is a card or a package, else CPU")
    _cases.add_arguments(parser, f"{_ELEMENTS}, and {_SIMULATED_ELEMENTS} on the simulator")
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="for the random inputs (default: 0)"
    )


def run(arguments: argparse.Namespace) -> int:
    return _device.run_job(_verify, arguments, _cases.selected(arguments))


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _verify(
    arguments: argparse.Namespace,
    cases: Sequence[_cases.Case],
    device: _device.Device,
    content: dict[str, Any],
) -> int:
    from ._comparison import Comparer

    elements = arguments.elements or (_SIMULATED_ELEMENTS if device.simulated else _ELEMENTS)
    print(f"Comparing {len(cases)} cases of {elements} elements with the portable CPU kernel")
    comparer = Comparer(elements, arguments.seed)
    totals = Counter(case.group for case in cases)
    checked: Counter[str] = Counter()
    failures: list[dict[str, Any]] = []
    for case in cases:
        checked[case.group] += 1
        try:
            if mismatch := comparer.first_mismatch(case):
                failures.append({**_cases.describe(case), **vars(mismatch)})
                print(f"WRONG  {case}: {mismatch}", flush=True)
        except (RuntimeError, TypeError, ValueError, MemoryError) as error:
            failures.append({**_cases.describe(case), "error": str(error)})
            print(f"ERROR  {case}: {_summary(error)}", flush=True)
        if sum("error" in failure for failure in failures) == _MOST_ERRORS:
            print(f"Stopped after {_MOST_ERRORS} errors; run: ms-cast-v3 doctor")
            break
        if checked[case.group] == totals[case.group]:
            right = totals[case.group] - sum(each["group"] == case.group for each in failures)
            print(f"{case.group:8} {right} of {totals[case.group]} right", flush=True)
    content.update(elements=elements, seed=arguments.seed, checked=checked, failures=failures)
    print(f"FAILED: {len(failures)} cases on {device}" if failures else f"All right on {device}")
    return 1 if failures else 0


def _summary(error: Exception) -> str:
    return str(error) if isinstance(error, VendorError) else first_line(error)
