"""Measure mixed-precision training against float32, for the tables in docs/amp.md.

Usage: python benchmarks/bench_amp.py [step] [digits] [lora] [--write-docs]

Memory is the process's peak resident set, which needs Linux. Each figure gets a new process.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from bench_tools import machine, time_in_turns
from doc_tables import markdown_table, write_section

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
sys.path.append(str(EXAMPLES))

Result = TypeVar("Result")

MODES = ("PyNative", "graph")
TIMED_STEPS = 2


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def resident_mib(field: str) -> float:
    """VmRSS is the resident set now, and VmHWM its peak."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


@cache
def prepared_step(workload: str, mode: str, mixed: bool) -> tuple[Callable[[], None], float]:
    """A training step that this process keeps, and the resident MiB once it is compiled."""
    import mindspore as ms
    from bench_amp_networks import CLASSES, WORKLOADS

    from ms_cast_v3 import amp

    ms.set_context(mode=ms.GRAPH_MODE if mode == "graph" else ms.PYNATIVE_MODE)
    build, shape = WORKLOADS[workload]
    network = amp.auto_mixed_precision(build(), "float16") if mixed else build()
    optimizer = ms.nn.SGD(network.trainable_params(), 0.01, 0.9)
    with_loss = ms.nn.WithLossCell(network, ms.nn.CrossEntropyLoss())
    step = ms.nn.TrainOneStepCell(with_loss, optimizer).set_train()
    random = np.random.default_rng(0)
    x, labels = random.standard_normal(shape, np.float32), random.integers(0, CLASSES, shape[0])
    batch = (ms.Tensor(x), ms.Tensor(labels, ms.int32))
    if mode == "graph":
        step.compile(*batch)
    else:  # Loads the kernels' code.
        step(batch[0][:2], batch[1][:2]).asnumpy()

    def run() -> None:
        step(*batch).asnumpy()
        optimizer.parameters[-1].asnumpy()  # Waits for the update too.

    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    return run, resident_mib("VmRSS")


def take_step(workload: str, mode: str, mixed: bool) -> float:
    """The MiB that this step and those before it have added to the peak."""
    run, before = prepared_step(workload, mode, mixed)
    run()
    return resident_mib("VmHWM") - before


def measure_steps(workload: str, mode: str) -> list[tuple[float, float]]:
    """MiB and seconds in float32, then with amp. Each has its own process, and they take turns."""
    spawn = multiprocessing.get_context("spawn")
    with spawn.Pool(1) as plain, spawn.Pool(1) as mixed:
        steps = {
            "float32": partial(plain.apply, take_step, (workload, mode, False)),
            "amp": partial(mixed.apply, take_step, (workload, mode, True)),
        }
        seconds = time_in_turns(steps, rounds=TIMED_STEPS, repeats=1)
        return [(step(), seconds[name]) for name, step in steps.items()]


def step_table() -> str:
    from bench_amp_networks import WORKLOADS

    rows = []
    for workload in WORKLOADS:
        for mode in MODES:
            plain, mixed = measure_steps(workload, mode)
            memory = f"{plain[0]:.0f}", f"{mixed[0]:.0f}", f"**{mixed[0] / plain[0]:.2f}**"
            seconds = f"{plain[1]:.2f}", f"{mixed[1]:.2f}", f"**{mixed[1] / plain[1]:.2f}**"
            rows.append((workload, mode, *memory, *seconds))
    header = ("Network", "Mode", "float32 MiB", "amp MiB", "Ratio", "float32 s", "amp s", "Ratio")
    return f"{markdown_table(header, rows)}\n\n{machine()}."


def digit_accuracies() -> list[float]:
    import mindspore as ms
    from amp_digits import train_and_test

    ms.set_context(mode=ms.GRAPH_MODE)
    return [train_and_test(compute_dtype) for compute_dtype in (None, "float32", "float16")]


