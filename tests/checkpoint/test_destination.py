"""The source is never changed, and the destination appears whole or not at all."""

import errno
import fcntl
import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from ms_cast_v3.checkpoint import CheckpointError, convert
from ms_cast_v3.checkpoint._output import renaming as _renaming
from ms_cast_v3.checkpoint._output import staging as _staging
from tests.checkpoint.files import SHARDS, floats, load, save, snapshot


@pytest.fixture
def expected(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected") / "model"
    convert(model, folder)
    return snapshot(folder)


@pytest.fixture(params=["renameat2", "two renames"])
def renaming(request, monkeypatch):
    if request.param == "two renames":
        monkeypatch.setattr(_renaming, "_rename_with_flags", lambda *_: False)


def fill(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "model.safetensors").write_text("old")
    return snapshot(folder)


@pytest.mark.usefixtures("renaming")
def test_only_force_replaces(model, out, expected):
    old = fill(out)
    with pytest.raises(CheckpointError, match=r"already exists.*force=True"):
        convert(model, out)
    assert snapshot(out) == old
    convert(model, out, force=True)
    assert snapshot(out) == expected
    assert set(out.parent.iterdir()) == {model, out}


def test_a_destination_that_appears_meanwhile_is_kept(model, out):
    with pytest.raises(CheckpointError, match="already exists"):
        convert(model, out, progress=lambda *_: fill(out))
    assert snapshot(out) == {"model.safetensors": b"old"}


def test_a_second_run_leaves_a_live_one_alone(model, out, expected):
    convert(model, out, force=True, progress=lambda *_: convert(model, out, "fp32", force=True))
    assert snapshot(out) == expected


def test_missing_parents_appear_only_with_the_result(model, out, expected):
    with pytest.raises(ZeroDivisionError):
        convert(model, out / "a" / "b", progress=lambda *_: 1 / 0)
    assert list(out.parent.iterdir()) == [model]
    convert(model, out / "a" / "b")
    assert snapshot(out / "a" / "b") == expected


@pytest.mark.parametrize(
    ("src", "dst", "cause"),
    [
        ("model", "model", "holds, the source"),
        ("model", "model/../model/", "holds, the source"),
        ("model", "alias", "holds, the source"),
        ("alias", "model", "holds, the source"),
        ("model", ".", "holds, the source"),
        ("model", "model/fp16", "inside the source"),
        ("model", "alias/new/fp16", "inside the source"),
        ("model", "model/config.json", "inside the source"),
        ("links", "model", "holds, the source"),
        ("hop", "links", "holds, the source"),
        ("nested", "model/fp16", "inside the source"),
        (f"model/{SHARDS[0]}", f"alias/{SHARDS[0]}", "holds, the source"),
        (f"model/{SHARDS[0]}", "hard", "holds, the source"),
        (f"model/{SHARDS[0]}", "links/w.safetensors", "holds, the source"),
        (f"model/{SHARDS[0]}", "model", "holds, the source"),
        (f"model/{SHARDS[0]}", "nested", "name the new file"),
        (f"model/{SHARDS[0]}", "w.ckpt", "format is kept"),
        ("nested", "plain", "destination is not"),
        ("model", "plain/out", "Not a directory"),
    ],
)
def test_force_never_harms_the_source(model, tmp_path, monkeypatch, src, dst, cause):
    monkeypatch.chdir(tmp_path)
    for folder in ("links", "nested"):
        os.mkdir(folder)
    os.symlink("model", "alias")
    os.symlink("../model", "nested/part")
    os.symlink(f"../model/{SHARDS[0]}", "links/w.safetensors")
    os.symlink("../model", "links/back")
    os.symlink("links/back", "hop")
    os.link(model / SHARDS[0], "hard")
    (tmp_path / "plain").touch()
    before = snapshot(tmp_path)
    with pytest.raises(CheckpointError, match=cause):
        convert(src, dst, force=True)
    assert snapshot(tmp_path) == before


def test_links_to_the_source_in_a_replaced_folder_are_not_followed(model, out, expected):
    before = snapshot(model)
    out.mkdir()
    os.link(model / SHARDS[0], out / SHARDS[0])
    (out / "config.json").symlink_to(model / "config.json")
    (out / "original").symlink_to(model)
    convert(model, out, force=True)
    assert (snapshot(model), snapshot(out)) == (before, expected)


def test_a_link_at_the_destination_is_replaced_not_written_through(model, tmp_path, out):
    (tmp_path / "blob").write_text("another model")
    out.symlink_to("blob")
    convert(model / SHARDS[0], out, force=True)
    assert load(out)["embed.权重"][0] == "F16"
    assert (tmp_path / "blob").read_text() == "another model"


def test_the_working_folder_is_not_replaced(model, out, monkeypatch):
    fill(out)
    monkeypatch.chdir(out)
    with pytest.raises(CheckpointError, match="working in"):
        convert(model, ".", force=True)


def test_too_little_space_is_seen_before_writing(model, out, monkeypatch):
    nearly_full = shutil.disk_usage(model)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(CheckpointError, match=r"not enough space.*100 are free"):
        convert(model, out)


def test_short_writes_are_completed(model, out, expected, monkeypatch):
    pwrite = os.pwrite
    monkeypatch.setattr(os, "pwrite", lambda file, data, offset: pwrite(file, data[:3], offset))
    convert(model, out)
    assert snapshot(out) == expected


def strike_at(step, strike, patch):
    """Call `strike` just before the step-th system call that changes the disk."""
    steps = itertools.count()

    def guarded(function):
        def call(*arguments, **options):
            if next(steps) == step:
                strike()
            return function(*arguments, **options)

        return call

    for name in ("mkdir", "pwrite", "fsync", "rename", "replace"):
        patch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.usefixtures("renaming")
def test_a_disk_that_fills_at_any_step(model, out, expected):
    def no_space():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    messages = []
    for step in range(30):
        old = fill(out)
        with pytest.MonkeyPatch.context() as patch:
            strike_at(step, no_space, patch)
            try:
                convert(model, out, force=True)
            except CheckpointError as error:
                messages.append(str(error))
        assert snapshot(out) in (old, expected)
        assert set(out.parent.iterdir()) == {model, out}
    assert set(messages) == {f"{out}: cannot write it: No space left on device."}
    assert 15 < len(messages) < 30


# Forks once a step, which spares the imports. Prints the state that each kill leaves.
KILLED_AT_EVERY_STEP = """
import itertools, os, pathlib, signal, sys, pytest
from ms_cast_v3.checkpoint import convert
from tests.checkpoint.files import snapshot
from tests.checkpoint.test_destination import fill, strike_at

model, out, is_replacing = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), sys.argv[3] == "1"
for step in itertools.count():
    if is_replacing:
        fill(out)
    if not os.fork():
        strike_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL), pytest.MonkeyPatch())
        convert(model, out, force=True)
        os._exit(0)
    _, status = os.wait()
    print(sorted(snapshot(out).items()) if out.exists() else None)
    if status != signal.SIGKILL:
        sys.exit(status)
"""


@pytest.mark.parametrize("is_replacing", [False, True])
def test_a_kill_at_any_step(model, out, expected, is_replacing, pytestconfig):
    before = snapshot(model)
    command = [sys.executable, "-c", KILLED_AT_EVERY_STEP, model, out, str(int(is_replacing))]
    states = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).splitlines()
    old = str([("model.safetensors", b"old")] if is_replacing else None)
    assert [state for state, _ in itertools.groupby(states)] == [old, str(sorted(expected.items()))]
    assert len(states) > 15
    assert snapshot(model) == before
    assert set(out.parent.iterdir()) == {model, out}, "the last run removes what the others left"


