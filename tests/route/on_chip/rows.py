"""Each row of the bfloat16 table, and its core. tests/route/test_bfloat16.py runs these."""

import ctypes
import gc
import re
from concurrent.futures import ThreadPoolExecutor

import mindspore as ms
import ml_dtypes
import numpy as np
import psutil
import pytest

from ms_cast_v3 import enable_bfloat16
from ms_cast_v3._bfloat16 import aclnn, checks
from ms_cast_v3._bfloat16.row import Derived, Patterns, Rule, Scalar
from ms_cast_v3._bfloat16.samples import Sample, Trial, tensors_in
from ms_cast_v3._bfloat16.table import ROWS
from ms_cast_v3.ascend import activation
from simulator.build import REPOSITORY
from simulator.counting import count, only_counting
from tests.route.on_chip import acl

BY_NAME = {str(row): row for row in ROWS}
VIEWS = (Rule.VIEW, Rule.VIEW_AS_INT32, Rule.VIEW_AS_FLOAT32)


def rows(*rules):
    return pytest.mark.parametrize("row", [row for row in ROWS if row.rule in rules], ids=str)


@pytest.fixture(scope="module", autouse=True)
def library():
    enable_bfloat16()
    ms.runtime.launch_blocking()
    (ms.Tensor([1.0]) * 2).asnumpy()
    return aclnn.Library(activation.exposed_library())


@rows(*Rule)
def test_a_row_gives_what_its_formula_does(row, library):
    faults = []
    launched = count(lambda: faults.append(checks.first_fault(row, library))).names
    assert faults == [None]
    if row.rule.is_generated:
        assert {row.name, f"{row.name} on the AI CPU"} & set(launched)


def test_the_table_has_every_row_that_is_written_in_cpp():
    sources = "".join(each.read_text() for each in (REPOSITORY / "op_host").rglob("*.cpp"))
    found = re.findall(r"^(?:MS_CAST_V3_)?(\w+)_ROW\((\w+)", sources, re.MULTILINE)
    names = {name if kind == "SINGLE" else f"aclnn{name}" for kind, name in found}
    assert names == {str(row) for row in ROWS if not row.rule.is_generated}


@rows(*VIEWS)
def test_a_view_row_is_tried_on_all_65536_patterns(row):
    sample = Sample(row, Trial())
    given = [sample.stored(x) for x in tensors_in(row.arguments) if isinstance(x, Patterns)]
    assert max(np.unique(each.view(np.uint16)).size for each in given) == 2**16


def _is_alike_in_float32(row):
    """Whether the sample has the same numbers in both types."""
    differ = [
        (isinstance(each, Derived) and each.dtype is None)
        or (isinstance(each, Scalar) and each.role == "Element")
        for each in row.arguments
    ]
    return row.rule == Rule.WIDEN and row.host and not row.call and not any(differ)


@pytest.mark.parametrize("row", list(filter(_is_alike_in_float32, ROWS)), ids=str)
def test_a_widened_row_is_cann_s_float32_result_rounded_once(row, library):
    def results(dtype):
        with library.stream() as stream, aclnn.Call(library, Sample(row, Trial(0, dtype))) as call:
            return call.run(stream)

    compared = Sample(row, Trial()).expected
    for narrow, wide, expected in zip(results("bfloat16"), results("float32"), compared):
        assert expected is None or narrow.tobytes() == wide.astype(narrow.dtype).tobytes()


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("aclnnMul", lambda y: y.astype(np.float16)),
        ("aclnnMul", lambda y: (y.view(np.uint16) + 2).view(y.dtype)),
        ("aclnnCat", lambda y: np.where(np.isnan(y.view(np.float16)), y.dtype.type(0), y)),
        ("aclnnMatmul", lambda y: np.clip(y.astype(np.float32), -65504, 65504)),
    ],
)
def test_the_check_notices_a_wrong_chip(name, spoil, library, monkeypatch):
    run = aclnn.Call.run
    monkeypatch.setattr(aclnn.Call, "run", lambda *call: list(map(spoil, run(*call))))
    with np.errstate(all="ignore"):
        assert "of result 1 is" in checks.first_fault(BY_NAME[name], library)


def test_an_operator_without_a_row_is_named_with_the_fix():
    x = ms.Tensor([0.5], ms.bfloat16)
    with pytest.raises(RuntimeError, match=r"(?s)aclnnErfinv.*no bfloat16 form.*x\.float\(\)"):
        ms.mint.erfinv(x).asnumpy()


def test_a_blocked_format_is_refused():
    x, y = acl.blank((16, 16), "bfloat16", layout=acl.FRACTAL_NZ), acl.blank((16, 16), "bfloat16")
    with pytest.raises(acl.AclnnError, match="blocked format 29"):
        acl.call("aclnnNeg", x, y)


@pytest.mark.parametrize("key", [7, b"torch_npu"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_framework_s_cache_never_replays_a_part_of_a_call(key, dtype):
    """As torch_npu and MindSpore call: the same key each time, with new tensors."""
    for factor in (2.0**40, 2.0**-40, 3):
        x, y = acl.tensor([[factor, factor], [0, factor]], dtype), acl.blank((2, 2), dtype)
        executor = acl.FrameworkExecutor(key, "aclnnMm", x, x, y, ctypes.c_int8(1))
        executor.run()
        assert not executor.cached
        assert y.tolist() == [[factor**2, 2 * factor**2], [0, factor**2]]


def test_nothing_leaks_over_100000_calls_on_four_threads_when_extended(library):
    def call_often(times, name):
        sample = Sample(BY_NAME[name], Trial())
        with library.stream() as stream, aclnn.Call(library, sample) as call:
            call.run(stream)
            for _ in range(times):
                call.launch(stream)

    def resident_after(times):
        names = ("aclnnMul", "aclnnMm", "aclnnCat", "aclnnInplaceAdd")
        with only_counting(), ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(call_often, [times // len(names)] * len(names), names))
        gc.collect()
        return psutil.Process().memory_info().rss

    call_often(1, "aclnnMm")  # The first product checks the card, so it must really compute.
    before = resident_after(4000)
    assert resident_after(100_000) - before < 32 * 100_000  # Less than any object of a call.


def test_threads_get_their_own_results(library):
    names = ["aclnnMul", "aclnnMm", "aclnnSoftmax", "aclnnAddmm"] * 3
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(lambda name: checks.first_fault(BY_NAME[name], library), names))


def test_a_sum_of_two_types_is_float32_s():
    x = np.float32([1 + 2**-20, 1e30])
    y = ms.Tensor(x) + ms.Tensor(x, ms.bfloat16)
    assert y.tolist() == (x + x.astype(ml_dtypes.bfloat16).astype(np.float32)).tolist()
