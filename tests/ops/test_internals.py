"""The fence around MindSpore: its private names, and the layers that must not import it."""

import pkgutil
import subprocess
import sys

import mindspore as ms
import pytest

from ms_cast_v3 import _core
from ms_cast_v3._core.formats import overflow_thresholds
from ms_cast_v3._core.paths import PACKAGE_DIR
from ms_cast_v3._core.table import ROUND_MODES, RoundMode
from ms_cast_v3._mindspore import internals
from tests.support.tensors import tensor_of, values

pytestmark = pytest.mark.cpu_only


@pytest.mark.usefixtures("after_2_7")
@pytest.mark.parametrize("path", internals.INTERNALS)
def test_mindspore_still_has(path):
    reason = internals.support().missing.get(path)
    assert reason is None, f"MindSpore {ms.__version__} has no {path}, which is needed {reason}"


def test_the_context_is_read_and_written():
    assert internals.device_target() == ms.get_context("device_target")
    before = internals.launches_block()
    for blocking in (not before, before):
        internals.set_launches_block(blocking)
        assert ms.get_context("pynative_synchronize") is internals.launches_block() is blocking


@pytest.mark.usefixtures("after_2_7")
def test_a_backward_pass_is_seen_as_it_is_recorded():
    def forward(x):
        y, z = x * 2, x * 2
        assert internals.records_gradients()
        before = internals.version(z)
        z.copy_(y)
        internals.synchronize()
        assert internals.version(z) > before
        return y

    assert not internals.records_gradients()
    assert values(ms.grad(forward)(tensor_of([1], "float32"))) == [2]


def test_a_cell_s_contents_are_listed_under_every_name():
    cell = ms.nn.Cell()
    cell.first = cell.second = ms.nn.ReLU()
    cell.weight = cell.tied = ms.Parameter(tensor_of([1], "float32"))
    assert list(internals.cell_children(cell)) == ["first", "second"]
    assert list(internals.cell_parameters(cell)) == ["weight", "tied"]


def test_a_missing_name_is_reported_and_raises_only_when_used(monkeypatch):
    monkeypatch.setattr(internals, "INTERNALS", {})
    monkeypatch.setattr(ms, "__version__", "9.0.0")
    absent = internals._name("mindspore.ops:_Gone", "to test")
    read = internals._field(ms.nn.Cell, "_gone", "to test")

    class Derived(absent):
        pass

    missing = {"mindspore.ops:_Gone": "to test", "Cell()._gone": "to test"}
    assert internals.support() == ("9.0.0", False, missing)
    assert not internals.present(len, absent)
    for use in (absent, lambda: Derived.apply(1), lambda: read(ms.nn.Cell())):
        with pytest.raises(RuntimeError, match=r"9\.0\.0 has no .*one, .* to test; .*pip install"):
            use()


def test_the_core_imports_no_mindspore():
    names = [each.name for each in pkgutil.iter_modules(_core.__path__, "ms_cast_v3._core.")]
    script = f"import sys, {', '.join(names)}; sys.exit('mindspore' in sys.modules)"
    assert "ms_cast_v3._core.cpu" in names
    subprocess.run([sys.executable, "-c", script], cwd=PACKAGE_DIR.parent, check=True)


def test_every_round_mode_needs_overflow_thresholds_of_its_own(monkeypatch):
    assert all(overflow_thresholds("float16", mode)[1] > 65504 for mode in ROUND_MODES)
    monkeypatch.setitem(ROUND_MODES, "away", RoundMode("away", 7, "CAST_AWAY", "away", ("float",)))
    with pytest.raises(KeyError, match="away"):
        overflow_thresholds("float16", "away")
