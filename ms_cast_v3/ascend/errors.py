"""The one error of this subpackage."""

from __future__ import annotations


class VendorError(RuntimeError):
    """Something is wrong with the toolkit or the vendor package, and `fix` says what to do."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.problem}\nFix: {self.fix}"
