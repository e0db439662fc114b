"""Installing a built package, replacing it and removing it, without a build."""

import io
import itertools
import os
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ms_cast_v3.ascend import archive, locations, manifest, state, store
from simulator.toolkit import create
from tests.support.host import KERNEL, snapshot, tiny_package


def kernel_in(prefix):
    folder = locations.package_in(prefix)
    state.check(folder, "ascend310p", hashes=True)
    return (folder / KERNEL).read_bytes()


def builds_in(prefix):
    return list((prefix / locations.BUILDS).glob("build_*"))


def test_install_and_uninstall_leave_other_vendors_alone(host):
    prefix = host.root / "opp"
    (prefix / "vendors/other").mkdir(parents=True)
    (prefix / "vendors/other/lib.so").write_text("theirs")
    (prefix / "vendors/config.ini").write_text("load_priority=other\n")
    before = snapshot(prefix)

    result = host.install("--from", host.package_file(), "--prefix", prefix)
    assert result.status == 0
    assert "Python finds it by itself" in result.out
    assert kernel_in(prefix) == b"kernel"
    assert (prefix / "vendors/ms_cast_v3/op_impl/link.o").is_symlink()
    assert before.items() < snapshot(prefix).items()

    assert "would remove" in host.install("--uninstall", "--dry-run").out
    assert host.install("--uninstall") == (0, f"Removed {prefix}/vendors/ms_cast_v3\n", "")
    assert snapshot(prefix) == before
    assert locations.remembered_prefix() is None
    assert host.install("--uninstall", "--prefix", prefix).out.startswith("Nothing is installed")


def test_only_the_current_and_the_previous_build_are_kept(host):
    prefix = host.root / "prefix"
    for name in ("a", "b", "c"):
        store.deploy(tiny_package(host.root / name, kernel=name.encode()), prefix)
    assert kernel_in(prefix) == b"c"
    kept = {(locations.package_in(build) / KERNEL).read_bytes() for build in builds_in(prefix)}
    assert kept == {b"b", b"c"}


def test_everyone_can_read_an_install_made_under_a_tight_umask(host):
    mask = os.umask(0o077)
    try:
        host.install("--from", host.package_file(), "--prefix", host.root / "a/b")
    finally:
        assert os.umask(mask) == 0o077
    for path in (host.root / "a", *(host.root / "a").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o755 if path.is_dir() else 0o644)


def test_the_activation_script_is_safe_under_set_u_and_twice(host):
    host.install("--from", host.package_file())
    folder = host.default_package
    program = 'set -eu; . "$0"; . "$0"; echo "$ASCEND_CUSTOM_OPP_PATH $LD_LIBRARY_PATH"'
    command = ["bash", "-c", program, folder / "bin/set_env.bash"]
    assert subprocess.check_output(command, text=True) == f"{folder} {folder}/op_api/lib\n"
    os.environ.update(ASCEND_CUSTOM_OPP_PATH="/a", LD_LIBRARY_PATH="/b")
    assert subprocess.check_output(command, text=True) == f"{folder}:/a {folder}/op_api/lib:/b\n"


def test_a_package_that_the_environment_prefers_is_pointed_out(host):
    os.environ["ASCEND_CUSTOM_OPP_PATH"] = str(tiny_package(host.root / "preferred"))
    result = host.install("--from", host.package_file())
    assert f"Python finds {host.root}/preferred instead" in result.out


def test_a_plain_folder_is_replaced_only_if_it_is_a_package(host):
    file, prefix = host.package_file(), host.root / "prefix"
    folder = locations.package_in(prefix)
    folder.mkdir(parents=True)
    (folder / "notes.txt").write_text("mine")
    for words in (["--from", file], ["--uninstall"]):
        result = host.install(*words, "--prefix", prefix)
        assert (result.status, "is not a vendor package" in result.err) == (1, True)
    assert (folder / "notes.txt").read_text() == "mine"

    tiny_package(folder, kernel=b"plain")
    assert host.install("--from", file, "--prefix", prefix).status == 0
    assert kernel_in(prefix) == b"kernel"


def deploy_killed_after(operations, package, prefix):
    """The exit code of a child that dies just before its nth file operation."""
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    done = itertools.count(1)

    def count(event, _):
        if event.startswith(("open", "os.", "shutil.")) and next(done) == operations:
            os.kill(os.getpid(), signal.SIGKILL)

    status = 1
    try:
        sys.addaudithook(count)
        store.deploy(package, prefix)
        status = 0
    finally:
        os._exit(status)


def test_a_kill_at_any_moment_leaves_the_old_package_or_the_new(host):
    prefix = host.root / "prefix"
    old, new = (tiny_package(host.root / name, kernel=name.encode()) for name in ("old", "new"))
    seen = []
    for operations in range(1, 1000):
        store.deploy(old, prefix)
        assert len(builds_in(prefix)) <= 2  # It clears up after the killed one.
        status = deploy_killed_after(operations, new, prefix)
        seen.append(kernel_in(prefix))
        if status == 0:
            break
        assert status == -signal.SIGKILL
    assert status == 0
    assert seen.count(b"old") > 10
    assert seen.count(b"new") > 1


def test_a_full_disk_leaves_the_old_package_and_no_litter(host, monkeypatch):
    host.install("--from", host.package_file("old"))
    before = snapshot(host.home)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = host.install("--from", host.package_file("new", kernel=b"new"))
    assert (result.status, "No space left" in result.err) == (1, True)
    assert snapshot(host.home) == before


