"""Stands in for the toolkit's kernel build: one run of $OPC for each combination of types."""

from __future__ import annotations

import configparser
import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path


def check_self_contained(kernels: Path) -> None:
    """CANN compiles and packs a copy of this folder alone."""
    for path in kernels.rglob("*"):
        if path.is_symlink():
            sys.exit(f"error: {path} is a link")
        text = path.read_text() if path.suffix in (".h", ".cpp") else ""
        for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
            if not (path.parent / name).resolve().is_relative_to(kernels):
                sys.exit(f"{path}: error: {name} not found")


def compile_operator(info: configparser.SectionProxy, kernels: Path, out: Path, soc: str) -> None:
    stem = info["opFile.value"]
    source = kernels / f"{stem}.cpp"
    if not source.is_file():
        sys.exit(f"error: {source} not found")
    (out / soc / stem).mkdir(parents=True)  # As in CANN, a second try in one folder fails.
    binaries: list[dict[str, object]] = []
    for types in zip(*(info[key].split() for key in info if key.endswith(".dtype"))):
        name = f"{info.name}_{hashlib.sha256(repr(types).encode()).hexdigest()[:32]}"
        if os.environ.get("STAND_IN_FAULT") == "kernel_skipped" and not binaries:
            binaries.append({})
            continue
        if (
            subprocess.run([os.environ["OPC"], source, out / soc / stem / name, soc]).returncode
            != 0
        ):
            sys.exit(1)
        print(f"[{soc}] Generating {name} Done", flush=True)
        attributes = [{"name": each, "value": 0} for each in info["attr.list"].split()]
        binaries.append({"binFileName": name, **({"attrs": attributes} if attributes else {})})
    (out / "config" / soc / f"{stem}.json").write_text(json.dumps({"binList": binaries}))


def main(ini: Path, kernels: Path, out: Path, soc: str) -> None:
    if "ASCEND_CUSTOM_OPP_PATH" in os.environ:
        sys.exit("error: an installed package would supply the tiling")
    check_self_contained(kernels.resolve())
    operators = configparser.ConfigParser()
    operators.read(ini)
    (out / "config" / soc).mkdir(parents=True, exist_ok=True)
    for name in operators.sections():
        compile_operator(operators[name], kernels, out, soc)
    listing = json.dumps({name: {} for name in operators.sections()})
    (out / "config" / soc / "binary_info_config.json").write_text(listing)
    (out.parent / f"aic-{soc}-ops-info.json").write_text(listing)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
