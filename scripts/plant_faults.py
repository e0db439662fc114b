"""Plants each fault of planted_faults.yaml in a copy of the kernels, and expects a test to fail.

Exits with status 1 if a fault goes unnoticed. The checkout is not changed.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import multiprocessing
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import yaml

# The simulator is part of the checkout, not of the installed package.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from simulator import build

FAULTS = Path(__file__).with_name("planted_faults.yaml")
COPIED = ("op_kernel", "op_host", "op_proto")


class Fault(NamedTuple):
    file: str
    name: str
    old: str
    new: str
    tests: str

    def applied(self) -> str:
        text = (build.REPOSITORY / self.file).read_text(encoding="utf-8")
        if text.count(self.old) != 1:
            raise ValueError(f"{self.file} must hold {self.old!r} once; update {FAULTS.name}")
        return text.replace(self.old, self.new)


def load_faults() -> list[Fault]:
    files = yaml.safe_load(FAULTS.read_bytes())
    return [Fault(file, name, *row) for file, rows in files.items() for name, row in rows.items()]


class FirstFailure:
    """A pytest plugin that keeps the exception."""

    error: BaseException | None = None

    def pytest_runtest_makereport(self, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            self.error = self.error or call.excinfo.value


def verdict(fault: Fault) -> tuple[bool, str]:
    """Whether the fault is caught, and how. It redirects the simulator, so give it a process."""
    module, _, keywords = fault.tests.partition(": ")
    folder_of_tests = "simulator" if module == "device_language" else "device"
    path = build.REPOSITORY / "tests" / folder_of_tests / f"test_{module}.py"
    failure = FirstFailure()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in COPIED:
            shutil.copytree(build.REPOSITORY / name, copy / name)
        try:
            (copy / fault.file).write_text(fault.applied(), encoding="utf-8")
        except ValueError as error:
            return False, str(error)
        build.use_copy(copy)
        with contextlib.redirect_stdout(io.StringIO()):
            options = [
                "-x",
                "--tb=no",
                "-p",
                "no:cacheprovider",
                "-p",
                "no:faulthandler",
                "-k",
                keywords,
            ]
            status = pytest.main([str(path), *options], plugins=[failure])
    if status != pytest.ExitCode.TESTS_FAILED:
        return False, "the tests pass" if status == 0 else f"pytest ended with {status!r}"
    lines = str(failure.error).replace(folder, "").splitlines() or [repr(failure.error)]
    reason = next((line for line in lines if "error: " in line), lines[0])
    if isinstance(failure.error, build.BuildError) and lines[0].startswith("g++"):
        return False, f"the fault does not compile, so it tests nothing: {reason}"
    return True, reason[:100]


def verdict_apart(fault: Fault) -> tuple[bool, str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        try:
            return process.submit(verdict, fault).result()
        except BrokenProcessPool:
            return True, "the kernel crashed the test"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only faults with one of these in name or file")
    parser.add_argument("--jobs", type=int, choices=range(1, 65), default=2, metavar="N")
    arguments = parser.parse_args()
    faults = [
        fault
        for fault in load_faults()
        if any(word in f"{fault.file} {fault.name}" for word in arguments.words or [""])
    ]
    if not faults:
        parser.error(f"no fault of {FAULTS.name} has any of these words")

    caught = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for fault, (noticed, reason) in zip(faults, pool.map(verdict_apart, faults)):
            caught += noticed
            label = "caught" if noticed else "MISSED"
            print(f"{label}  {Path(fault.file).name}, {fault.name}: {reason}", flush=True)
    print(f"{caught} of {len(faults)} faults are caught.")
    return 0 if caught == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
