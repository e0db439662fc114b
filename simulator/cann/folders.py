"""Folders in the simulator's cache that are assembled from built libraries."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from ..build import CACHE


def cached_folder(name: str, made_from: Iterable[Path], fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` writes once for each state of the files that it is made from."""
    digest = hashlib.sha256()
    for path in made_from:
        # What is in the cache has its fingerprint in its path.
        digest.update(bytes(path) if CACHE in path.parents else path.read_bytes())
    folder = CACHE / f"{name}-{digest.hexdigest()[:16]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            partial = Path(scratch) / name
            partial.mkdir()
            fill(partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process has finished first
                    raise
    return folder


def place(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