def test_concurrent_installs_and_uninstalls(host):
    prefix = host.root / "prefix"
    packages = [tiny_package(host.root / str(n), kernel=b"%d" % n) for n in range(4)]

    def churn(package):
        for _ in range(10):
            store.remove(prefix)
            store.deploy(package, prefix)

    mask = os.umask(0o022)  # Threads share it, which installers do not.
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, packages))
    os.umask(mask)
    assert kernel_in(prefix) in (b"0", b"1", b"2", b"3")
    assert len(builds_in(prefix)) <= 2


@pytest.mark.parametrize("name", ["my ops", "a:b", "a;b", "a$b", "it's", "a\nb", "a,b", "a*"])
def test_a_prefix_that_cann_cannot_take_is_refused(host, name):
    (host.root / "link").symlink_to(host.root / name)
    file = host.package_file()
    for prefix in (host.root / name, host.root / "link"):
        result = host.install("--from", file, "--prefix", prefix)
        assert result.status == 1
        assert "CANN cannot take the prefix" in result.err
        assert "unquoted" in result.err
    assert not (host.root / name).exists()


def test_a_prefix_that_cann_takes_for_its_own_is_refused(host):
    (host.root / "link").symlink_to(host.root / "my-built-ins")
    file = host.package_file()
    for prefix in (host.root / "built-in/ops", host.root / "link"):
        assert "path that holds 'built-in'" in host.install("--from", file, "--prefix", prefix).err


def test_force_does_not_install_what_cann_would_pass_over(host):
    create(host.home / "Ascend", "template", libraries=False)
    package = tiny_package(host.root / "package")
    (package / "version.info").write_text("custom_opp_compiler_version=9.1.0\n")
    archive.pack(package, host.root / "file")
    result = host.install("--from", host.root / "file", "--force")
    assert (result.status, "this CANN loads only >=6.3, <=8.2" in result.err) == (1, True)


def test_relative_linked_and_chinese_prefixes(host, monkeypatch):
    monkeypatch.chdir(host.root)
    (host.root / "算子").mkdir()
    (host.root / "link").symlink_to("算子")
    assert host.install("--from", host.package_file().name, "--prefix", "link/").status == 0
    shutil.move(host.root / "算子", host.root / "moved")
    assert kernel_in(host.root / "moved") == b"kernel"


def test_a_prefix_under_a_file_is_refused(host):
    file = host.package_file()
    assert f"{file} is not a folder" in host.install("--from", file, "--prefix", file / "x").err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"soc": "ascend910b"}, "another chip: ascend910b"),
        ({"machine": "riscv64"}, "built for riscv64 hosts"),
        ({"glibc": "2.999"}, "needs glibc 2.999"),
        ({"format": 2}, "needs a later release"),
        ({"files": {KERNEL: "0" * 64}}, f"{KERNEL} is missing or altered"),
    ],
)
def test_a_package_that_does_not_fit_is_refused(host, options, words):
    result = host.install("--from", host.package_file(**options), "--soc", "310P3")
    assert (result.status, words in result.err) == (1, True), result.err
    assert snapshot(host.home) == snapshot(host.tmp) == {}


def test_another_cann_release_needs_force(host):
    cann = host.home / "Ascend/cann"
    for name in ("include", "lib64", "runtime"):
        (cann / name).mkdir(parents=True)
    (cann / "runtime/version.info").write_text("Version=9.0.0\nversion_dir=cann\n")
    file = host.package_file()
    assert "built with CANN 8.2.RC1, and this host has 9.0.0" in host.install("--from", file).err
    assert host.install("--from", file, "--force", "--dry-run").status == 0
    assert not host.default_package.exists()
    assert host.install("--from", file, "--force").status == 0


def test_a_library_that_does_not_load_is_refused(host):
    package = tiny_package(host.root / "package")
    source = "void absent(); void aclnnCastV3() { absent(); }"
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", package / manifest.API_LIBRARY]
    subprocess.run(command, input=source, text=True, check=True)
    manifest.seal(package, "ascend310p")
    archive.pack(package, host.root / "file")
    assert "undefined symbol: absent" in host.install("--from", host.root / "file").err


def test_files_that_are_not_whole_packages(host):
    whole = host.package_file().read_bytes()
    file = host.root / "file"
    for content in (b"", b"#!/bin/sh\n", whole[: len(whole) // 2], whole[:99] + b"x" + whole[100:]):
        file.write_bytes(content)
        result = host.install("--from", file)
        assert (result.status, "is not a whole ms_cast_v3 package" in result.err) == (1, True)
    for path in (host.root / "absent", host.root):
        assert "is not a whole ms_cast_v3 package" in host.install("--from", path).err


@pytest.mark.parametrize(
    ("name", "link"),
    [("other/file", ""), ("ms_cast_v3/../../file", ""), ("ms_cast_v3/link", "../../file")],
)
def test_members_outside_the_package_are_refused(host, name, link):
    member = tarfile.TarInfo(name)
    if link:
        member.type, member.linkname = tarfile.SYMTYPE, link
    with tarfile.open(host.root / "file", "w") as tar:
        tar.addfile(member, io.BytesIO())
    assert repr(link or name) in host.install("--from", host.root / "file").err
    assert snapshot(host.tmp) == {}
