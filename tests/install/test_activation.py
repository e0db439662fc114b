"""How Python finds the installed package, and what it says about one that will not do."""

import json
import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from ms_cast_v3 import ascend
from ms_cast_v3.ascend import activation, chips, sources
from tests.support.host import KERNEL, REPOSITORY, tiny_package

VARIABLE = "ASCEND_CUSTOM_OPP_PATH"


def error_of(soc="ascend310p", entry=None):
    with pytest.raises(ascend.VendorError) as caught:
        ascend.activate(soc, entry)
    return caught.value


def test_import_alone_puts_the_package_first_and_keeps_other_vendors(host):
    host.install("--from", host.package_file())
    program = (
        f"import ms_cast_v3, os, sys; print(os.environ[{VARIABLE!r}], 'mindspore' in sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        env={**os.environ, VARIABLE: "/opt/vendors/other"},
        cwd=REPOSITORY,
        text=True,
    )
    assert output == f"{host.default_package.resolve()}:/opt/vendors/other False\n"


def test_without_a_package_the_environment_is_left_alone(host):
    error = error_of("Ascend310P3")
    assert "missing" in error.problem
    assert error.fix == "ms-cast-v3 install --soc ascend310p"
    assert VARIABLE not in os.environ
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_search_order(host):
    def found():
        activation.withdraw()
        folder = ascend.activate("ascend310p")
        activation.withdraw()
        return folder

    os.environ["ASCEND_OPP_PATH"] = str(host.root / "opp")
    assert tiny_package(host.root / "opp/vendors/ms_cast_v3") == found()
    host.install("--from", host.package_file())
    assert found() == host.default_package
    host.install("--from", host.root / "package.tar.gz", "--prefix", host.root / "elsewhere")
    assert found() == host.root / "elsewhere/vendors/ms_cast_v3"
    os.environ[VARIABLE] = f"/nowhere::{tiny_package(host.root / 'named')}/"
    assert found() == host.root / "named"


def test_a_process_keeps_its_build_and_its_children_get_the_new_one(host):
    host.install("--from", host.package_file("old", kernel=b"old"))
    assert ascend.activate("ascend310p") == host.default_package
    exposed = os.environ[VARIABLE]
    file = host.package_file("new", kernel=b"new")
    command = [sys.executable, "-m", "ms_cast_v3", "install", "--from", file]
    subprocess.run(command, cwd=REPOSITORY, check=True)

    assert ascend.activate("ascend310p") == host.default_package
    assert os.environ[VARIABLE] == exposed
    assert Path(exposed, KERNEL).read_bytes() == b"old"
    activation.withdraw()
    os.environ[VARIABLE] = exposed
    ascend.expose()
    assert Path(os.environ[VARIABLE], KERNEL).read_bytes() == b"new"


def test_another_chip_names_a_command_that_keeps_the_options(host):
    prefix = host.root / "prefix"
    file = host.package_file(soc="ascend910b", options=["cann_fmod_names", "cann_cast_names"])
    host.install("--from", file, "--prefix", prefix)
    error = error_of("ascend310p")
    assert "another chip: ascend910b, and this one is ascend310p" in error.problem
    names = "--cann-fmod-names --cann-cast-names"
    assert error.fix == f"ms-cast-v3 install --soc ascend310p --prefix {prefix} {names}"


def test_an_old_package_serves_the_entries_it_has_and_is_stale_for_the_rest(host):
    tiny_package(host.default_package, entries=["aclnnOld"], version="0.0.1", sources="0" * 16)
    with pytest.warns(RuntimeWarning, match="(?s)other sources.*0.0.1.*ms-cast-v3 install"):
        assert ascend.activate("ascend310p", "aclnnOld") == host.default_package
    error = error_of(entry="aclnnNew")
    assert "is stale: it is from release 0.0.1 and lacks aclnnNew" in error.problem
    assert error.fix == "ms-cast-v3 install --soc ascend310p"


