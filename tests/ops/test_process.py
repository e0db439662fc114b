"""The operators in a whole process: threads, fork, many shapes, export, and a first import."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mindspore as ms
import mindspore.multiprocessing
import numpy as np
import psutil
import pytest

from ms_cast_v3 import cast_v3, fmod, fmod_, scaled_cast
from ms_cast_v3._core.paths import PACKAGE_DIR
from ms_cast_v3._mindspore.tensors import to_bits, to_tensor
from tests.support import inputs, reference
from tests.support.modes import FunctionCell, pullback, run
from tests.support.tensors import assert_tensor, tensor_of, values

pytestmark = pytest.mark.cpu_only

THREADED_SIZE = 1 << 20
PLAIN_FORK = multiprocessing.get_context("fork").Process


def _python(script, folder):
    """Runs a script from a file, as the graph compiler needs, with `folder` as its directory."""
    path = Path("script.py").resolve()
    path.write_text(textwrap.dedent(script))
    return subprocess.run(
        [sys.executable, path],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(PACKAGE_DIR.parent)},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def _cast_many_lengths(seed, longest):
    """Queues every cast before reading any, so that differently shaped calls are in flight."""
    dst = ("float16", "int32")[seed % 2]
    x = inputs.draws("float32", seed, longest)
    expected = reference.cast(x, "float32", dst, "ceil")
    lengths = [longest, *np.random.default_rng(seed).integers(0, 3000, 100), longest]
    results = [cast_v3(to_tensor(x[:length], "float32"), dst, "ceil") for length in lengths]
    for length, result in zip(lengths, results):
        assert_tensor(result, expected[:length], dst)


def test_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(_cast_many_lengths, range(4), [THREADED_SIZE] * 4))


def _succeeds_in_a_child(work, process=PLAIN_FORK):
    child = process(target=work)
    child.start()
    child.join(60)
    status = child.exitcode
    child.kill()
    return status == 0


def _eager_work():
    _cast_many_lengths(1, THREADED_SIZE)
    assert values(fmod(tensor_of(7.5, "float32"), tensor_of(2, "float64"))) == 1.5
    assert values(fmod_(tensor_of([7, -9], "int8"), 4)) == [3, -1]
    assert values(scaled_cast(tensor_of([3], "int8"), tensor_of(0.5, "float64"), "bf16")) == [1.5]


def _narrow(x):
    return cast_v3(x, "bfloat16")


def _gradient_work():
    _eager_work()
    x, dout = tensor_of([1], "float32"), tensor_of([3], "bfloat16")
    assert values(pullback(_narrow)(x, dout)[0]) == [3]
    assert values(run("jit", _narrow, x)) == [1]


# After a plain fork MindSpore's own operators hang, so gradients and graphs need its Process.
@pytest.mark.parametrize(
    ("process", "work"),
    [
        (PLAIN_FORK, _eager_work),
        (mindspore.multiprocessing.Process, _gradient_work),
    ],
    ids=["plain", "mindspore"],
)
def test_after_fork(process, work):
    work()
    assert _succeeds_in_a_child(work, process)
    work()


@pytest.mark.parametrize("process", [PLAIN_FORK, mindspore.multiprocessing.Process])
@pytest.mark.usefixtures("after_2_7")
def test_views_in_a_child(process):
    numbers = np.arange(10, 22).reshape(3, 4)
    x = tensor_of(numbers, "float32") * 1
    first_row, transposed = x[0], x.T

    def work():
        assert values(cast_v3(transposed, "int32")) == numbers.T.tolist()
        fmod_(first_row, 7)
        fmod_(x.T, 6)
        assert values(x) == [[3, 4, 5, 0], *(numbers[1:] % 6).tolist()]

    assert _succeeds_in_a_child(work, process)


def test_a_child_reads_what_its_parent_left_queued():
    ones = tensor_of(np.ones((700, 700)), "float32")
    unread = ms.ops.matmul(ones, ones)

    def work():
        assert (cast_v3(unread, "int16").asnumpy() == 700).all()

    assert _succeeds_in_a_child(work)


def test_dataset_workers_started_with_work_queued(tmp_path):
    script = """
        import signal

        import mindspore as ms
        import numpy as np

        import ms_cast_v3

        def wrapped_row(array):  # The workers are the first to touch the operators.
            row = ms_cast_v3.fmod_(ms.Tensor(array)[0], 7)
            return ms_cast_v3.cast_v3(row, "int32").asnumpy()

        signal.alarm(60)
        data = np.arange(10, 18, dtype=np.float32).reshape(2, 2, 2)
        rows = ms.dataset.NumpySlicesDataset({"a": data}, shuffle=False)
        rows = rows.map(wrapped_row, "a", num_parallel_workers=2, python_multiprocessing=True)
        ones = ms.Tensor(np.ones((1000, 1000), np.float32))
        unread = ms.ops.matmul(ones, ones)
        print([row.tolist() for (row,) in rows.create_tuple_iterator(None, 1, output_numpy=True)])
    """
    result = _python(script, tmp_path)
    assert result.stdout.strip() == "[[3, 4], [0, 1]]", result.stderr


def test_a_fork_while_another_thread_casts():
    x, stop = tensor_of(np.ones(THREADED_SIZE), "float32"), threading.Event()

    def cast():
        assert cast_v3(x, "int8").asnumpy().all()

    def keep_casting():
        while not stop.is_set():
            cast()

    with ThreadPoolExecutor(1) as pool:
        casting = pool.submit(keep_casting)
        try:
            assert all(_succeeds_in_a_child(cast) for _ in range(4))
        finally:
            stop.set()
        casting.result()


def test_new_shapes_leave_no_compiled_graphs_behind():
    def resident_after(lengths):
        for length in lengths:
            fmod(cast_v3(ms.Tensor(np.zeros(length, np.int8)), "int16"), 3).asnumpy()
        return psutil.Process().memory_info().rss

    before = resident_after(range(1, 200))
    # MindSpore would keep 30 KB for each operator and shape: 60 MB in all.
    assert resident_after(range(200, 1200)) - before < 15 << 20


def test_an_exported_model_runs_in_a_process_that_never_imports_the_package(tmp_path):
    def forward(x):
        return cast_v3(fmod(cast_v3(x, np.int32, "ceil"), 7), "bf16", saturate=True)

    x = tensor_of([8.5, -20.5], "float32")
    ms.export(FunctionCell(forward), x, file_name=str(tmp_path / "model"), file_format="MINDIR")
    script = """
        import mindspore as ms

        ms.set_context(mode=ms.GRAPH_MODE)
        y = ms.nn.GraphCell(ms.load("model.mindir"))(ms.Tensor([10.5, -8.5], ms.float32))
        print(y.dtype, y.float().asnumpy().tolist())
    """
    result = _python(script, tmp_path)
    assert result.stdout.strip() == "BFloat16 [4.0, -1.0]", result.stderr


def test_a_first_use_is_silent_and_leaves_nothing_behind(tmp_path):
    script = """
        import sys
        import ms_cast_v3

        assert ms_cast_v3.scalar_cast(2.5, "int32", "round") == 3
        assert len(ms_cast_v3.supported_pairs()) == 72
        assert "mindspore" not in sys.modules

        import mindspore as ms

        def forward(x):  # The first touch of these lazy names is the graph compiler's.
            return ms_cast_v3.fmod(ms_cast_v3.cast_v3(x, ms.int32), 4)

        # MindSpore's tracer fails under `python -m`, so it is tried here.
        for function in (ms.jit(forward), ms.jit(forward, capture_mode="trace"), forward):
            assert [function(ms.Tensor([x])).tolist() for x in (6.5, 7.5)] == [[2], [3]]
    """
    folder = tmp_path / "empty"
    folder.mkdir()
    result = _python(script, folder)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(folder.iterdir())


def test_a_traced_graph_refuses_a_change_in_place(tmp_path):
    script = """
        import os
        import mindspore as ms
        from ms_cast_v3 import fmod_

        def update(x):
            return fmod_(x, 4)

        try:
            ms.jit(update, capture_mode="trace")(ms.Tensor([6.5]))
        except ValueError as error:
            print(error, flush=True)
        os._exit(0)  # After any exception, MindSpore's tracer hangs or aborts as Python exits.
    """
    assert "drops a change in place" in _python(script, tmp_path).stdout


@pytest.mark.large
@pytest.mark.parametrize("mode", ["pynative", "graph"])
def test_more_than_two_to_the_31_elements(mode):
    def cast(x):
        return cast_v3(x, "uint8")

    def remainder(x):
        return fmod(x, 2)

    rows = 2**31 // 3 + 1
    x = to_tensor(np.tile(np.uint8([1, 2, 3]), rows), "int8", copy=False)
    for function, row in ((cast, [1, 2, 3]), (remainder, [1, 0, 1])):
        result = to_bits(run(mode, function, x))
        assert result.shape == (3 * rows,)
        block = np.tile(np.uint8(row), 1 << 20)
        for start in range(0, result.size, block.size):
            part = result[start : start + block.size]
            assert np.array_equal(part, block[: part.size]), start
        del result, part


def test_vmap():
    def cast(x):
        return cast_v3(x, "int8", "round")

    assert values(ms.vmap(cast)(tensor_of([[0.5, 1.5], [2.5, 3.5]], "float32"))) == [[1, 2], [3, 4]]
