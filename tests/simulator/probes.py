"""Builds snippets of AscendC into kernels, and runs them. probe.h has their shorthand."""

import functools

import numpy as np

from simulator import Chip, Tiling, build

SOCS = P310, B910 = "ascend310p", "ascend910b"


def entry_of(body):
    lines = [
        '#include "tests/simulator/probe.h"',
        'extern "C" __global__ __aicore__ void probe(GM_ADDR x, GM_ADDR y, GM_ADDR,',
        "                                            [[maybe_unused]] GM_ADDR tiling) {",
        "input_address = x, output_address = y;",
        body,
        "}",
    ]
    return build.Kernels(str(build.generated_source(lines)), "probe", "xy", [("uint8", "uint8")])


def compile_entry(body, soc):
    return build.compile_kernels(entry_of(body), soc)


class Probes:
    """Snippets that share one library a chip. Each sees a TPipe `pipe` and an int `choice`."""

    def __init__(self, snippets):
        self._snippets = list(dict.fromkeys(snippets))
        self._library = functools.cache(self._build)

    def _build(self, soc):
        branches = "\n".join(
            f"if (TILING_KEY_IS({key})) {{\n{snippet}\n}}"
            for key, snippet in enumerate(self._snippets)
        )
        start = "REGISTER_TILING_DEFAULT(int); GET_TILING_DATA(choice, tiling); TPipe pipe;"
        return compile_entry(f"{start} (void)choice;\n{branches}", soc)

    def run(
        self,
        snippet,
        soc,
        x=None,
        output_bytes=1024,
        *,
        choice=0,
        cores=1,
        seed=0,
        model=None,
        **layout,
    ):
        x = np.zeros(1024, np.uint8) if x is None else np.ascontiguousarray(x).view(np.uint8)
        tiling = Tiling(cores, self._snippets.index(snippet), data=np.int32(choice).tobytes())
        return Chip(soc, seed, model=model).launch(
            self._library(soc), tiling, [(x.ravel(), "uint8")], ((output_bytes,), "uint8"), **layout
        )
