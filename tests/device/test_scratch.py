"""Scratch staggers vectors over the banks, and never past the slack that it was given."""

import numpy as np
import pytest

from simulator import Chip, Tiling, build

# Takes four vectors of 512 bytes, each opposite the one before, and stores their addresses.
ENTRY = """
#include "op_kernel/vector/ops.h"
extern "C" __global__ __aicore__ void probe(GM_ADDR, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(uint32_t);
  GET_TILING_DATA(slack, tiling);
  AscendC::TPipe pipe;
  AscendC::TBuf<> space;
  pipe.InitBuffer(space, 4 * 512 + slack);
  AscendC::GlobalTensor<int64_t> addresses;
  addresses.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(y));
  constexpr auto kAll = AscendC::CacheLine::ENTIRE_DATA_CACHE;
  AscendC::DataCacheCleanAndInvalid<int64_t, kAll>(addresses);
  ms_cast_v3::Scratch scratch(space.Get<uint8_t>(), 256, slack);
  auto vector = scratch.Take<int16_t>();
  for (int i = 0; i < 4; ++i, vector = scratch.TakeOpposite<int16_t>(vector)) {
    addresses.SetValue(i, vector.tensor.GetPhyAddr());
  }
  AscendC::DataCacheCleanAndInvalid<int64_t, kAll>(addresses);
}
"""


@pytest.mark.parametrize(
    ("slack", "addresses"),
    [(0, [0, 512, 1024, 1536]), (256, [0, 768, 1280, 1792]), (1280, [0, 768, 1536, 2304])],
)
def test_vectors_alternate_while_the_slack_lasts(slack, addresses):
    entry = str(build.generated_source([ENTRY]))
    kernels = build.Kernels(entry, "probe", "xy", [("uint8", "int64")])
    library = build.compile_kernels(kernels, "ascend310p")
    tiling = Tiling(1, data=np.uint32(slack).tobytes())
    result = Chip().launch(library, tiling, [(np.zeros(1, np.uint8), "uint8")], ((4,), "int64"))
    assert result.bits.tolist() == addresses
