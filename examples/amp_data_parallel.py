"""Train the digits classifier in mixed precision, alone or data-parallel under msrun.

    python examples/amp_data_parallel.py
    msrun --worker_num=2 --local_worker_num=2 --master_addr=127.0.0.1 --join=True \\
        examples/amp_data_parallel.py

Each worker takes its share of every batch, so both commands print about the same loss.
"""

from __future__ import annotations

import argparse
import os
from functools import partial

import mindspore as ms
from amp_digits import TrainStep, batches, classifier, split_digits
from mindspore import Tensor, communication, nn

from ms_cast_v3 import amp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--compute-dtype", choices=("float16", "float32"))
    options = parser.parse_args()

    ms.set_context(mode=ms.GRAPH_MODE)
    rank, workers, reducer = 0, 1, None
    if "MS_ROLE" in os.environ:  # Set by msrun.
        communication.init()
        rank, workers = communication.get_rank(), communication.get_group_size()
        ms.set_auto_parallel_context(parallel_mode=ms.ParallelMode.DATA_PARALLEL)
        # The gradients are float32 like the master weights, and are averaged in that type.
        reducer = partial(nn.DistributedGradReducer, mean=True, degree=workers)

    training, _ = split_digits()
    step = TrainStep(amp.auto_mixed_precision(classifier(), options.compute_dtype), reducer)
    for images, labels in batches(training, options.epochs):
        step(Tensor(images[rank::workers]), Tensor(labels[rank::workers]))
    loss = step.with_loss(*map(Tensor, training)).item()
    print(f"worker {rank} of {workers}: training loss {loss:.5f}", flush=True)


if __name__ == "__main__":
    main()
