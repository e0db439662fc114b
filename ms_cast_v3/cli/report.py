"""`ms-cast-v3 report`: one file with all that a bug report needs, and nothing personal."""

from __future__ import annotations

import argparse
import json
import os
import platform
import pwd
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._core.paths import PACKAGE_DIR
from ..ascend import activation, build, steps
from ._common import report_head

_MARK = "ms_cast_v3 bug report"
_DRIVER = Path("/usr/local/Ascend/driver/version.info")
_VARIABLES = re.compile(r"ASCEND_(HOME|OPP|CUSTOM_OPP)_PATH|MS_CAST_V3_\w+")
_MOST_SECONDS = 3600
_LAST_LINES = 40
_COMMAND = """
import sys
sys.path.append(sys.argv[1])
from ms_cast_v3.cli import main
sys.exit(main(sys.argv[2:]))
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", type=Path, default="ms_cast_v3-report.json", help="default: %(default)s")
    add("--build-log", type=Path, metavar="FILE", help="default: that of the last failed install")
    add(
        "--verify",
        type=shlex.split,
        default=[],
        metavar="OPTIONS",
        help="options for verify, as in --verify='--src bf16 --seed 3'",
    )


def run(arguments: argparse.Namespace) -> int:
    activation.withdraw()
    try:
        _check_destination(arguments.file)
        content = {**report_head(), "system": _system()}
        log = arguments.build_log or build.last_failed_log()
        content["build_errors"] = steps.errors_in(log) if log else None
        for words in (["doctor"], ["verify", *arguments.verify]):
            print(f"Running {shlex.join(words)}", flush=True)
            content[words[0]] = _result_of(words)
        text = json.dumps({"kind": _MARK, **_anonymous(content, _personal_names())}, indent=1)
        arguments.file.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"Wrote {arguments.file}, without user names, the host's name or home folders.")
    return 0


def _check_destination(file: Path) -> None:
    """Before the long part. Only an earlier report is replaced."""
    if not os.access(file.parent, os.W_OK):
        raise OSError(f"cannot write to the folder {file.parent}")
    if file.is_file():
        with file.open("rb") as earlier:
            if _MARK.encode() in earlier.read(64):
                return
    if file.exists():
        raise OSError(f"{file} exists, and is not an earlier report; name another file")


def _system() -> dict[str, Any]:
    driver = None
    with suppress(OSError):
        driver = re.findall(r"(?m)^Version=(.*)", _DRIVER.read_text(errors="replace"))
    variables = {name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)}
    return {"platform": platform.platform(), "driver": driver, "variables": variables}


def _result_of(words: list[str]) -> Any:
    """In a process of its own, so that a crash too gets into the report."""
    command = [sys.executable, "-c", _COMMAND, str(PACKAGE_DIR.parent), *words, "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            done = subprocess.run(command, cwd=scratch, capture_output=True, timeout=_MOST_SECONDS)
            with suppress(ValueError):
                start, end = (
                    done.stdout.index(b"{"),
                    done.stdout.rindex(b"}"),
                )  # CANN may add lines.
                return json.loads(done.stdout[start : end + 1])
            problem, output = f"it ended with status {done.returncode}", done.stderr
        except subprocess.TimeoutExpired as error:
            problem, output = f"no end in {_MOST_SECONDS} seconds", error.stderr or b""
    lines = output.decode(errors="replace").splitlines()
    return {"ok": False, "error": problem, "output": lines[-_LAST_LINES:]}


def _personal_names() -> list[tuple[re.Pattern[str], str]]:
    """Patterns, most specific first, and what takes their place."""
    homes = {os.path.expanduser("~")}
    users = {os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER")}
    with suppress(KeyError):  # A container's user may have no entry.
        entry = pwd.getpwuid(os.getuid())
        homes.add(entry.pw_dir)
        users.add(entry.pw_name)
    homes |= set(map(os.path.realpath, homes))
    host = platform.node()

    def any_of(names: set[str]) -> str:
        longest_first = sorted(names - {"", "/"}, key=len, reverse=True)
        return "|".join(map(re.escape, longest_first)) or "(?!)"

    def words(names: set[str]) -> re.Pattern[str]:
        return re.compile(rf"(?<![^\W_])(?:{any_of(names)})(?![^\W_])")

    return [
        (re.compile(rf"(?:{any_of(homes)})(?![\w.-])|/(?:home|Users)/[^/\s:'\"]+"), "~"),
        (words({host, host.partition(".")[0]}), "HOST"),
        (words(users), "USER"),
    ]


def _anonymous(value: Any, names: list[tuple[re.Pattern[str], str]]) -> Any:
    if isinstance(value, dict):
        return {key: _anonymous(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [_anonymous(each, names) for each in value]
    if isinstance(value, str):
        for pattern, replacement in names:
            value = pattern.sub(replacement, value)
    return value
