"""The thread pool and the settings. Each script runs in a process of its own."""

import os
import platform
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3._core.paths import CPU_LIBRARY
from ms_cast_v3._core.table import TYPES
from tests.cpu.toolchains import ROOT

PRELUDE = """
import os, threading
from pathlib import Path
import numpy as np
from ms_cast_v3._core import cpu

def workers():
    tasks = Path("/proc/self/task").iterdir()
    return [int(task.name) for task in tasks if (task / "comm").read_text() == "ms_cast_v3\\n"]

def cast(count=1 << 21):
    x = np.arange(count, dtype=np.int32)
    assert (cpu.cast(x, "int32", "float32").view(np.float32) == x).all()
"""

needs_two_cpus = pytest.mark.skipif(cpu.threads() < 2, reason="needs two CPUs, and quota for them")


def run(script, launcher=(), prelude=PRELUDE, **settings):
    environment = {key: value for key, value in os.environ.items() if "MS_CAST_V3" not in key}
    environment.update({f"MS_CAST_V3_{key}": value for key, value in settings.items()})
    result = subprocess.run(
        [*launcher, sys.executable, "-c", prelude + textwrap.dedent(script)],
        env={**environment, "OPENBLAS_NUM_THREADS": "1"},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return (result.stdout + result.stderr).strip()


def test_workers_start_only_when_needed_and_are_reused():
    script = """
        cast(1000); print(len(workers()))
        cast(); first = workers(); print(len(first))
        cast(); print(workers() == first)
    """
    assert run(script, NUM_THREADS="4").split() == ["0", "3", "True"]


def test_one_thread_means_no_workers():
    assert run("cast(); print(cpu.threads(), workers())", NUM_THREADS="1") == "1 []"


@needs_two_cpus
def test_the_default_follows_affinity_as_it_changes():
    script = """
        import time
        def move_to(cpus):
            os.sched_setaffinity(0, cpus)
            time.sleep(0.001)  # Past the time for which a caller remembers the old ones.
        first, second, *_ = os.sched_getaffinity(0)
        for cpus in ({first}, {first, second}):
            move_to(cpus)
            cast()
            print(cpu.threads(), len(workers()))
        move_to({second})
        cpu.set_threads(2)
        cast()
        print([os.sched_getaffinity(worker) for worker in workers()] == [{second}])
    """
    assert run(script, NUM_THREADS="").splitlines() == ["1 0", "2 1", "True"]


@needs_two_cpus
def test_workers_do_not_inherit_a_pinned_callers_cpu():
    script = """
        first, second, *_ = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {first, second})
        caller = threading.Thread(target=lambda: (os.sched_setaffinity(0, {first}), cast()))
        caller.start(); caller.join()
        print([second in os.sched_getaffinity(worker) for worker in workers()])
    """
    assert run(script) == "[True]"


def test_a_child_forked_in_mid_call_gets_its_own_workers():
    script = """
        import signal, warnings
        warnings.simplefilter("ignore")
        stop, x = threading.Event(), np.zeros(1 << 22, np.int32)
        def keep_busy():
            while not stop.is_set():
                cpu.cast(x, "int32", "float32", out=x)
        cast()
        busy = threading.Thread(target=keep_busy)
        busy.start()
        for _ in range(8):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                cast()
                os._exit(len(workers()))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stop.set(); busy.join()
    """
    assert run(script, NUM_THREADS="3").split() == ["2"] * 8


@pytest.mark.usefixtures("three_threads")
def test_callers_on_several_threads_get_their_own_results():
    def correct(start):
        x = np.arange(start, start + 400_000, dtype=np.int32)
        return (cpu.cast(x, "int32", "float32").view(np.float32) == x).all()

    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(correct, range(100)))


def test_the_best_variant_is_the_default_and_another_can_be_forced():
    assert run("print(cpu.variant())") == cpu.variants()[0]
    assert run("cast(); print(cpu.variant())", CPU_VARIANT="portable") == "portable"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 Python")
@pytest.mark.needs("qemu-x86_64")
def test_a_processor_without_avx2_falls_back():
    # Without NumPy, whose OpenBLAS may have been told to use instructions that this one lacks.
    script = f"""
    from ctypes import *

    class Array(Structure):
        _fields_ = [("data", c_void_p), ("rank", c_int), ("shape", c_void_p), ("steps", c_void_p)]

    library, shape = CDLL({str(CPU_LIBRARY)!r}), c_int64(1000)
    x, divisors = (c_int32 * 1000)(*range(1000)), (c_int32 * 1000)(*[7] * 1000)
    floats, rests = (c_float * 1000)(), (c_int32 * 1000)()
    into = lambda y: byref(Array(addressof(y), 1, addressof(shape)))
    int32, float32 = {TYPES["int32"].cann}, {TYPES["float32"].cann}
    library.ms_cast_v3_cast_array(None, x, into(floats), int32, float32, -1, 0)
    library.ms_cast_v3_fmod_array(None, x, None, divisors, into(rests), int32)
    library.ms_cast_v3_variants.restype = c_char_p
    print(floats[:] == x[:], rests[:] == [each % 7 for each in x], library.ms_cast_v3_variants())
    """
    printed = run(script, ["qemu-x86_64", "-cpu", "Nehalem"], prelude="")
    assert printed.endswith("True True b'portable'")


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("NUM_THREADS", "2.5", "whole number from 1 to 256"),
        ("NUM_THREADS", "-1", "whole number from 1 to 256"),
        ("NUM_THREADS", "4294967297", "whole number from 1 to 256"),
        ("CPU_VARIANT", "avx512", "portable"),
    ],
)
def test_a_bad_setting_is_named(name, value, advice):
    complaint = run("cast()", **{name: value}).splitlines()[-1]
    assert complaint.startswith(f"ValueError: MS_CAST_V3_{name}='{value}'")
    assert advice in complaint
