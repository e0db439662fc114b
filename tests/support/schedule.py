"""Which tests take long. They start first, so that no worker ends alone, and --quick skips them."""

#: Beginnings of test names, the longest-running first.
SLOW = (
    "tests/route/test_chain.py",
    "tests/cpu/test_native.py",
    "tests/amp/test_simulated.py",
    "tests/install/test_build.py",
    "tests/route/test_on_simulator.py",
    "tests/amp/test_examples.py",
    "tests/ops/test_process.py",
    "tests/ops/test_package.py",
    "tests/cli/",
    "tests/cpu/test_sweep.py",
    "tests/simulator/",
    "tests/device/",
    "tests/amp/",
)


def turn(test: str) -> int:
    return next((index for index, start in enumerate(SLOW) if test.startswith(start)), len(SLOW))


def is_quick(test: str) -> bool:
    return turn(test) == len(SLOW)
