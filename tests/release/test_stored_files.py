"""A vendor package and a MindIR file that release 0.1.0 wrote still open, and mean the same."""

import json
import os
import platform
import shutil
from pathlib import Path

import mindspore as ms
import pytest
from mindspore.train.mind_ir_pb2 import ModelProto

import ms_cast_v3
from ms_cast_v3 import vendor
from ms_cast_v3.vendor import manifest
from tests.release.stored import FIXTURES, assert_includes, stored_json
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
        assert vendor.activate("ascend310p", entry) == folder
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
