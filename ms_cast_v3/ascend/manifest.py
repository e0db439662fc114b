"""ms_cast_v3.json, which says what a vendor package was built from, and for what."""

from __future__ import annotations

import hashlib
import json
import platform
import re
import subprocess
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from .. import __version__
from .._core.table import SIGNATURES
from .errors import VendorError
from .sources import fingerprint

FILE_NAME = "ms_cast_v3.json"
API_LIBRARY = "op_api/lib/libcust_opapi.so"
ENV_SCRIPT = "bin/set_env.bash"

# Keys may be added without changing this number: readers ignore those that they do not know.
_FORMAT = 1
#: The installer's options. The library exports "ms_cast_v3_<option>" for each that was given.
#: Before 0.3.0 the manifest did not list them, and only an option brought the entry beside it.
_OPTIONS = {"cann_fmod_names": "aclnnFmodTensor", "cann_cast_names": "aclnnCast"}


def _first_signatures() -> dict[str, list[str]]:
    """What release 0.1.0 took, which did not say so in its manifest."""
    numbers = ("int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32")
    return {
        "CastV3": [f"{src} {dst}" for src in ("bool", *numbers) for dst in ("bool", *numbers)],
        "ModV3": [f"{name} {name} {name}" for name in (*numbers, "float64")],
    }


@dataclass(frozen=True)
class Manifest:
    """The keys of the file, but for `format`."""

    version: str
    sources: str
    soc: str
    machine: str
    glibc: str
    cann: str
    entries: list[str]
    files: dict[str, str]
    #: For each op type, the types of its inputs and outputs in each combination that it takes.
    signatures: dict[str, list[str]] = field(default_factory=_first_signatures)
    options: list[str] = field(default_factory=list)

    @property
    def cann_fmod_names(self) -> bool:
        """Whether the package replaces CANN's own aclnnFmod entries."""
        return "cann_fmod_names" in self.options

    @property
    def cann_cast_names(self) -> bool:
        """Whether the package takes the bfloat16 calls of CANN's aclnnCast and aclnnInplaceCopy."""
        return "cann_cast_names" in self.options

    def lacks(self, op_type: str, types: tuple[str, ...]) -> bool:
        """Whether a package built now would have a kernel for these types, and this one has not."""
        known = self.signatures.get(op_type, ())
        return types in SIGNATURES[op_type] and " ".join(types) not in known

    def missing_files(self, folder: Path) -> list[str]:
        return [name for name in self.files if not (folder / name).is_file()]

    def altered_files(self, folder: Path) -> list[str]:
        """Files that are missing, unreadable, or not as they were built."""
        return [name for name, digest in self.files.items() if _sha256(folder / name) != digest]


def seal(folder: Path, soc: str, *, cann: str = "", sources: str | None = None) -> Manifest:
    """Write the manifest of the package that has just been built in `folder`."""
    names = sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )
    symbols = _exported_symbols(folder / API_LIBRARY)
    manifest = Manifest(
        version=__version__,
        sources=sources or fingerprint(),
        soc=soc,
        machine=platform.machine(),
        glibc=_needed_glibc(folder),
        cann=cann,
        entries=sorted(name for name in symbols if f"{name}GetWorkspaceSize" in symbols),
        files={
            name: _sha256(folder / name) for name in names if name not in (FILE_NAME, ENV_SCRIPT)
        },
        signatures={name: list(map(" ".join, rows)) for name, rows in SIGNATURES.items()},
        options=[option for option in _OPTIONS if f"ms_cast_v3_{option}" in symbols],
    )
    text = json.dumps({"format": _FORMAT, **asdict(manifest)}, indent=1)
    (folder / FILE_NAME).write_text(text + "\n", encoding="utf-8")
    return manifest


def read(folder: Path) -> Manifest:
    """The manifest in `folder`. Raises OSError, or ValueError with the reason."""
    stored = json.loads((folder / FILE_NAME).read_bytes())
    if not isinstance(stored, dict) or "format" not in stored:
        raise ValueError(f"{FILE_NAME} is not a manifest")
    if stored["format"] != _FORMAT:
        raise ValueError(
            f"{FILE_NAME} has format {stored['format']!r}, which needs a later release of "
            f"ms_cast_v3 than {__version__}"
        )
    stored.setdefault("signatures", _first_signatures())
    if isinstance(entries := stored.get("entries"), list):
        stored.setdefault("options", [name for name, entry in _OPTIONS.items() if entry in entries])
    kinds = {"entries": list, "files": dict, "signatures": dict, "options": list}
    names = [each.name for each in fields(Manifest)]
    for name in names:
        if not isinstance(stored.get(name), kinds.get(name, str)):
            raise ValueError(f"{FILE_NAME} has no valid {name!r}")
    return Manifest(**{name: stored[name] for name in names})


def _sha256(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return ""


def _needed_glibc(folder: Path) -> str:
    """The newest symbol version that any of the libraries asks for."""
    versions = [
        (int(major), int(minor))
        for library in folder.rglob("*.so")
        for major, minor in re.findall(rb"GLIBC_(\d+)\.(\d+)", library.read_bytes())
    ]
    return "{}.{}".format(*max(versions)) if versions else ""


def _exported_symbols(library: Path) -> set[str]:
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", str(library)], capture_output=True, text=True
    )
    if listing.returncode != 0:
        raise VendorError(
            f"The symbols of {library} cannot be listed: {listing.stderr.strip()}",
            "check that binutils is installed and matches the compiler",
        )
    return {line.split()[-1] for line in listing.stdout.splitlines()}
