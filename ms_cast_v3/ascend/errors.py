"""The errors of this subpackage."""

from __future__ import annotations

import re
from collections.abc import Sequence


class VendorError(RuntimeError):
    """Something is wrong with the toolkit or the vendor package, and `fix` says what to do."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.problem}\nFix: {self.fix}"

    def for_commands(self) -> list[VendorError]:
        """Each problem, as a command should show it."""
        return [self]


class ArgumentError(VendorError):
    """The fix is an argument of the installer. `fix` is given with its name in braces: {prefix}."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, _ARGUMENT.sub(r"`\1`", fix))
        self.args = (problem, fix)

    def for_commands(self) -> list[VendorError]:
        with_flags = _ARGUMENT.sub(lambda name: f"--{name[1].replace('_', '-')}", self.args[1])
        return [VendorError(self.problem, with_flags)]


class SeveralErrors(VendorError):
    """All that stands in the way, so that the user need not find it out one run at a time."""

    def __init__(self, errors: Sequence[VendorError]) -> None:
        problems, fixes = zip(*((each.problem, each.fix) for each in errors))
        super().__init__("\n".join(problems), "; ".join(fixes))
        self.args = (errors,)

    def for_commands(self) -> list[VendorError]:
        return [shown for each in self.args[0] for shown in each.for_commands()]


_ARGUMENT = re.compile(r"\{(\w+)\}")
