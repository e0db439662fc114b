"""A machine of its own for each test of the installer and the commands, and a tiny package."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from ms_cast_v3._core.entries import ENTRIES
from ms_cast_v3.ascend import activation, archive, chips, manifest, toolkit
from ms_cast_v3.cli import main

REPOSITORY = Path(__file__).resolve().parents[2]
SCRIPT = REPOSITORY / "scripts" / "install_custom_op.sh"
KERNEL = "op_impl/ai_core/tbe/kernel/CastV3_0.o"


class Result(NamedTuple):
    status: int
    out: str
    err: str


@dataclasses.dataclass
class Host:
    """An empty home and temporary folder, with no CANN and no chip until a test adds them."""

    root: Path
    capture: object = None

    @property
    def home(self):
        return self.root / "home"

    @property
    def tmp(self):
        return self.root / "tmp"

    @property
    def default_package(self):
        return self.home / ".local/share/ms_cast_v3/vendors/ms_cast_v3"

    def run(self, *words):
        """`ms-cast-v3`, in this process."""
        self.capture.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *self.capture.readouterr())

    def install(self, *words):
        return self.run("install", *words)

    def package_file(self, name="package", **options):
        """A tiny package, as --package would write it."""
        file = self.root / f"{name}.tar.gz"
        archive.pack(tiny_package(self.root / name, **options), file)
        return file


@contextmanager
def isolated(root, capture=None):
    host = Host(root, capture)
    for folder in (host.home, host.tmp):
        folder.mkdir()
    activation.withdraw()
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ASCEND", "XDG_", "LD_LIBRARY_PATH"))
    }
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    settings = {"HOME": str(host.home), "TMPDIR": str(host.tmp), "PATH": path}
    with (
        mock.patch.dict(os.environ, {**kept, **settings}, clear=True),
        mock.patch.object(tempfile, "tempdir", None),
        mock.patch.object(toolkit, "_USUAL_ROOTS", ("~/Ascend",)),
        mock.patch.object(chips, "_DRIVER_FOLDERS", ()),
    ):
        try:
            yield host
        finally:
            activation.withdraw()


@pytest.fixture
def host(tmp_path, capfd):
    with isolated(tmp_path, capfd) as machine:
        yield machine


def tiny_package(folder, soc="ascend310p", entries=ENTRIES, kernel=b"kernel", **fields):
    """A sealed package with empty entries. `fields` overwrite keys of its manifest."""
    for name, content in ((manifest.API_LIBRARY, _library(tuple(entries))), (KERNEL, kernel)):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(content)
    (folder / "op_impl/link.o").symlink_to(os.path.relpath(KERNEL, "op_impl"))
    manifest.seal(folder, soc, cann="8.2.RC1")
    stored = json.loads((folder / manifest.FILE_NAME).read_text())
    (folder / manifest.FILE_NAME).write_text(json.dumps({**stored, **fields}))
    return folder


def snapshot(folder):
    """Every file's content and every link's target, to show that nothing changed."""
    return {
        path: os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@cache
def _library(entries):
    source = "".join(f"void {name}(){{}} void {name}GetWorkspaceSize(){{}}\n" for name in entries)
    with tempfile.TemporaryDirectory() as folder:
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", "lib.so"]
        subprocess.run(command, input=source, text=True, cwd=folder, check=True)
        return Path(folder, "lib.so").read_bytes()
