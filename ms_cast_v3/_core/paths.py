"""Where the package's compiled library and its device sources lie."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parents[1]

# Exported MindIR files hold this path, so the name must never change.
CPU_LIBRARY = PACKAGE_DIR / "libms_cast_v3_cpu.so"


def source_root() -> Path:
    """The folder that holds op_proto/, op_host/ and op_kernel/: a wheel's copy, or the checkout."""
    bundled = PACKAGE_DIR / "_sources"
    return bundled if bundled.is_dir() else PACKAGE_DIR.parent
