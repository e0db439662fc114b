// Tiling for a kernel that reads its second operand with BroadcastOperand.
#ifndef MS_CAST_V3_OPERAND_TILING_H
#define MS_CAST_V3_OPERAND_TILING_H

#include "../op_kernel/tile/operand_plan.h"
#include "../op_proto/shapes.h"
#include "tiling_common.h"

namespace ms_cast_v3 {

inline uint32_t StagingBytes(const BroadcastLayout& layout, uint32_t element_bytes) {
  const uint32_t buffers = layout.elements <= layout.staging_elements ? 1 : kQueueBuffers;
  const uint32_t widened_bytes = element_bytes == 1 ? 2 : 0;  // Bytes are gathered as half.
  return layout.staging_elements * (buffers * element_bytes + widened_bytes) + layout.table_slack;
}

// Chooses the rows, and the staging buffer that suits tiles of up to `tile` elements. Returns the
// size of that buffer.
inline uint32_t PlanStaging(const MergedAxes& merged, uint64_t tile, uint32_t element_bytes,
                            BroadcastLayout* layout) {
  layout->rank = merged.rank;
  layout->elements = merged.operand_elements;
  for (uint32_t axis = 0; axis < merged.rank; ++axis) {
    layout->shape[axis] = merged.axes[merged.rank - 1 - axis].length;
    layout->strides[axis] = merged.axes[merged.rank - 1 - axis].stride;
  }
  uint64_t row_elements = 1;
  uint64_t values_per_row = 1;
  uint32_t axis = layout->rank - 1;
  for (; axis > 0 && row_elements * layout->shape[axis] < tile; --axis) {
    row_elements *= layout->shape[axis];
    if (layout->strides[axis] != 0) values_per_row *= layout->shape[axis];
  }
  layout->row_axis = axis;

  // A tile may begin and end within a row. Along a broadcast axis, a slab's rows are all alike.
  const uint64_t distinct_rows = layout->strides[axis] == 0 ? 2 : tile / row_elements + 2;
  const uint64_t block = kBlockBytes / element_bytes;
  const uint64_t two_padded_runs = distinct_rows * values_per_row + 2 * block;
  const uint64_t staged = std::min(two_padded_runs, layout->elements);
  layout->staging_elements = static_cast<uint32_t>((staged + block - 1) / block * block);
  const uint64_t most_repeats = tile * sizeof(int32_t) / kRepeatBytes;
  layout->table_slack = static_cast<uint32_t>(kRepeatBytes + most_repeats * kBlockBytes);
  return StagingBytes(*layout, element_bytes);
}

// As PlanTiles, where `work` already counts one vector of the operand. The staging buffer is sized
// for the largest tile that could fit without it.
inline ge::graphStatus PlanBroadcast(const char* op, gert::TilingContext* context, Workload work,
                                     const MergedAxes& merged, uint32_t element_bytes,
                                     TilePlan* tiles, BroadcastLayout* layout) {
  work.buffer_bytes_per_lane += sizeof(float);  // Each lane's number.
  if (PlanTiles(op, context, work, tiles) != ge::GRAPH_SUCCESS) return ge::GRAPH_FAILED;
  work.fixed_buffer_bytes += PlanStaging(merged, tiles->tile_elements, element_bytes, layout);
  return PlanTiles(op, context, work, tiles);
}

}  // namespace ms_cast_v3

#endif  // MS_CAST_V3_OPERAND_TILING_H
