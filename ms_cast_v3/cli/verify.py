"""`ms-cast-v3 verify`: the operators on the current device against the host."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..ascend import VendorError, activation, chips
from . import _cases, _device
from ._common import first_line

if TYPE_CHECKING:
    from ._comparison import Comparer
    from ._row_check import RowChecker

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
    return _device.run_job(_verify, arguments, _cases.selected(arguments), prefer_chip=True)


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
    from ._row_check import RowChecker

    on_chip = device.target == "Ascend"
    for group, need in _unmet_needs(device, {case.group for case in cases}).items():
        cases = [case for case in cases if case.group != group]
        if group in (arguments.only or ()):
            content["error"] = f"--only {group} needs {need}"
            print(f"error: {content['error']}", file=sys.stderr)
            return 2
    elements = arguments.elements or (_SIMULATED_ELEMENTS if device.simulated else _ELEMENTS)
    print(f"Comparing {len(cases)} cases of {elements} elements with the host")
    comparer, rows = Comparer(elements, arguments.seed, on_chip), RowChecker()
    totals = Counter(case.group for case in cases)
    checked: Counter[str] = Counter()
    failures: list[dict[str, Any]] = []
    unserved: list[VendorError] = []
    for case in cases:
        checked[case.group] += 1
        try:
            if failure := _failure(case, comparer, rows, arguments.seed):
                failures.append({**_cases.describe(case), **failure})
                print(f"WRONG  {case}: {failure['fault']}", flush=True)
        except VendorError as error:  # An older package: the other cases still count.
            failures.append({**_cases.describe(case), "error": str(error)})
            unserved.append(error)
        except (RuntimeError, TypeError, ValueError, MemoryError) as error:
            failures.append({**_cases.describe(case), "error": str(error)})
            print(f"ERROR  {case}: {first_line(error)}", flush=True)
        # A CANN may well lack many of the rows' operators, and the list of them is what helps.
        errors = sum("error" in each and each["group"] != "bfloat16" for each in failures)
        if errors - len(unserved) == _MOST_ERRORS:
            print(f"Stopped after {_MOST_ERRORS} errors; run: ms-cast-v3 doctor")
            break
        if checked[case.group] == totals[case.group]:
            right = totals[case.group] - sum(each["group"] == case.group for each in failures)
            print(f"{case.group:8} {right} of {totals[case.group]} right", flush=True)
    content.update(elements=elements, seed=arguments.seed, checked=checked, failures=failures)
    content["microseconds"] = rows.microseconds
    for line in () if device.simulated else rows.timings():
        print(line)
    _conclude(failures, unserved, device)
    return 1 if failures else 0


def _unmet_needs(device: _device.Device, groups: set[str]) -> dict[str, str]:
    """The groups that cannot run on this device, and what each needs."""
    from .._mindspore import internals

    on_chip = device.target == "Ascend"
    needs = {
        "names": (
            on_chip and activation.in_use(device.name)[1].cann_cast_names,
            "a chip, and install --cann-cast-names",
        ),
        "product": (on_chip, "a chip"),
        "bfloat16": (
            on_chip
            and chips.lacks_bfloat16(chips.soc_of(device.name))
            and device.mindspore == internals.VERSIONS_RUN[-1],
            f"a 310P, and MindSpore {internals.VERSIONS_RUN[-1]}",
        ),
    }
    return {
        group: need for group, (is_met, need) in needs.items() if group in groups and not is_met
    }


def _failure(case: _cases.Case, comparer: Comparer, rows: RowChecker, seed: int) -> dict[str, Any]:
    """The keys that a wrong result adds to the case's in a JSON report. Empty if it is right."""
    from . import _product_check

    if isinstance(case, _cases.Bfloat16Row):
        return {"fault": fault} if (fault := rows.first_fault(case.name)) else {}
    if isinstance(case, _cases.Product):
        found = _product_check.first_fault(case.rows, seed)
        return {"fault": found.what, "assumption": found.assumption} if found else {}
    mismatch = comparer.first_mismatch(case)
    return {**vars(mismatch), "fault": str(mismatch)} if mismatch else {}


def _conclude(
    failures: list[dict[str, Any]], unserved: list[VendorError], device: _device.Device
) -> None:
    if unserved:
        print(f"ERROR  {len(unserved)} cases could not run. {unserved[0]}")
    for assumption in dict.fromkeys(filter(None, (each.get("assumption") for each in failures))):
        print(f"This chip contradicts the kernels' assumption that {assumption}.")
    if len(failures) > len(unserved):
        print("Please report this, with the file that this writes: ms-cast-v3 report")
    print(f"FAILED: {len(failures)} cases on {device}" if failures else f"All right on {device}")
