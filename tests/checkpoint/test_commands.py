"""`ms-cast-v3 inspect` and `ms-cast-v3 convert`."""

import io
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

from ms_cast_v3._core import cpu
from ms_cast_v3.checkpoint import inspect
from ms_cast_v3.cli import main
from ms_cast_v3.cli._progress import ProgressLine
from tests.checkpoint.files import bits_in, entry, floats, framed, load, save, save_quantized

HOSTILE = "-a\x1b]0;title\x07\x9b2J\u202e\r\nb"


@pytest.fixture
def run(capsys):
    def run(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return run


@pytest.fixture
def lossy(tmp_path):
    tensors = {
        "exact": floats([1, np.nan]),
        "rounded": floats([3 * 2.0**-25] * 3),
        "flushed": floats([[2.0**-40, 1]]),
        "it's [big]": floats([2**17]),
        "ids": ("I64", np.arange(2)),
    }
    return save(tmp_path / "lossy.safetensors", tensors)


def test_inspect_as_text(run, lossy):
    status, printed, errors = run("inspect", lossy)
    assert (status, errors) == (0, "")
    assert printed.splitlines() == [
        "Weights only, not activations: float16 would change 5 of 8 values, 1 of them to zero; "
        "1 in 1 tensor would overflow: use --keep or --saturate.",
        "",
        str(lossy),
        "",
        "type      cast to  tensors  values  size",
        "bfloat16  float16        4       8  16 B",
        "int64     (stays)        1       2  16 B",
        "",
        "tensor      type      shape   overflow  to zero  rounded     largest",
        "it's [big]  bfloat16  [1]            1        0        0  1.3107e+05",
        "flushed     bfloat16  [1, 2]         0        1        0           1",
        "rounded     bfloat16  [3]            0        0        3  8.9407e-08",
        "",
        "Note: NaN already in the source: exact.",
    ]
    assert "\nids  " in run("inspect", lossy, "--all")[1]
    assert "float32 holds all 8 values exactly.\n" in run("inspect", lossy, "--to", "fp32")[1]


def test_inspect_as_json(run, lossy):
    report = json.loads(run("inspect", lossy, "--json")[1])
    counts = {"overflowed": 1, "flushed": 1, "rounded": 3, "nan": 1, "infinite": 0}
    assert (report["version"], report["to"], report["destination"]) == (1, "float16", None)
    assert report["totals"] == {"values": 8, "changed": 5, **counts}
    assert len(report["tensors"]) == 5
    assert report["tensors"][1] == {
        "name": "flushed",
        "file": "lossy.safetensors",
        "dtype": "bfloat16",
        "shape": [1, 2],
        "nbytes": 4,
        "new_dtype": "float16",
        **dict.fromkeys(counts, 0),
        "flushed": 1,
        "largest": 1.0,
    }


def test_float64_counts_are_json_too(run, tmp_path):
    source = save(tmp_path / "in", {"w": floats([1e300, 0.1], "float64")})
    assert json.loads(run("inspect", source, "--json")[1])["tensors"][0]["largest"] == 1e300


def test_a_long_report_is_cut(run, tmp_path):
    source = save(tmp_path / "in", {f"w{n}": floats([1] + [1e-30] * (n + 1)) for n in range(12)})
    lines = run("inspect", source)[1].splitlines()
    assert [line.split()[0] for line in lines[8:18]] == [f"w{n}" for n in range(11, 1, -1)]
    assert lines[18] == "and 2 more with losses; --all lists them"


def test_slight_losses_are_not_listed(run, tmp_path):
    source = save(tmp_path / "in", {"w": floats([1] * 999 + [1e-30])})
    last = run("inspect", source)[1].splitlines()[-1]
    assert last == "The losses in 1 tensor are slight; --all lists them."


def test_the_advice_after_an_overflow_works_as_printed(run, lossy, out):
    status, printed, errors = run("convert", lossy, out, "--to", "float16")
    assert (status, printed) == (1, "")
    (advice,) = (line for line in errors.splitlines() if "--keep" in line)
    status, printed, errors = run("convert", lossy, out, *shlex.split(advice.split(": ")[1]))
    assert status == 0
    assert load(out)["it's [big]"][0] == "F32"
    assert errors.startswith("converting 100%")
    assert "stored as float32; float16 changed 4 of 8 values, 1 of them to zero; none" in printed


def test_convert_passes_its_options_on(run, lossy, out):
    status, printed, _ = run("convert", lossy, out, "--json")
    assert (status, json.loads(printed)["destination"]) == (1, None)
    out.touch()
    options = ("--saturate", "--round-mode", "CAST_CEIL", "--json")
    assert run("convert", lossy, out, *options)[2].endswith("replace it with --force.\n")
    assert json.loads(run("convert", lossy, out, *options, "--force")[1])["destination"] == str(out)
    assert bits_in(out, "flushed", "float16").tolist() == [[1, 0x3C00]]
    assert bits_in(out, "it's [big]", "float16").tolist() == [0x7BFF]


def test_the_flags_that_keep_or_narrow(run, tmp_path, out):
    tensors = {"l.weight": ("F8_E4M3", np.ones((1, 1), np.uint8)), "l.weight_scale": floats(2)}
    tensors |= {"a": floats([1, 2]), "wide": floats([0.1], "float32")}
    source = save_quantized(tmp_path, tensors, {"quant_method": "fp8"})
    for flags, codes in {
        (): ["F16", "F16", "F32"],
        ("--copy", "a"): ["BF16", "F16", "F32"],
        ("--narrow-all",): ["F16", "F16", "F16"],
        ("--keep-quantized",): ["F16", "F8_E4M3", "BF16", "F32"],
    }.items():
        report = json.loads(run("convert", source, out, "--force", "--json", *flags)[1])
        assert [code for _, (code, *_) in sorted(load(out / "model.safetensors").items())] == codes
    assert {"name": "wide", "file": "model.safetensors", "reason": "wide"} in report["kept"]
    assert json.loads(run("inspect", source, "--json")[1]) == inspect(source).to_dict()


@pytest.mark.parametrize(
    ("redirection", "status"), [(">/dev/full", 1), ("2>/dev/full", 0), ("2>&-", 0)]
)
def test_a_full_or_closed_stream_does_not_stop_a_conversion(model, out, redirection, status):
    command = shlex.join([sys.executable, "-m", "ms_cast_v3", "convert", str(model), str(out)])
    result = subprocess.run(f"{command} {redirection}", shell=True, capture_output=True, text=True)
    assert (result.returncode, out.exists()) == (status, True)
    assert "Traceback" not in result.stderr
    assert ("cannot print the report" in result.stderr) == bool(status)


def test_a_wrong_option_lists_the_right_ones(run, lossy, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("inspect", lossy, "--to", "int8")
    assert "use one of float16" in capsys.readouterr().err


def test_a_missing_kernel_library_is_explained(run, lossy, out, monkeypatch):
    monkeypatch.setattr(cpu, "CPU_LIBRARY", out)
    monkeypatch.setattr(cpu, "library", cpu.library.__wrapped__)
    status, _, errors = run("inspect", lossy)
    assert status == 1
    assert errors.startswith("error: cannot load the CPU kernels")


def test_names_cannot_drive_the_terminal(run, tmp_path, out):
    source = save(tmp_path / HOSTILE / f"{HOSTILE}.safetensors", {HOSTILE: floats([1e9, np.nan])})
    (source.parent / f"{HOSTILE}.onnx").touch()
    (source.parent / "config.json").write_text(json.dumps({HOSTILE: {"dtype": "bfloat16"}}))
    broken = tmp_path / "broken"
    broken.write_bytes(framed({HOSTILE: entry("BF16", [1], 2, 4)}, bytes(4)))
    for words in (
        ("inspect", source.parent),
        ("inspect", source.parent, "--json"),
        ("inspect", broken),
        ("convert", source.parent, out),
        ("convert", source.parent, out, "--saturate"),
    ):
        shown = "".join(run(*words)[1:])
        assert "]0;title" in shown
        assert shown.replace("\n", "").isprintable()
        assert "\nb'" not in shown


def test_a_terminal_gets_one_line_that_is_redrawn_and_cleared():
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    line = ProgressLine("reading", terminal, is_wanted_in_logs=False)
    line(500_000, 2_000_000)
    line.clear()
    assert terminal.getvalue().startswith("\rreading  25%  500.0 kB of 2.0 MB")
    assert terminal.getvalue().endswith("\x1b[K\r\x1b[K")


def test_mindspore_is_not_imported_and_an_ascii_terminal_will_do(model, out):
    program = f"""
import contextlib, sys
from ms_cast_v3.cli import main
for words in (["--help"], ["inspect", "--help"], ["convert", "--help"]):
    with contextlib.suppress(SystemExit):
        main(words)
assert main(["convert", {str(model)!r}, {str(out)!r}, "--all"]) == 0
assert "mindspore" not in sys.modules
"""
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert b"--keep PATTERN" in printed
    assert rb"embed.\u6743\u91cd" in printed
