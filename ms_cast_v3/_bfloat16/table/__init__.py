"""The table: a row for each operator that takes bfloat16 on a 310P once that is enabled.

To add an operator, add its row and run `python scripts/generate_table.py`. See ../row.py.
"""

from __future__ import annotations

from itertools import chain

from ..row import Row
from . import activations, elementwise, images, losses, moving, norms, products, reductions, single

ROWS: tuple[Row, ...] = tuple(
    chain.from_iterable(
        rows
        for module in (
            elementwise,
            activations,
            reductions,
            norms,
            losses,
            moving,
            images,
            products,
            single,
        )
        for rows in module.ROWS
    )
)
