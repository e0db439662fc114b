"""What releases pickled opens, and new pickles name only public paths."""

import pickle
import pickletools

import mindspore as ms
import pytest

import ms_cast_v3
from ms_cast_v3 import amp, checkpoint
from tests.release.stored import FIXTURES


@pytest.mark.parametrize(
    "path",
    [
        *("_cast.CastV3", "_cast.cast_v3", "_fmod.fmod", "_fmod.fmod_"),
        *("_scalar.scalar_cast", "_options.supported_pairs"),
    ],
)
def test_a_name_that_release_0_1_pickled(path):
    module, name = path.split(".")
    assert pickle.loads(f"cms_cast_v3.{module}\n{name}\n.".encode()) is getattr(ms_cast_v3, name)


@pytest.fixture
def stored():
    return pickle.loads((FIXTURES / "objects_0_2.pickle").read_bytes())


def test_the_objects_that_release_0_2_pickled(stored):
    *operators, matmul = stored["functions"]
    assert [getattr(ms_cast_v3, each.__name__) for each in operators] == operators
    assert matmul is amp.matmul
    assert stored["primitive"](ms.Tensor([1.25, 300], ms.float32)).tolist() == [2, 127]
    assert stored["report"].overflowed == 1
    assert "first.weight" in stored["report"].to_text()
    assert "overflows" in str(stored["range"])
    assert "Every product" in str(stored["explanation"])


def test_a_new_pickle_names_no_private_module(stored):
    public = [getattr(each, name) for each in (amp, checkpoint) for name in each.__all__]
    public += [getattr(ms_cast_v3, name) for name in ms_cast_v3.__all__]
    written = pickle.dumps([stored, *filter(callable, public)], protocol=2)
    named = [text for code, text, _ in pickletools.genops(written) if code.name == "GLOBAL"]
    ours = {text.split()[0] for text in named if text.startswith("ms_cast_v3")}
    assert ours == {"ms_cast_v3", "ms_cast_v3.amp", "ms_cast_v3.checkpoint"}