def digits_table() -> str:
    header = ("", "float32", "amp, float32 compute", "amp, float16 compute")
    accuracies = (f"{each:.2f}%" for each in in_new_process(digit_accuracies))
    return markdown_table(header, [("Test accuracy", *accuracies)])


def data_parallel_losses(epochs: int) -> dict[str, float]:
    """The final loss of one process alone, then of each of two workers on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    msrun = ["msrun", "--worker_num=2", "--local_worker_num=2", "--join=True"]
    msrun += ["--master_addr=127.0.0.1", f"--master_port={port}"]
    example = (str(EXAMPLES / "amp_data_parallel.py"), f"--epochs={epochs}")
    # msrun starts whichever `python` is on the path.
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    losses: dict[str, float] = {}
    for launcher in ([sys.executable], msrun):
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                [*launcher, *example],
                cwd=folder,
                env={**os.environ, "PATH": path},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            logs = done.stdout + "".join(log.read_text() for log in Path(folder).glob("*.log"))
        if done.returncode:
            raise RuntimeError(f"{launcher[0]} failed:\n{logs[-4000:]}")
        found = sorted(re.findall(r"(worker \d+ of \d+): training loss (\S+)", logs))
        losses |= {worker: float(loss) for worker, loss in found}
    return losses


def measure_lora(compute_dtype: str | None) -> tuple[Any, list[float], float]:
    """The first logits, each epoch's loss, and the peak MiB above that of the imports alone."""
    import mindspore as ms
    from bench_amp_lora import EPOCHS, MODEL, find_model, fine_tune, load_model, tokenize

    before = resident_mib("VmRSS")
    folder = find_model(MODEL)
    lessons = tokenize(folder)
    load = partial(load_model, folder, float32=not compute_dtype, compute_dtype=compute_dtype)
    model = load()
    losses = list(fine_tune(model, lessons, EPOCHS))
    peak = resident_mib("VmHWM") - before
    return load()(ms.Tensor(lessons[0][0], ms.int32)).asnumpy(), losses, peak


def reference_logits(tokens: list[int], folder: Path) -> list[Any]:
    """What `transformers` gives in float32, and in bfloat16."""
    import torch
    from transformers import AutoModelForCausalLM

    models = (
        AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        for dtype in (torch.float32, torch.bfloat16)
    )
    with torch.no_grad():
        return [model(torch.tensor([tokens])).logits[0].float().numpy() for model in models]


def lora_table() -> str:
    from bench_amp_lora import MODEL, find_model, tokenize

    folder = find_model(MODEL)
    expected, peer = in_new_process(reference_logits, tokenize(folder)[0][0], folder)

    def error(logits: Any) -> str:
        return f"{np.linalg.norm(logits - expected) / np.linalg.norm(expected):.2g}"

    runs = {dtype: in_new_process(measure_lora, dtype) for dtype in (None, "float32", "float16")}
    rows = [
        (
            f"amp, {dtype} compute" if dtype else "float32",
            error(logits),
            " → ".join(f"{loss:.3f}" for loss in losses),
            f"{peak:.0f}",
            f"**{peak / runs[None][2]:.2f}**" if dtype else "",
        )
        for dtype, (logits, losses, peak) in runs.items()
    ]
    rows.append(("`transformers` in bfloat16", error(peer), "", "", ""))
    header = ("", "Error of the logits", "Loss by epoch", "MiB", "Ratio")
    return markdown_table(header, rows)


TABLES = {
    "step": step_table,
    "digits": digits_table,
    "lora": lora_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--write-docs", action="store_true", help="rewrite them in docs/amp.md")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"unknown table {unknown.pop()!r}; choose from {', '.join(TABLES)}")
    for name in options.tables or TABLES:
        table = TABLES[name]()
        print(table, end="\n\n", flush=True)
        if options.write_docs:
            write_section("amp.md", name, table)


if __name__ == "__main__":
    main()