def test_a_kill_between_two_renames_is_undone_by_the_next_run(model, out, monkeypatch):
    old = fill(out)
    rename = os.rename

    def die_before_publishing(source, target):
        if source.name == "new":
            raise KeyboardInterrupt
        rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(_renaming, "_rename_with_flags", lambda *_: False)
        patch.setattr(_staging, "_discard", lambda folder, lock, *_: os.close(lock))
        patch.setattr(os, "rename", die_before_publishing)
        with pytest.raises(KeyboardInterrupt):
            convert(model, out, force=True)
    assert not out.exists()
    with pytest.raises(CheckpointError, match="already exists"):
        convert(model, out)
    assert snapshot(out) == old


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGHUP, 129)]
)
def test_a_signal_leaves_nothing_behind_however_often_it_comes(model, out, number, status):
    program = (
        "import os, signal, sys; from ms_cast_v3.cli import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); unlink = os.unlink;"
        f"os.fsync = lambda _: signal.raise_signal({int(number)});"
        "os.unlink = lambda *words, **more: (os.fsync(0), unlink(*words, **more)); sys.exit(main())"
    )
    result = subprocess.run([sys.executable, "-c", program, "convert", model, out], check=False)
    assert result.returncode == status
    assert list(out.parent.iterdir()) == [model]


