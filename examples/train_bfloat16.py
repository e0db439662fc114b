"""Train in bfloat16 with MindSpore's own mixed precision. This program knows nothing of ms_cast_v3.

Usage: ms-cast-v3 run python examples/train_bfloat16.py

Without `ms-cast-v3 run`, a 310P refuses it. MindSpore's CPU has no bfloat16 products at all.
"""

import mindspore as ms
import numpy as np
from mindspore import mint, nn

STEPS = 20


def main() -> None:
    ms.set_seed(0)
    points = np.random.default_rng(0).standard_normal((64, 2), np.float32)
    x, labels = ms.Tensor(points), ms.Tensor(points.prod(axis=1) > 0, ms.int32)

    layers = nn.SequentialCell(nn.Dense(2, 32), nn.GELU(), nn.Dense(32, 2))
    network = ms.amp.auto_mixed_precision(layers, "auto", dtype=ms.bfloat16)
    optimizer = mint.optim.AdamW(network.trainable_params(), lr=0.05)

    def loss_of() -> ms.Tensor:
        return ms.ops.cross_entropy(network(x).float(), labels)

    gradient = ms.value_and_grad(loss_of, None, optimizer.parameters)
    for _ in range(STEPS):
        loss, gradients = gradient()
        optimizer(gradients)
        print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
