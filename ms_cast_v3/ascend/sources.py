"""The device sources: which files they are, their fingerprint, and their copy for a build."""

from __future__ import annotations

import hashlib
from pathlib import Path

from .._core.paths import source_root

_FOLDERS = ("op_host", "op_kernel", "op_proto")
_SUFFIXES = (".cmake", ".cpp", ".h", ".inc")


def _read() -> dict[str, bytes]:
    """Relative path to content, as it would be with Unix line ends and no byte-order mark."""
    root = source_root()
    paths = sorted(path for folder in _FOLDERS for path in (root / folder).rglob("*"))
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        .removeprefix(b"\xef\xbb\xbf")
        .replace(b"\r\n", b"\n")
        for path in paths
        if path.suffix in _SUFFIXES and not path.name.startswith(".")
    }


def _digest(files: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(b"%s\0%d\0%s" % (name.encode(), len(content), content))
    return digest.hexdigest()[:16]


def fingerprint() -> str:
    """A short hash of everything that goes into the vendor package."""
    return _digest(_read())


def stage(project: Path) -> str:
    """Copy the sources into a CANN operator project, and return the copy's fingerprint."""
    files = _read()
    for name, content in files.items():
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    # CANN compiles op_host/*.cpp only. Including the file keeps its own includes valid.
    for path in (project / "op_proto").glob("*.cpp"):
        with (project / "op_host" / path.name).open("x", encoding="utf-8") as stub:
            stub.write(f'#include "../op_proto/{path.name}"\n')
    return _digest(files)
