"""However a network is written or changed, it gives what it would in plain float32."""

import pytest

from tests.amp.programs import assert_alike, results


@pytest.mark.parametrize("compute", ["float32", "float16"])
@pytest.mark.parametrize("seed", range(12))
def test_eagerly(seed, compute):
    got = results(seed, "pynative", compute, mixed=True)
    assert_alike(got, results(seed, "pynative", mixed=False))


@pytest.mark.parametrize("seed", range(6))
def test_in_a_graph(seed):
    got = results(seed, "graph", "float16" if seed % 3 else "float32", mixed=True)
    assert_alike(got, results(seed, "graph", mixed=False))
