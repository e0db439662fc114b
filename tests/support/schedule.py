"""Which tests take long. They start first, so that no worker ends alone, and --quick skips them."""

import re

#: Beginnings of test names, the longest-running first.
SLOW = (
    "tests/models/",
    "tests/route/test_chain.py",
    "tests/route/test_bfloat16.py",
    "tests/cpu/test_native.py",
    "tests/amp/test_simulated.py",
    "tests/install/test_build.py",
    "tests/amp/test_gradients.py",
    "tests/ops/test_package.py",
    "tests/device/test_cast_values.py",
    "tests/docs/test_following.py",
    "tests/ops/test_process.py",
    "tests/route/test_on_simulator.py",
    "tests/cli/test_on_simulator.py",
    "tests/simulator/test_cost.py",
    "tests/device/test_scaled_cast.py",
    "tests/route/test_cann_cast_names.py",
    "tests/device/test_cast_memory.py",
    "tests/simulator/test_device_language.py",
    "tests/cli/test_report.py",
    "tests/route/test_graph_cache.py",
    "tests/route/test_protected.py",
    "tests/route/test_enabling.py",
    "tests/route/test_composed.py",
    "tests/checkpoint/test_hubs.py",
    "tests/cpu/test_sweep.py",
    "tests/amp/test_examples.py",
    "tests/amp/test_generate.py",
    "tests/simulator/test_planted_faults.py",
)
#: --quick also skips the tests that compile a graph, and the fuzzing of files and installs.
_SLOW_NAMES = re.compile(r"::.*(graph|jit|fuzz|a_kill_at_any_moment)")

#: Other compilers, several workers and other people's models. Only --extended takes these.
EXTENDED = (
    "tests/models/",
    "tests/release/test_oldest_mindspore.py",
    "tests/cpu/test_native.py::test_this_architecture[asan",
    "tests/cpu/test_native.py::test_vector_objects",
    "tests/cpu/test_native.py::test_no_data_race",
    "tests/cpu/test_native.py::test_the_other_architecture",
    "tests/cpu/test_native.py::test_built_with_clang",
    "tests/simulator/test_cost.py::test_cast_runs_at_the_modelled_memory_limit[with_scalar",
    "tests/install/test_build.py::test_build_through_asc",
    "tests/amp/test_examples.py::test_two_workers",
    "tests/route/test_protected.py::test_long_attention",
    "tests/route/test_bfloat16.py::test_no_leak",
    "tests/route/test_bfloat16.py::test_unchanged_programs",
    "tests/route/test_bfloat16.py::test_verify",
    "tests/route/test_enabling.py::test_a_mindspore_that_has_not_been_run",
)


def is_chosen(test: str, *, quick: bool, extended: bool) -> bool:
    return test.startswith(EXTENDED) == extended and (not quick or is_quick(test))


def turn(test: str) -> int:
    return next((index for index, start in enumerate(SLOW) if test.startswith(start)), len(SLOW))


def is_quick(test: str) -> bool:
    return turn(test) == len(SLOW) and not _SLOW_NAMES.search(test)
