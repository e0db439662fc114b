// How an elementwise operator's flat tensor is cut into cores' shares and tiles. Host tiling writes
// the plan and the kernel reads it, so this is C++11.
#ifndef MS_CAST_V3_TILE_PLAN_H
#define MS_CAST_V3_TILE_PLAN_H

#include <cstdint>

namespace ms_cast_v3 {

constexpr uint32_t kBlockBytes = 32;    // The unit of DMA and of alignment in the unified buffer.
constexpr uint32_t kLineBytes = 64;     // A line of global memory, which only one core may write.
constexpr uint32_t kRepeatBytes = 256;  // What a vector instruction handles in one repeat.
constexpr uint32_t kLaneQuantum = 256;  // Vectors are padded to this: a 16 x 16 transpose.
constexpr uint32_t kQueueBuffers = 2;   // One tile is copied while another is computed.
// Room to stagger a Scratch's vectors over the banks. An odd number of repeats also staggers the
// buffers before and after it.
constexpr uint32_t kScratchSlackBytes = 5 * kRepeatBytes;

struct TilePlan {
  uint64_t elements;
  // Each core takes this many blocks, and the first `longer_cores` one more. The elements after the
  // last whole block go to the last core.
  uint64_t blocks_per_core;
  uint32_t longer_cores;
  uint32_t cores;
  uint32_t block_elements;  // Whole lines of the output and whole DMA blocks of the input.
  uint32_t tile_elements;   // A multiple of kLaneQuantum.
};

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILE_PLAN_H