def test_an_interrupted_clean_up_goes_on(model, out, monkeypatch):
    rmtree, interruptions = shutil.rmtree, [KeyboardInterrupt, KeyboardInterrupt]

    def interrupt(*_):
        raise interruptions.pop()

    monkeypatch.setattr(
        shutil, "rmtree", lambda *a, **k: interrupt() if interruptions else rmtree(*a, **k)
    )
    with pytest.raises(KeyboardInterrupt):
        convert(model, out, progress=interrupt)
    assert list(out.parent.iterdir()) == [model]


def test_a_leftover_without_its_lock_is_removed(model, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_staging, "_discard", lambda folder, *_: (folder / "lock").unlink())
        convert(model, out)
    convert(model, out, force=True)
    assert set(out.parent.iterdir()) == {model, out}


@pytest.mark.parametrize("moment", [(fcntl, "flock"), (_renaming, "_rename_with_flags")])
def test_a_parallel_run_fails_nobody(model, out, expected, monkeypatch, moment):
    original = getattr(*moment)

    def after_another_run(*arguments):
        monkeypatch.setattr(*moment, original)
        convert(model, out, "float32", force=True)
        return original(*arguments)

    monkeypatch.setattr(*moment, after_another_run)
    convert(model, out, force=True)
    assert snapshot(out) == expected
    assert set(out.parent.iterdir()) == {model, out}


@pytest.mark.parametrize(
    "names",
    [
        ["thesis.tex"],
        ["config.json"],
        ["another/model.safetensors"],
        ["x.safetensors", "y.safetensors"],
    ],
)
def test_force_does_not_wipe_what_is_no_checkpoint(model, out, names):
    for name in names:
        save(out / name, {})
    before = snapshot(out)
    with pytest.raises(CheckpointError, match="not a checkpoint"):
        convert(model, out, force=True)
    assert snapshot(out) == before


def test_force_replaces_an_earlier_result_of_any_shape(tmp_path, out):
    save(tmp_path / "in" / "rank_0" / "w.safetensors", {"w": floats([1])})
    convert(tmp_path / "in", out)
    (out / "rank_0").chmod(0o555)
    convert(tmp_path / "in", out, "float32", force=True)
    assert load(out / "rank_0" / "w.safetensors")["w"][0] == "F32"
    assert set(tmp_path.iterdir()) == {tmp_path / "in", out}


def test_the_copy_is_no_more_public(model, out):
    (model / "private").mkdir(0o700)
    model.chmod(0o750)
    (model / "config.json").chmod(0o640)
    if os.geteuid() == 0:
        os.chown(model / "config.json", -1, 4321)
    convert(model, out)
    for name in ("", "private", "config.json"):
        old, new = (model / name).stat(), (out / name).stat()
        assert (new.st_mode & ~old.st_mode, new.st_gid) == (0, old.st_gid)


def test_a_file_goes_into_a_folder_that_ends_in_a_slash(model, out):
    assert convert(model / SHARDS[0], f"{out}/").destination == str(out / SHARDS[0])
    assert load(out / SHARDS[0])["embed.权重"][0] == "F16"


@pytest.mark.parametrize("name", [*SHARDS, "config.json", "tokenizer.json"])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_source_that_changes_meanwhile_is_an_error(model, out, name, is_replaced):
    def save_again(*_):
        path = model / name
        before, content = path.stat(), path.read_bytes()
        if is_replaced:
            path.unlink()
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1))

    with pytest.raises(CheckpointError, match=f"{name}: the file changed"):
        convert(model, out, progress=save_again)
    assert list(out.parent.iterdir()) == [model]