@pytest.mark.filterwarnings("ignore:.*other sources")
def test_the_first_manifest_format_stays_readable_with_keys_added(host):
    host.default_package.mkdir(parents=True)
    stored = {
        "format": 1,
        "version": "0.1.0",
        "sources": "0123456789abcdef",
        "soc": "ascend310p",
        "machine": platform.machine(),
        "glibc": "2.17",
        "cann": "8.2.RC1",
        "entries": ["aclnnCastV3"],
        "files": {},
        "added_later": True,
    }
    (host.default_package / "ms_cast_v3.json").write_text(json.dumps(stored), encoding="utf-8-sig")
    assert ascend.activate("ascend310p", "aclnnCastV3") == host.default_package


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"machine": "riscv64"}, "built for riscv64 hosts"),
        ({"format": 2}, "needs a later release"),
        ({"files": None}, "no valid 'files'"),
        ({"files": {"gone.o": ""}}, "damaged: gone.o"),
    ],
)
def test_unusable_manifests(host, fields, words):
    tiny_package(host.default_package, **fields)
    error = error_of()
    assert words in error.problem
    assert error.fix == "ms-cast-v3 install --soc ascend310p"


@pytest.mark.parametrize(
    ("built", "required", "loads"),
    [
        ("7.7.0.1.238", '">=6.3, <=7.7"', True),
        ("8.3.0.1.200", '">=6.3, <=7.7"', False),
        ("7.8.T5.0.B028", '">=6.3, <=7.7, 7.8"', True),
        ("6.2", '">=6.3, <=7.7, 7.8"', False),
        ("8.10.0", '">=6.3, <=8.2"', True),
        ("9.1.0", "", True),
        ("", '">=6.3, <=7.7"', True),
    ],
)
def test_the_compiler_versions_that_cann_loads(host, built, required, loads):
    (host.root / "cann/runtime").mkdir(parents=True)
    (host.root / "cann/runtime/version.info").write_text(f"required_opp_abi_version={required}\n")
    os.environ["ASCEND_HOME_PATH"] = str(host.root / "cann")
    package = tiny_package(host.default_package)
    (package / "version.info").write_text(f"custom_opp_compiler_version={built}\n")
    if loads:
        assert ascend.activate("ascend310p") == package
    else:
        assert f"compiler {built}, and this CANN loads only >=6.3" in error_of().problem


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\x00\x01", b'{"format": 1'])
def test_garbled_manifests(host, content):
    (tiny_package(host.default_package) / "ms_cast_v3.json").write_bytes(content)
    assert "damaged" in error_of().problem


def test_a_link_to_a_deleted_build_is_damaged(host):
    host.default_package.parent.mkdir(parents=True)
    host.default_package.symlink_to("../ms_cast_v3.builds/build_1/vendors/ms_cast_v3")
    error = error_of()
    assert "damaged" in error.problem
    assert error.fix == "ms-cast-v3 install --soc ascend310p"


@pytest.mark.parametrize(
    ("soc", "names"),
    [
        ("ascend310p", ["ascend310p", "Ascend310P3", "310P1", "Ascend310P3Vir04", "310Pvir01"]),
        (
            "ascend910b",
            ["ascend910b", "Ascend910B1", "910B2C", "Ascend910B4-1", "910B3vir05_1c_16g"],
        ),
        (None, ["", "ascend310", "Ascend310B1", "Ascend910", "Ascend910_9391", "310p;910b"]),
    ],
)
def test_chip_names(soc, names):
    for name in names:
        if soc:
            assert chips.soc_of(name) == soc
        else:
            with pytest.raises(ascend.VendorError, match="ascend310p, ascend910b"):
                chips.soc_of(name)


def test_the_fingerprint_follows_the_sources_but_not_how_they_were_saved(tmp_path, monkeypatch):
    original = sources.stage(tmp_path)
    assert original == sources.fingerprint()
    (tmp_path / "op_host/inference.cpp").unlink()
    monkeypatch.setattr(sources, "source_root", lambda: tmp_path)
    header = tmp_path / "op_kernel/op_types.h"
    header.write_bytes(b"\xef\xbb\xbf" + header.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "op_kernel/._op_types.h").write_text("left by macOS")
    (tmp_path / "op_kernel/op_types.h~").write_text("left by an editor")
    assert sources.fingerprint() == original
    header.write_bytes(header.read_bytes() + b"// changed")
    assert sources.fingerprint() != original
