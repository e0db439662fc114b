"""Time `ms-cast-v3 convert` beside cp and PyTorch's libraries, and measure its peak memory.

Needs torch, transformers, compressed-tensors and torchao, and 9 GB free in the working folder and
in /dev/shm.
"""

from __future__ import annotations

import argparse
import json
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bench_tools import as_bits, machine
from doc_tables import markdown_table, write_section

from ms_cast_v3.checkpoint import read_tensors

Command = Sequence["str | Path"]
#: For each name, a key of `FILLS` and a shape.
Tensors = Mapping[str, tuple[str, tuple[int, ...]]]

OURS = (sys.executable, "-m", "ms_cast_v3")
FILE = "model.safetensors"

_random = np.random.default_rng(0)
_COUNT = 5_000_011
#: A safetensors code, its width, and bytes that are repeated to fill tensors.
FILLS: dict[str, tuple[str, int, Callable[[], bytes]]] = {
    "bfloat16": ("BF16", 2, lambda: as_bits(_random.normal(0, 0.02, _COUNT), "bfloat16").tobytes()),
    "fp8": (
        "F8_E4M3",
        1,
        lambda: _random.choice(np.r_[0:127, 128:255], _COUNT).astype("u1").tobytes(),
    ),
    "fp4": ("U8", 1, lambda: _random.bytes(_COUNT)),
    "scales": ("F32", 4, lambda: _random.uniform(1e-4, 1e-3, _COUNT).astype("f4").tobytes()),
    "exponents": ("U8", 1, lambda: _random.integers(118, 124, _COUNT, "u1").tobytes()),
}

# What a user of each library would write. It prints the time at which its imports are done.
SCRIPT = """
import sys, time, torch
from safetensors.torch import load_file, save_file
{}
print(time.perf_counter(), file=sys.stderr)
t = load_file(sys.argv[1])
plain = {{n.removesuffix("_blocks"): convert(t[n], n) for n in t if "_scale" not in n}}
save_file(plain, sys.argv[2], {{"format": "pt"}})
"""
CAST = {"PyTorch": "convert = lambda w, n: w.half()"}
BLOCK_FP8 = {
    "compressed-tensors": """
from compressed_tensors.entrypoints.convert import FP8BlockDequantizer
one = FP8BlockDequantizer(dtype=torch.float16)._create_dequantized_weight
convert = lambda w, n: one(w, t[n + "_scale_inv"]).contiguous()""",
    "transformers": """
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
one = Fp8Dequantize(None)._dequantize_one
convert = lambda w, n: one(w, t[n + "_scale_inv"], torch.float16)""",
}
MXFP4 = {
    "transformers": """
from transformers.integrations.mxfp4 import convert_moe_packed_tensors as one
convert = lambda w, n: one(w, t[n.replace("_blocks", "_scales")], dtype=torch.float16)""",
    "torchao": """
from torchao.prototype.mx_formats.mx_tensor import to_dtype as one
scales = lambda n: t[n.replace("_blocks", "_scales")].view(torch.float8_e8m0fnu)
fp4 = torch.float4_e2m1fn_x2
convert = lambda w, n: one(w.flatten(-2), scales(n), fp4, 32, torch.float16).mT.contiguous()""",
}

# A child starts with its parent's peak memory, so a bare interpreter starts each command. The clock
# stops when the output is on the disk, whether or not the command flushed it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=silence)
_, status, usage = os.wait4(child, 0)
if os.path.isfile(sys.argv[1]):
    os.fsync(os.open(sys.argv[1], os.O_RDONLY))
print(start, time.perf_counter(), usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


class Model(NamedTuple):
    tensors: Tensors
    settings: object = None
    libraries: Mapping[str, str] = CAST


def measure(command: Command, output: Path, skips_imports: bool = False) -> Run:
    shutil.rmtree(output, ignore_errors=True)
    output.unlink(missing_ok=True)
    words = [sys.executable, "-S", "-c", LAUNCHER, output, *command]
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr}")
    start, end, megabytes = map(float, result.stdout.split())
    return Run(end - (float(result.stderr.split()[-1]) if skips_imports else start), megabytes)


def median_of(rounds: int, command: Command, output: Path) -> Run:
    """After a run to warm up: in a virtual machine, memory that was just freed is faster."""
    measure(command, output)
    seconds, megabytes = zip(*(measure(command, output) for _ in range(rounds)))
    return Run(statistics.median(seconds), max(megabytes))


