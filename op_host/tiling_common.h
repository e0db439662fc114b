// The core split and the tile size, for any elementwise operator.
#ifndef MS_CAST_V3_TILING_COMMON_H
#define MS_CAST_V3_TILING_COMMON_H

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "../op_kernel/tile/plan.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace ms_cast_v3 {

// AscendC keeps the top 8 KB of the unified buffer for itself. The 910B's platform reports 256
// bytes less than there are, and that area starts at the next whole kilobyte less 8.
constexpr uint64_t kLibraryBufferBytes = 8192;
constexpr uint64_t kKilobyte = 1024;

struct Workload {
  uint64_t elements;
  uint32_t input_bytes;              // Of one element of the narrowest input.
  uint32_t output_bytes;             // Of one element.
  uint32_t buffer_bytes_per_lane;    // Queues and scratch together.
  uint32_t fixed_buffer_bytes;       // What does not grow with the tile.
  uint64_t least_elements_per_core;  // 0: one block is enough work for a core.
  uint64_t
      least_block_elements;     // Cores' shares are multiples of this power of two, unless it is 0.
  uint64_t most_tile_elements;  // 0: as many as fit.
};

// Tiling has no channel for text that every CANN release shares, so the reason goes to stderr.
inline ge::graphStatus RefuseTiling(const char* op, const char* reason) {
  std::fprintf(stderr, "%s tiling failed: %s\n", op, reason);
  return ge::GRAPH_FAILED;
}

template <typename T>
T AttributeOr(const gert::RuntimeAttrs& attributes, size_t index, T fallback) {
  const T* value = attributes.GetAttrPointer<T>(index);
  return value == nullptr ? fallback : *value;
}

inline uint64_t UsableBufferBytes(const platform_ascendc::PlatformAscendC& platform) {
  uint64_t reported = 0;
  platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, reported);
  const uint64_t size = (reported + kKilobyte - 1) / kKilobyte * kKilobyte;
  return size > kLibraryBufferBytes ? size - kLibraryBufferBytes : 0;
}

// Sets the launch's core count and its workspace, which is none.
inline ge::graphStatus SetLaunch(const char* op, gert::TilingContext* context, uint32_t cores) {
  size_t* workspace = context->GetWorkspaceSizes(1);
  if (workspace == nullptr) return RefuseTiling(op, "no room to state the workspace");
  workspace[0] = 0;
  return context->SetBlockDim(cores);
}

// Fills `plan` and sets the launch.
inline ge::graphStatus PlanTiles(const char* op, gert::TilingContext* context, const Workload& work,
                                 TilePlan* plan) {
  if (context->GetPlatformInfo() == nullptr) return RefuseTiling(op, "no platform information");
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  const uint64_t chip_cores = platform.GetCoreNumAiv();
  const uint64_t usable = UsableBufferBytes(platform);
  const uint64_t for_tiles = usable - std::min<uint64_t>(usable, work.fixed_buffer_bytes);
  uint64_t tile = for_tiles / work.buffer_bytes_per_lane / kLaneQuantum * kLaneQuantum;
  if (work.most_tile_elements != 0) tile = std::min(tile, work.most_tile_elements);
  if (chip_cores == 0 || tile == 0) {
    return RefuseTiling(op, "the platform reports no vector core or too small a unified buffer");
  }

  const uint64_t block = std::max<uint64_t>(
      {kLineBytes / work.output_bytes, kBlockBytes / work.input_bytes, work.least_block_elements});
  const uint64_t blocks = work.elements / block;
  const uint64_t least_blocks =
      std::max<uint64_t>(1, (work.least_elements_per_core + block - 1) / block);
  const uint64_t cores = std::max<uint64_t>(1, std::min(chip_cores, blocks / least_blocks));
  plan->elements = work.elements;
  plan->blocks_per_core = blocks / cores;
  plan->longer_cores = static_cast<uint32_t>(blocks % cores);
  plan->cores = static_cast<uint32_t>(cores);
  plan->block_elements = static_cast<uint32_t>(block);
  plan->tile_elements = static_cast<uint32_t>(tile);
  return SetLaunch(op, context, plan->cores);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_TILING_COMMON_H
