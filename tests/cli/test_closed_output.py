"""A command whose reader has left, as in `ms-cast-v3 ... | head`, ends without a traceback."""

import os
import signal
import subprocess
import sys

import pytest

from tests.checkpoint.files import save_model


def run_unread(*words):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        command = [sys.executable, "-m", "ms_cast_v3", *words]
        ended = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True, check=False)
    assert "BrokenPipe" not in ended.stderr
    return ended.returncode


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_finished_conversion_still_succeeds(tmp_path, form):
    assert run_unread("convert", save_model(tmp_path / "model"), tmp_path / "out", *form) == 0
    assert (tmp_path / "out" / "config.json").is_file()


def test_a_command_that_is_cut_short_ends_as_if_by_sigpipe():
    assert run_unread("doctor") == 128 + signal.SIGPIPE