def block_fp8(shapes: Mapping[str, tuple[int, ...]], libraries: Mapping[str, str]) -> Model:
    tensors = {}
    for name, shape in shapes.items():
        tensors[name] = "fp8", shape
        tensors[f"{name}_scale_inv"] = "scales", tuple(-(-length // 128) for length in shape)
    return Model(tensors, {"quant_method": "fp8", "weight_block_size": [128, 128]}, libraries)


def models(layers: int) -> dict[str, Model]:
    """With 24 layers: the matrices of a Llama, or gpt-oss experts, of about 1.2 billion weights."""
    hidden, inner = 2048, 5504
    layer = {
        **{f"{name}_proj": (hidden, hidden) for name in "qkvo"},
        **{f"{name}_proj": (inner, hidden) for name in ("gate", "up")},
        "down_proj": (hidden, inner),
    }
    llama = {f"{n}.{name}.weight": shape for n in range(layers) for name, shape in layer.items()}
    experts: dict[str, tuple[str, tuple[int, ...]]] = {}
    for n in range(layers):
        for name, rows in (("gate_up_proj", 5760), ("down_proj", 2880)):
            experts[f"{n}.{name}_blocks"] = "fp4", (2, rows, 90, 16)
            experts[f"{n}.{name}_scales"] = "exponents", (2, rows, 90)
    return {
        "bfloat16": Model({name: ("bfloat16", shape) for name, shape in llama.items()}),
        "block FP8": block_fp8(llama, BLOCK_FP8),
        "MXFP4 (gpt-oss)": Model(experts, {"quant_method": "mxfp4"}, MXFP4),
    }


def write_model(folder: Path, model: Model, shards: int = 1) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    config = {"dtype": "bfloat16", "quantization_config": model.settings}
    (folder / "config.json").write_text(json.dumps(config))
    names, weight_map = list(model.tensors), {}
    fills = {fill: memoryview(FILLS[fill][2]()) for fill in {f for f, _ in model.tensors.values()}}
    for shard in range(shards):
        file = FILE if shards == 1 else f"model-{shard + 1:05}-of-{shards:05}.safetensors"
        part = names[shard * len(names) // shards : (shard + 1) * len(names) // shards]
        write_file(folder / file, {name: model.tensors[name] for name in part}, fills)
        weight_map.update(dict.fromkeys(part, file))
    if shards > 1:
        (folder / f"{FILE}.index.json").write_text(json.dumps({"weight_map": weight_map}, indent=2))
    subprocess.run(["sync", "--file-system", folder], check=True)


def write_file(path: Path, tensors: Tensors, fills: Mapping[str, memoryview]) -> None:
    header, lengths, size = {}, [], 0
    for name, (fill, shape) in tensors.items():
        code, width, _ = FILLS[fill]
        start, size = size, size + width * math.prod(shape)
        header[name] = {"dtype": code, "shape": shape, "data_offsets": (start, size)}
        lengths.append((fills[fill], size - start))
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for content, length in lengths:
            for written in range(0, length, len(content)):
                file.write(content[: length - written])


def fingerprint(path: Path) -> dict[str, object]:
    return {name: (t, shape, zlib.crc32(bits.data)) for name, t, shape, bits in read_tensors(path)}


def race(folder: Path, model: Model, rounds: int) -> list[str]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source, ours, theirs = (Path(scratch, name) for name in ("in", "ours", "theirs"))
        write_model(source, model)
        convert = median_of(rounds, [*OURS, "convert", source, ours], ours)
        copy = median_of(rounds, ["cp", "--reflink=never", ours / FILE, theirs], theirs)
        expected, libraries = fingerprint(ours), {}
        for name, code in model.libraries.items():
            command: Command = [sys.executable, "-c", SCRIPT.format(code), source / FILE, theirs]
            libraries[name] = measure(command, theirs, skips_imports=True)
            if fingerprint(theirs) != expected:
                sys.exit(f"ms-cast-v3 and {name} wrote different tensors")
        size = theirs.stat().st_size
    name = min(libraries, key=libraries.__getitem__)
    return [
        f"{size / 1e9:.1f} GB",
        str(convert),
        f"{libraries[name]} ({name})",
        f"{libraries[name].seconds / convert.seconds:.1f}x",
        f"{convert.seconds / copy.seconds:.2f}x",
    ]


def speed_table(folders: Mapping[str, Path], layers: int, rounds: int) -> str:
    rows = [
        [name, place, *race(folder, model, rounds)]
        for name, model in models(layers).items()
        for place, folder in folders.items()
    ]
    header = ["Source", "On", "Output", "`convert`", "Fastest library", "Speed-up"]
    return markdown_table([*header, "Time over `cp` of the output"], rows)


def memory_line(folder: Path, layers: int) -> str:
    names = [
        f"model.layers.{n // 900}.mlp.experts.{n % 900}.down_proj.weight" for n in range(200_000)
    ]
    many = Model(dict.fromkeys(names, ("bfloat16", (32, 32))))
    runs = {}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source, output = Path(scratch, "in"), Path(scratch, "out")
        convert: Command = [*OURS, "convert", source, output, "--json"]
        for label, model, shards in (
            ("200,000 tensors in one file", many, 1),
            (
                "as many of block FP8 in 100 shards",
                block_fp8(dict.fromkeys(names[::2], (32, 32)), {}),
                100,
            ),
            ("one tensor", Model({"weight": ("bfloat16", (layers * 2048, 24576))}), 1),
        ):
            write_model(source, model, shards)
            runs[label] = measure(convert, output)
        shutil.rmtree(output)
        pickle = "import sys, torch; from safetensors.torch import load_file as load;"
        pickle += "torch.save({n: t.T for n, t in load(sys.argv[1]).items()}, sys.argv[2])"
        subprocess.run(
            [sys.executable, "-c", pickle, source / FILE, source / "pytorch_model.bin"], check=True
        )
        (source / FILE).unlink()
        runs["that tensor transposed, in a `.bin`"] = measure(convert, output)
    return "; ".join(f"{label}: {run}" for label, run in runs.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(), help="a folder on the disk to test")
    parser.add_argument("--layers", type=int, default=24, help="24 make a result of 2.4 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write-docs", action="store_true", help="update docs/performance.md")
    arguments = parser.parse_args()
    folders = {"disk": arguments.folder, "tmpfs": Path("/dev/shm")}
    text = "\n\n".join(
        [
            f"To float16. Time (median of {arguments.rounds} runs; one for a library) and peak "
            f"memory. {machine()}.",
            speed_table(folders, arguments.layers, arguments.rounds),
            f"Other shapes, on disk: {memory_line(arguments.folder, arguments.layers)}.",
        ]
    )
    print(text)
    if arguments.write_docs:
        write_section("performance.md", "bench_convert", text)


if __name__ == "__main__":
    main()
