"""The vendor packages, MindIR files and checkpoints that releases wrote still mean the same."""

import json
import os
import platform
import shutil
from pathlib import Path

import mindspore as ms
import numpy as np
import pytest
from mindspore.train.mind_ir_pb2 import ModelProto

import ms_cast_v3
from ms_cast_v3 import amp, ascend
from ms_cast_v3.ascend import manifest
from tests.release.stored import FIXTURES, assert_includes, published_and_network, stored_json
from tests.support.host import tiny_package
from tests.support.mindir import RELEASED, assert_released_results

#: The package's folder as fixtures/casts.mindir names it.
EXPORTED_FROM = b"/opt/release/ms_cast_v3"


@pytest.mark.filterwarnings("ignore:.*built from other sources")
def test_a_package_with_a_manifest_of_format_1_serves_its_entries(host, monkeypatch):
    folder, stored = host.default_package, stored_json("manifest.json")
    for name in stored["files"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"kernel")
    shutil.copy(FIXTURES / "manifest.json", folder / "ms_cast_v3.json")
    monkeypatch.setattr(platform, "machine", lambda: stored["machine"])

    built = manifest.read(folder)
    assert_includes({"format": 1, **vars(built)}, stored)
    assert built.altered_files(folder) == ["op_api/lib/libcust_opapi.so"]
    for entry in stored["entries"]:
        assert ascend.activate("ascend310p", entry) == folder
    assert os.environ["ASCEND_CUSTOM_OPP_PATH"] == str(folder.resolve())


def test_a_new_manifest_is_still_of_format_1(tmp_path):
    written = json.loads((tiny_package(tmp_path) / "ms_cast_v3.json").read_text())
    keys = {key: type(value) for key, value in stored_json("manifest.json").items()}
    assert_includes(written, {**keys, "format": 1})


def relocated(source, destination):
    """A copy of the MindIR file that names the library where it is now."""
    model = ModelProto.FromString(source.read_bytes())
    for attribute in (each for primitive in model.primitives for each in primitive.attribute):
        if EXPORTED_FROM in attribute.s:
            here = bytes(Path(ms_cast_v3.__file__).parent)
            attribute.s = attribute.s.replace(EXPORTED_FROM, here)
    destination.write_bytes(model.SerializeToString())
    return str(destination)


def test_a_mindir_file_loads_and_gives_the_right_values(tmp_path):
    assert_released_results(ms.load(relocated(RELEASED, tmp_path / "casts.mindir")))


@pytest.mark.parametrize("as_state", [False, True])
def test_a_frozen_network_s_checkpoint_loads(as_state, tmp_path):
    network = published_and_network(tmp_path / "other", factor=3)
    amp.load_frozen(network, tmp_path / "other")
    stored = ms.load_checkpoint(str(FIXTURES / "frozen_0_2.ckpt"))
    network.load_state_dict(stored) if as_state else ms.load_param_into_net(network, stored)

    numbers = np.arange(-8, 8).reshape(4, 4)
    scales = np.kron([[0.5, 2], [4, 0.25]], np.ones((2, 2)))
    weights = numbers * 2**20, numbers / 4, numbers * scales
    assert [each.weight.tolist() for each in network] == [each.tolist() for each in weights]
    expected = weights[0].T @ weights[1].T @ weights[2].T
    assert network(ms.ops.eye(4)).tolist() == expected.tolist()
