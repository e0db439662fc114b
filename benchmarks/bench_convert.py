"""Time `ms-cast-v3 convert` beside cp and a plain PyTorch script, and measure its peak memory.

Needs torch, and 9 GB free in the working folder and in /dev/shm.
"""

from __future__ import annotations

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bench_tools import as_bits, machine
from doc_tables import markdown_table, write_section

from ms_cast_v3.checkpoint import read_tensors

Command = Sequence["str | Path"]
Shapes = Mapping[str, tuple[int, ...]]

OURS = (sys.executable, "-m", "ms_cast_v3")
CONVERT, COPY, SCRIPT = "`ms-cast-v3 convert`", "`cp`", "PyTorch script"

PYTORCH_SCRIPT = """
import sys, torch
from safetensors.torch import load_file, save_file
tensors = load_file(sys.argv[1])
save_file({name: t.to(torch.float16) for name, t in tensors.items()}, sys.argv[2], {"format": "pt"})
"""

# A child starts with its parent's peak memory, so a bare interpreter starts each command. The clock
# stops when the output is on the disk, whether or not the command flushed it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=silence)
_, status, usage = os.wait4(child, 0)
if os.path.exists(sys.argv[1]):
    os.fsync(os.open(sys.argv[1], os.O_RDONLY))
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float


def measure(command: Command, output: Path) -> Run:
    output.unlink(missing_ok=True)
    words = [sys.executable, "-S", "-c", LAUNCHER, output, *command]
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr}")
    return Run(*map(float, result.stdout.split()))


def llama_shapes(layers: int) -> Shapes:
    """With 24 layers, a Llama of 1.35 billion weights."""
    hidden, inner, vocabulary = 2048, 5504, 32000
    layer = {
        **{f"{name}_proj": (hidden, hidden) for name in "qkvo"},
        **{f"{name}_proj": (inner, hidden) for name in ("gate", "up")},
        "down_proj": (hidden, inner),
        **{f"{name}_norm": (hidden,) for name in ("input", "post_attention")},
    }
    return {
        **dict.fromkeys(("embed_tokens", "lm_head"), (vocabulary, hidden)),
        **{f"layers.{n}.{name}": shape for n in range(layers) for name, shape in layer.items()},
    }


def write_model(path: Path, shapes: Shapes) -> None:
    """bfloat16 weights, normal with deviation 0.02, of which float16 changes 1 in 5,000."""
    header, size = {}, 0
    for name, shape in shapes.items():
        start, size = size, size + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": (start, size)}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    block = as_bits(np.random.default_rng(0).normal(0, 0.02, 5_000_011), "bfloat16").tobytes()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for written in range(0, size, len(block)):
            file.write(block[: size - written])
    measure(["sync", path], path.with_name("nothing"))


def fingerprint(path: Path) -> dict[str, object]:
    return {name: (t, shape, zlib.crc32(bits.data)) for name, t, shape, bits in read_tensors(path)}


def race(folder: Path, shapes: Shapes, rounds: int) -> dict[str, Run]:
    """Each peer's median time and highest memory, after a run to warm up."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source, output = Path(scratch, "in.safetensors"), Path(scratch, "out.safetensors")
        write_model(source, shapes)
        commands: dict[str, Command] = {
            CONVERT: [*OURS, "convert", source, output, "--to", "float16"],
            SCRIPT: [sys.executable, "-c", PYTORCH_SCRIPT, source, output],
            COPY: ["cp", "--reflink=never", source, output],
        }
        results, written = {}, {}
        # Not in turns: in a virtual machine, a run is faster after one that freed much memory.
        for name, command in commands.items():
            measure(command, output)
            seconds, megabytes = zip(*(measure(command, output) for _ in range(rounds)))
            results[name] = Run(statistics.median(seconds), max(megabytes))
            if name != COPY:
                written[name] = fingerprint(output)
    if written[CONVERT] != written[SCRIPT]:
        sys.exit("ms-cast-v3 and PyTorch wrote different tensors")
    return results


def speed_table(folders: Mapping[str, Path], shapes: Shapes, rounds: int) -> str:
    rows = []
    for place, folder in folders.items():
        runs = race(folder, shapes, rounds)
        ours = runs[CONVERT].seconds
        rows.append(
            [
                place,
                *(f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB" for run in runs.values()),
                f"{runs[SCRIPT].seconds / ours:.1f}x",
                f"{ours / runs[COPY].seconds:.2f}x",
            ]
        )
    ratios = ("Speed over the script (target: 2x or more)", "Time over `cp` (target: 2x or less)")
    return markdown_table(["Files on", CONVERT, SCRIPT, COPY, *ratios], rows)


def memory_table(folder: Path, weights: int) -> str:
    one_tensor = {"weight": (weights,)}
    many = {f"model.layers.{n}.mlp.experts.down_proj.weight": (64, 64) for n in range(100_000)}
    rows = []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source, output = Path(scratch, "in.safetensors"), Path(scratch, "out.safetensors")
        commands: dict[str, Command] = {
            "inspect": [*OURS, "inspect", source],
            "convert --to float16": [*OURS, "convert", source, output, "--to", "float16"],
            "convert --to float32": [*OURS, "convert", source, output, "--to", "float32"],
        }
        for label, shapes in (("one tensor", one_tensor), (f"{len(many):,} tensors", many)):
            write_model(source, shapes)
            runs = [measure(command, output) for command in commands.values()]
            cells = (f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB" for run in runs)
            rows.append([f"{source.stat().st_size / 1e9:.1f} GB in {label}", *cells])
    return markdown_table(["File (target: under 300 MB)", *(f"`{c}`" for c in commands)], rows)


def start_up() -> str:
    command = [*OURS, "convert", "--help"]
    seconds = statistics.median(measure(command, Path("/nonexistent")).seconds for _ in range(5))
    return f"`convert --help`, which imports all that a conversion does, takes {seconds:.2f} s."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(), help="a folder on the disk to test")
    parser.add_argument("--layers", type=int, default=24, help="24 make a file of 2.7 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write-docs", action="store_true", help="update docs/checkpoints.md")
    arguments = parser.parse_args()
    shapes = llama_shapes(arguments.layers)
    weights = sum(map(math.prod, shapes.values()))
    folders = {"disk": arguments.folder, "memory (tmpfs)": Path("/dev/shm")}
    text = "\n\n".join(
        [
            f"{2 * weights / 1e9:.1f} GB of bfloat16 in {len(shapes)} tensors, to float16. "
            f"Median time of {arguments.rounds} runs, and peak memory. {machine()}.",
            speed_table(folders, shapes, arguments.rounds),
            "Other shapes of file, on disk, one run each:",
            memory_table(arguments.folder, weights),
            start_up(),
        ]
    )
    print(text)
    if arguments.write_docs:
        write_section("checkpoints.md", "bench_convert", text)


if __name__ == "__main__":
    main()
